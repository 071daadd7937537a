#include "clients/python/runtime/keys.h"

#include <algorithm>
#include <cmath>

namespace tierup::python {
namespace {

/// Tuples in tuples, up to here.
constexpr int kDeepest = 4;

bool comparesByIdentity(const PyTypeObject* type) {
  return type->tp_richcompare == PyBaseObject_Type.tp_richcompare || type == Py_TYPE(Py_None);
}

bool isNumber(const PyTypeObject* type) {
  return type == &PyLong_Type || type == &PyFloat_Type || type == &PyBool_Type;
}

/// A named tuple too.
bool comparesAsTuple(const PyTypeObject* type) {
  return (type->tp_flags & Py_TPFLAGS_TUPLE_SUBCLASS) != 0 &&
         type->tp_richcompare == PyTuple_Type.tp_richcompare;
}

Py_hash_t hashOfObject(PyObject* key, int depth);

/// CPython's own mixing, in the same pass that finds whether the items are plain.
Py_hash_t hashOfTuple(PyObject* tuple, int depth) {
  Py_hash_t& cached = as<PyTupleObject>(tuple)->ob_hash;
  if (cached != kNoHash || depth >= kDeepest) {
    return cached;
  }
  Py_uhash_t mixed = _PyTuple_HASH_XXPRIME_5;
  for (Py_ssize_t n = 0; n < Py_SIZE(tuple); ++n) {
    PyObject* item = PyTuple_GET_ITEM(tuple, n);
    const int64_t number = intOf(Value::of(item));
    const Py_hash_t hash =
        static_cast<uint64_t>(number) < PyHASH_MODULUS ? number : hashOfObject(item, depth + 1);
    if (hash == kNoHash) {
      return kNoHash;
    }
    mixed += hash * _PyTuple_HASH_XXPRIME_2;
    mixed = _PyTuple_HASH_XXROTATE(mixed) * _PyTuple_HASH_XXPRIME_1;
  }
  mixed += Py_SIZE(tuple) ^ (_PyTuple_HASH_EMPTY - _PyTuple_HASH_XXPRIME_5);
  return cached = static_cast<Py_hash_t>(mixed);
}

Py_hash_t hashOfObject(PyObject* key, int depth) {
  PyTypeObject* type = Py_TYPE(key);
  if (type->tp_hash == PyTuple_Type.tp_hash && PyTuple_Check(key)) {
    return hashOfTuple(key, depth);
  }
  const bool isPlain = type == &PyUnicode_Type || type->tp_hash == PyBaseObject_Type.tp_hash ||
                       isNumber(type) || type == &PyBytes_Type || key == Py_None;
  return isPlain ? type->tp_hash(key) : kNoHash;
}

int64_t numbersAreEqual(const Value& left, const Value& right) {
  if (left.type() == &PyFloat_Type && right.type() == &PyFloat_Type) {
    const bool isNan = std::isnan(floatOf(left));
    return isNan ? kCannot : static_cast<int64_t>(floatOf(left) == floatOf(right));
  }
  const int64_t x = intOf(left);
  const int64_t y = intOf(right);
  return x != kNoInt && y != kNoInt ? static_cast<int64_t>(x == y) : kCannot;
}

/// The position of the first items that differ, or the shorter size; or kCannot.
int64_t firstDifference(PyObject* left, PyObject* right, int depth) {
  const Py_ssize_t common = std::min(Py_SIZE(left), Py_SIZE(right));
  for (Py_ssize_t n = 0; n < common; ++n) {
    const int64_t answer =
        matches(Value::of(PyTuple_GET_ITEM(left, n)), PyTuple_GET_ITEM(right, n), depth + 1);
    if (answer != 1) {
      return answer == 0 ? n : kCannot;
    }
  }
  return common;
}

/// Whether its instances equal nothing of another of these types.
bool declinesOthers(const PyTypeObject* type) {
  return type == &PyUnicode_Type || isNumber(type) || comparesByIdentity(type) ||
         comparesAsTuple(type);
}

int64_t compare(const Value& left, const Value& right, int depth) {
  const PyTypeObject* type = left.type();
  const PyTypeObject* otherType = right.type();
  if (comparesAsTuple(type) && comparesAsTuple(otherType)) {
    const int64_t position =
        depth < kDeepest ? firstDifference(left.object(), right.object(), depth) : kCannot;
    return position == kCannot ? kCannot
                               : static_cast<int64_t>(position == Py_SIZE(left.object()) &&
                                                      position == Py_SIZE(right.object()));
  }
  if (isNumber(type) && isNumber(otherType)) {
    return numbersAreEqual(left, right);
  }
  if (type == &PyBytes_Type && otherType == type) {
    const Py_ssize_t size = Py_SIZE(left.object());
    return static_cast<int64_t>(size == Py_SIZE(right.object()) &&
                                std::memcmp(PyBytes_AS_STRING(left.object()),
                                            PyBytes_AS_STRING(right.object()), size) == 0);
  }
  const bool areUnrelated = type != otherType || comparesByIdentity(type);
  return areUnrelated && declinesOthers(type) && declinesOthers(otherType) ? 0 : kCannot;
}

int64_t isLess(PyObject* left, PyObject* right, int depth) {
  const PyTypeObject* type = Py_TYPE(left);
  if (type != Py_TYPE(right)) {
    return kCannot;
  }
  if (type == &PyFloat_Type) {
    return PyFloat_AS_DOUBLE(left) < PyFloat_AS_DOUBLE(right) ? 1 : 0;
  }
  if (type == &PyLong_Type) {
    const int64_t x = intOf(left);
    const int64_t y = intOf(right);
    return x != kNoInt && y != kNoInt ? static_cast<int64_t>(x < y) : kCannot;
  }
  if (type == &PyUnicode_Type) {
    return PyUnicode_Compare(left, right) < 0 ? 1 : 0;
  }
  const int64_t position =
      comparesAsTuple(type) && depth < kDeepest ? firstDifference(left, right, depth) : kCannot;
  if (position == kCannot) {
    return kCannot;
  }
  return position < Py_SIZE(left) && position < Py_SIZE(right)
             ? isLess(PyTuple_GET_ITEM(left, position), PyTuple_GET_ITEM(right, position),
                      depth + 1)
             : static_cast<int64_t>(Py_SIZE(left) < Py_SIZE(right));
}

}  // namespace

Py_hash_t hashOfAny(const Value& key) {
  if (key.isObject()) {
    return hashOfObject(key.object(), 0);
  }
  if (key.leaf == Leaf::Int) {
    const int64_t hash = key.bits % static_cast<int64_t>(PyHASH_MODULUS);
    return hash == kNoHash ? -2 : hash;
  }
  // A NaN is hashed by its box.
  return std::isnan(key.real()) ? kNoHash : _Py_HashDouble(nullptr, key.real());
}

int64_t matchesInGeneral(const Value& left, PyObject* right, int depth) {
  return compare(left, Value::of(right), depth);
}

int64_t plainEquals(int64_t left, int64_t leftTag, int64_t right, int64_t rightTag) {
  const Value first(left, leftTag);
  const Value second(right, rightTag);
  const PyTypeObject* type = first.type();
  // Other objects need not equal themselves.
  if (type == &PyFloat_Type || (!declinesOthers(type) && type != &PyBytes_Type)) {
    return kCannot;
  }
  return second.isObject() ? matches(first, second.object()) : compare(first, second, 0);
}

int64_t plainLess(PyObject* left, PyObject* right) { return isLess(left, right, 0); }

}  // namespace tierup::python
