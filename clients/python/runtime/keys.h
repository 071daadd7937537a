// Hashing and comparing plain keys, which takes no Python code.
//
// A plain key is a string, a bytes object, a number, None, a tuple of plain keys, or an object that
// is hashed and compared by identity.
#pragma once

#include <cstring>

#include "clients/python/value.h"

namespace tierup::python {

/// The answer of a helper that has done nothing, because it would take Python code or more memory.
inline constexpr int64_t kCannot = -1;
inline constexpr Py_hash_t kNoHash = -1;

/// kNoHash unless the key is plain.
Py_hash_t hashOfAny(const Value& key);

inline Py_hash_t hashOf(const Value& key) {
  if (key.isObject() && PyUnicode_CheckExact(key.object()) &&
      cachedHashOf(key.object()) != kNoHash) {
    return cachedHashOf(key.object());
  }
  const int64_t number = intOf(key);
  return static_cast<uint64_t>(number) < PyHASH_MODULUS ? number : hashOfAny(key);
}

inline bool stringsAreEqual(PyObject* left, PyObject* right) {
  const Py_ssize_t length = PyUnicode_GET_LENGTH(left);
  if (length != PyUnicode_GET_LENGTH(right)) {
    return false;
  }
  if (!PyUnicode_IS_COMPACT_ASCII(left) || !PyUnicode_IS_COMPACT_ASCII(right)) [[unlikely]] {
    return _PyUnicode_Equal(left, right) != 0;
  }
  const auto* x = as<char>(as<PyASCIIObject>(left) + 1);
  const auto* y = as<char>(as<PyASCIIObject>(right) + 1);
  // A terminator follows the text.
  if (length <= 1 || x[0] != y[0]) {
    return x[0] == y[0];
  }
  return length <= 3 ? x[1] == y[1] && x[2] == y[2] : std::memcmp(x, y, length) == 0;
}

int64_t matchesInGeneral(const Value& left, PyObject* right, int depth);

/// Equality as containers see it, where an object equals itself: 1, 0 or kCannot.
inline int64_t matches(const Value& left, PyObject* right, int depth = 0) {
  if (left.is(right)) {
    return 1;
  }
  const PyTypeObject* type = left.type();
  if (type == &PyUnicode_Type && Py_TYPE(right) == type) {
    return stringsAreEqual(left.object(), right) ? 1 : 0;
  }
  if (type == &PyLong_Type && Py_TYPE(right) == type &&
      _PyLong_IsCompact(as<PyLongObject>(right))) {
    return intOf(left) == intOf(right) ? 1 : 0;
  }
  return matchesInGeneral(left, right, depth);
}

/// `==`, as 1, 0 or kCannot. Each value is passed as its payload and its tag.
int64_t plainEquals(int64_t left, int64_t leftTag, int64_t right, int64_t rightTag);
/// `<` between numbers, strings, or tuples of plain keys: 1, 0 or kCannot.
int64_t plainLess(PyObject* left, PyObject* right);

}  // namespace tierup::python
