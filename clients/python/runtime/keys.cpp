#include "clients/python/runtime/keys.h"

#include <algorithm>

namespace tierup::python {
namespace {

/// Tuples in tuples, up to here.
constexpr int kDeepest = 4;

bool comparesByIdentity(const PyTypeObject* type) {
  return type->tp_richcompare == PyBaseObject_Type.tp_richcompare || type == Py_TYPE(Py_None);
}

bool isNumber(const PyTypeObject* type) {
  return type == &PyFloat_Type || ((type->tp_flags & Py_TPFLAGS_LONG_SUBCLASS) != 0 &&
                                   type->tp_richcompare == PyLong_Type.tp_richcompare);
}

bool comparesAsString(const PyTypeObject* type) {
  return (type->tp_flags & Py_TPFLAGS_UNICODE_SUBCLASS) != 0 &&
         type->tp_richcompare == PyUnicode_Type.tp_richcompare;
}

/// A named tuple too.
bool comparesAsTuple(const PyTypeObject* type) {
  return (type->tp_flags & Py_TPFLAGS_TUPLE_SUBCLASS) != 0 &&
         type->tp_richcompare == PyTuple_Type.tp_richcompare;
}

int64_t numbersAreEqual(PyObject* left, PyObject* right) {
  if (PyFloat_CheckExact(left) && PyFloat_CheckExact(right)) {
    return static_cast<int64_t>(PyFloat_AS_DOUBLE(left) == PyFloat_AS_DOUBLE(right));
  }
  const int64_t x = PyFloat_CheckExact(left) ? kNoInt : intOf(left);
  const int64_t y = PyFloat_CheckExact(right) ? kNoInt : intOf(right);
  return x != kNoInt && y != kNoInt ? static_cast<int64_t>(x == y) : kCannot;
}

/// Whether its instances equal nothing of another of these types.
bool declinesOthers(const PyTypeObject* type) {
  return comparesAsString(type) || isNumber(type) || comparesByIdentity(type) ||
         comparesAsTuple(type);
}

}  // namespace

// CPython's own mixing, in the same pass that finds whether the items are plain.
Py_hash_t hashOfItems(std::span<PyObject* const> items, int depth) {
  Py_uhash_t mixed = _PyTuple_HASH_XXPRIME_5;
  for (PyObject* item : items) {
    const Py_hash_t hash = depth < kDeepest ? hashOf(item, depth + 1) : kNoHash;
    if (hash == kNoHash) {
      return kNoHash;
    }
    mixed += hash * _PyTuple_HASH_XXPRIME_2;
    mixed = _PyTuple_HASH_XXROTATE(mixed) * _PyTuple_HASH_XXPRIME_1;
  }
  mixed += items.size() ^ (_PyTuple_HASH_EMPTY - _PyTuple_HASH_XXPRIME_5);
  return static_cast<Py_hash_t>(mixed);
}

int64_t itemsAreEqual(std::span<PyObject* const> left, std::span<PyObject* const> right,
                      int depth) {
  for (size_t n = 0; n < std::min(left.size(), right.size()); ++n) {
    const int64_t answer = depth < kDeepest ? matches(left[n], right[n], depth + 1) : kCannot;
    if (answer != 1) {
      return answer;
    }
  }
  return static_cast<int64_t>(left.size() == right.size());
}

Py_hash_t hashOfAny(PyObject* key, int depth) {
  const PyTypeObject* type = Py_TYPE(key);
  if (type->tp_hash == PyTuple_Type.tp_hash && PyTuple_Check(key)) {
    Py_hash_t& cached = as<PyTupleObject>(key)->ob_hash;
    return cached = cached != kNoHash ? cached : hashOfItems(itemsOf(key), depth);
  }
  const bool isPlain = type->tp_hash == PyBaseObject_Type.tp_hash ||
                       type->tp_hash == PyUnicode_Type.tp_hash ||
                       type->tp_hash == PyLong_Type.tp_hash || type == &PyFloat_Type ||
                       type == &PyBytes_Type || key == Py_None;
  return isPlain ? type->tp_hash(key) : kNoHash;
}

int64_t plainEquals(PyObject* left, PyObject* right, int64_t depth) {
  const PyTypeObject* type = Py_TYPE(left);
  const PyTypeObject* otherType = Py_TYPE(right);
  if (isNumber(type) && isNumber(otherType)) {
    return numbersAreEqual(left, right);
  }
  if (comparesAsTuple(type) && comparesAsTuple(otherType)) {
    return itemsAreEqual(itemsOf(left), itemsOf(right), static_cast<int>(depth));
  }
  if (comparesAsString(type) && comparesAsString(otherType)) {
    return static_cast<int64_t>(stringsAreEqual(left, right));
  }
  if (type == &PyBytes_Type && otherType == type) {
    return static_cast<int64_t>(
        Py_SIZE(left) == Py_SIZE(right) &&
        std::memcmp(PyBytes_AS_STRING(left), PyBytes_AS_STRING(right), Py_SIZE(left)) == 0);
  }
  const bool areUnrelated = type != otherType || comparesByIdentity(type);
  return areUnrelated && declinesOthers(type) && declinesOthers(otherType)
             ? static_cast<int64_t>(left == right)
             : kCannot;
}

}  // namespace tierup::python
