#include "clients/python/runtime/abstract_classes.h"

#include <algorithm>
#include <span>

#include "clients/python/runtime/calls.h"
#include "clients/python/runtime/tables.h"
#include "clients/python/vm/origin.h"

namespace tierup::python {
namespace {

/// Whether the code only passes its two parameters to a global, as ABCMeta's methods do.
[[gnu::noinline]] bool onlyDelegates(PyCodeObject* code) {
  constexpr auto kUnits = std::to_array<uint8_t>(
      {RESUME, 0, LOAD_GLOBAL, 1, LOAD_FAST_BORROW_LOAD_FAST_BORROW, 1, CALL, 2, RETURN_VALUE, 0});
  const std::span<const _Py_CODEUNIT> original = originalUnitsOf(code);
  const std::span units(as<const uint16_t>(original.data()), original.size());
  std::array<uint16_t, kUnits.size() / 2> found{};
  if (std::ssize(units) - std::ranges::count(units, CACHE) != std::ssize(found)) {
    return false;
  }
  std::ranges::remove_copy(units, found.begin(), CACHE);
  return code->co_argcount == 2 && code->co_nlocalsplus == 2 &&
         std::memcmp(found.data(), kUnits.data(), sizeof found) == 0;
}

[[gnu::noinline]] bool isFromAbc(PyObject* function, std::string_view name) {
  PyObject* module = PyCFunction_GET_SELF(function);
  const PyModuleDef* definition =
      module != nullptr && PyModule_CheckExact(module) ? PyModule_GetDef(module) : nullptr;
  return definition != nullptr && as<PyCFunctionObject>(function)->m_ml->ml_name == name &&
         std::string_view(definition->m_name) == "_abc" && comesWithPython(definition);
}

/// The C module that the method leaves its work to; else null.
const AbstractClassModule* moduleBehind(PyObject* check, bool isForInstance) {
  struct Known {
    uint32_t code;
    uint32_t otherCode;
    const PyMethodDef* function;
  };
  static std::array<Known, 2> both;
  Known& known = both[isForInstance ? 1 : 0];
  const auto* method = as<PyFunctionObject>(check);
  auto* code = as<PyCodeObject>(method->func_code);
  if (code->co_version != known.code || known.code == 0) {
    if (code->co_version == known.otherCode || !onlyDelegates(code)) {
      known.otherCode = code->co_version;
      return nullptr;
    }
    known.code = code->co_version;
  }
  const int64_t found = PyDict_CheckExact(method->func_globals)
                            ? dictGet(method->func_globals, PyTuple_GET_ITEM(code->co_names, 0))
                            : 0;
  auto* function = reinterpret_cast<PyObject*>(found);
  if (found <= 0 || !PyCFunction_CheckExact(function)) {
    return nullptr;
  }
  if (as<PyCFunctionObject>(function)->m_ml != known.function) {
    if (!isFromAbc(function, isForInstance ? "_abc_instancecheck" : "_abc_subclasscheck")) {
      return nullptr;
    }
    known.function = as<PyCFunctionObject>(function)->m_ml;
  }
  return as<AbstractClassModule>(_PyModule_GetState(PyCFunction_GET_SELF(function)));
}

}  // namespace

int64_t askAbstractClass(PyObject* check, PyTypeObject* abstract, PyTypeObject* type,
                         bool isForInstance) {
  const PyTypeObject* meta = Py_TYPE(type);
  const AbstractClassModule* module =
      isCalledInPlace(check) ? moduleBehind(check, isForInstance) : nullptr;
  if (module == nullptr || meta->tp_hash != PyType_Type.tp_hash ||
      meta->tp_richcompare != PyType_Type.tp_richcompare) {
    return -1;
  }
  PyObject* held = _PyType_Lookup(abstract, &_Py_ID(_abc_impl));
  if (held == nullptr || !Py_IS_TYPE(held, module->dataType)) {
    return -1;
  }
  const auto& data = *as<AbstractClassData>(held);
  if (data.subclasses != nullptr && refersWeakly(data.subclasses, as(type))) {
    return 1;
  }
  return data.registrations == module->registrations && data.strangers != nullptr &&
                 refersWeakly(data.strangers, as(type))
             ? 0
             : -1;
}

}  // namespace tierup::python
