#include "clients/python/runtime/cached_functions.h"

#include <algorithm>

#include "clients/python/runtime/tables.h"
#include "clients/python/vm/origin.h"

namespace tierup::python {
namespace {

bool isCache(PyTypeObject* type) {
  static uint32_t knownVersion = UINT32_MAX;
  if (type->tp_version_tag == knownVersion) {
    return true;
  }
  const bool isOne = isStandardType(type, "functools._lru_cache_wrapper");
  knownVersion = isOne && type->tp_version_tag != 0 ? type->tp_version_tag : knownVersion;
  return isOne;
}

int64_t findEntry(const CachedFunction& cache, std::span<PyObject* const> arguments) {
  constexpr size_t kMostTyped = 8;
  if (cache.isTyped == 0) {
    const bool isOwnKey = arguments.size() == 1 &&
                          (PyUnicode_CheckExact(arguments[0]) || PyLong_CheckExact(arguments[0]));
    return isOwnKey ? dictGet(cache.table, arguments[0]) : dictGetTuple(cache.table, arguments);
  }
  if (arguments.size() > kMostTyped) {
    return kCannot;
  }
  std::array<PyObject*, 2 * kMostTyped> items;  // NOLINT(*-member-init)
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

}  // namespace

PyObject* findCachedResult(PyObject* callable, std::span<PyObject* const> arguments) {
  auto& cache = *as<CachedFunction>(callable);
  const int64_t found = isCache(Py_TYPE(callable)) ? findEntry(cache, arguments) : 0;
  if (found <= 0) {
    return nullptr;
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
