#include "clients/python/runtime/cached_functions.h"

#include <algorithm>

#include "clients/python/runtime/calls.h"
#include "clients/python/runtime/tables.h"
#include "clients/python/vm/origin.h"

namespace tierup::python {
namespace {

constexpr size_t kMostArguments = 8;

bool isCache(PyTypeObject* type) {
  static uint32_t knownVersion = UINT32_MAX;
  if (type->tp_version_tag == knownVersion) {
    return true;
  }
  const bool isOne = isStandardType(type, "functools._lru_cache_wrapper");
  knownVersion = isOne && type->tp_version_tag != 0 ? type->tp_version_tag : knownVersion;
  return isOne;
}

bool isOwnKey(std::span<PyObject* const> arguments) {
  return arguments.size() == 1 &&
         (PyUnicode_CheckExact(arguments[0]) || PyLong_CheckExact(arguments[0]));
}

int64_t findEntry(const CachedFunction& cache, std::span<PyObject* const> arguments) {
  if (cache.isTyped == 0) {
    return isOwnKey(arguments) ? dictGet(cache.table, arguments[0])
                               : dictGetTuple(cache.table, arguments);
  }
  if (arguments.size() > kMostArguments) {
    return kCannot;
  }
  std::array<PyObject*, 2 * kMostArguments> items;  // NOLINT(*-member-init)
  std::ranges::transform(arguments, std::ranges::copy(arguments, items.begin()).out,
                         [](PyObject* each) { return as(Py_TYPE(each)); });
  return dictGetTuple(cache.table, std::span(items).first(2 * arguments.size()));
}

void makeNewest(CacheLink& root, CacheLink* link) {
  link->previous->next = link->next;
  link->next->previous = link->previous;
  link->previous = std::exchange(root.previous, link);
  link->previous->next = link;
  link->next = &root;
}

/// Takes over the tuple of the arguments. The callee sees the references that CPython would hold.
PyObject* computeEntry(CachedFunction& cache, PyObject* packed) {
  const std::span<PyObject* const> arguments = itemsOf(packed);
  PyObject* key = Py_NewRef(isOwnKey(arguments) ? arguments[0] : packed);
  std::array<Ref, kMostArguments> owned;  // NOLINT(*-member-init)
  std::ranges::transform(arguments, owned.begin(),
                         [](PyObject* each) { return PyStackRef_FromPyObjectNew(each); });
  ++cache.misses;
  PyObject* result = callFunction(holderOfLock(), PyStackRef_FromPyObjectNew(cache.function),
                                  owned.data(), arguments.size(), nullptr);
  if (result != nullptr && PyDict_SetItem(cache.table, key, result) != 0) {
    Py_CLEAR(result);
  }
  Py_DECREF(key);
  Py_DECREF(packed);
  return result;
}

}  // namespace

std::optional<PyObject*> callCache(PyObject* callable, std::span<PyObject* const> arguments,
                                   PyObject* packed) {
  auto& cache = *as<CachedFunction>(callable);
  const int64_t found = isCache(Py_TYPE(callable)) ? findEntry(cache, arguments) : kCannot;
  if (found == 0 && cache.limit < 0 && cache.isTyped == 0 && arguments.size() <= kMostArguments &&
      isCalledInPlace(cache.function)) {
    packed =
        packed != nullptr ? Py_NewRef(packed) : tupleOf(arguments.data(), std::ssize(arguments));
    return packed != nullptr ? computeEntry(cache, packed) : nullptr;
  }
  if (found <= 0) {
    return std::nullopt;
  }
  ++cache.hits;
  if (cache.limit < 0) {
    return Py_NewRef(reinterpret_cast<PyObject*>(found));
  }
  auto* link = reinterpret_cast<CacheLink*>(found);
  makeNewest(cache.root, link);
  return Py_NewRef(link->result);
}

}  // namespace tierup::python
