#include "clients/python/profile/namespaces.h"

#include <new>

#include "clients/python/profile/program.h"
#include "clients/python/runtime/tables.h"
#include "clients/sdk/tierup_journal.h"

namespace tierup::python {

Namespaces::Namespaces(tierup_vm* vm) : vm_(vm), watcher_(PyDict_AddWatcher(onEvent)) {
  if (watcher_ < 0) {
    PyErr_Clear();
  }
}

void Namespaces::watch(PyObject* dict) {
  if (watcher_ < 0) {
    throw std::bad_alloc();
  }
  if (dicts_.try_emplace(dict).second) {
    PyDict_Watch(watcher_, dict);
  }
}

size_t Namespaces::hashOf(PyObject* name) {
  return static_cast<size_t>(cachedHashOf(name)) % std::tuple_size_v<decltype(assumed_)>;
}

std::optional<Binding> Namespaces::assume(PyObject* dict, PyObject* name) {
  // An instance's stores do not go through its dictionary, and other keys may equal any name.
  const auto* table = as<PyDictObject>(dict);
  if (table->ma_keys->dk_kind != DICT_KEYS_UNICODE || !_Py_IsImmortal(name)) {
    return std::nullopt;
  }
  watch(dict);
  PyObject** entry = findName(dict, name);
  PyObject* value = entry != nullptr ? *entry : nullptr;
  // Reading it will replace it.
  if (value != nullptr && isLazyImport(value)) {
    return std::nullopt;
  }
  const auto [found, isNew] = dicts_[dict].try_emplace(name);
  if (isNew) {
    found->second = tierup_symbol_new(vm_, value != nullptr ? exactIntOf(value) : 0);
    ++assumed_[hashOf(name)];
  }
  return found->second != 0 ? std::optional(Binding{value, found->second}) : std::nullopt;
}

void Namespaces::expectChanges(PyObject* dict, PyObject* name) {
  uint32_t& symbol = dicts_[dict][name];
  assumed_[hashOf(name)] -= symbol != 0 ? 1 : 0;
  retract(symbol, name);
}

bool Namespaces::expectsChanges(PyObject* dict, PyObject* name) const {
  const Symbols& symbols = dicts_.at(dict);
  const auto found = symbols.find(name);
  return found != symbols.end() && found->second == 0;
}

void Namespaces::retract(uint32_t& symbol, PyObject* name) {
  if (symbol != 0) {
    const std::string_view text = textOf(name);
    tierup_symbol_kill_because(vm_, std::exchange(symbol, 0), "the global '%s' was assigned",
                               text.empty() ? nullptr : text.data());
  }
}

void Namespaces::changed(PyObject* dict, PyObject* key, PyObject* value) {
  const bool isName = key != nullptr && PyUnicode_CheckExact(key) && cachedHashOf(key) != -1;
  if (isName && assumed_[hashOf(key)] == 0) {
    return;
  }
  Symbols& symbols = dicts_[dict];
  if (isName && PyUnicode_CHECK_INTERNED(key) != 0) {
    PyObject** entry = findName(dict, key);
    if (symbols.contains(key) && (entry == nullptr || *entry != value)) {
      expectChanges(dict, key);
    }
    return;
  }
  for (const auto& [name, symbol] : symbols) {
    if (!isName || _PyUnicode_Equal(name, key) != 0) {
      expectChanges(dict, name);
    }
  }
}

void Namespaces::freed(PyObject* dict) {
  changed(dict, nullptr, nullptr);
  dicts_.erase(dict);
  program().forgetAddress(dict);
  for (Function* function : *state.functions) {
    if (function != nullptr && (function->globals == dict || function->builtins == dict)) {
      function->globals = function->builtins = nullptr;
    }
  }
}

int Namespaces::onEvent(PyDict_WatchEvent event, PyObject* dict, PyObject* key, PyObject* value) {
  if (event == PyDict_EVENT_DEALLOCATED) {
    program().namespaces().freed(dict);
  } else {
    program().namespaces().changed(dict, key, value);
  }
  return 0;
}

}  // namespace tierup::python
