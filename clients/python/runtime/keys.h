// Hashing and comparing plain keys, which takes no Python code.
//
// A plain key is a string, a bytes object, a number, None, a tuple of plain keys, or an object that
// is hashed and compared by identity. So is an instance of a subclass of `str`, `int` or `tuple`
// that leaves both as they are.
#pragma once

#include <cstring>
#include <span>

#include "clients/python/runtime/numbers.h"

namespace tierup::python {

/// The answer of a helper that has done nothing, because it would take Python code or more memory.
inline constexpr int64_t kCannot = -1;
inline constexpr Py_hash_t kNoHash = -1;

Py_hash_t hashOfAny(PyObject* key, int depth);

inline std::span<PyObject* const> itemsOf(PyObject* tuple) {
  return {_PyTuple_ITEMS(tuple), static_cast<size_t>(Py_SIZE(tuple))};
}

/// The names of all parameters but `*args` and `**kwargs`.
inline std::span<PyObject* const> namedParametersOf(const PyCodeObject* code) {
  return itemsOf(code->co_localsplusnames).first(code->co_argcount + code->co_kwonlyargcount);
}

// These two are as for tuples of these items.
Py_hash_t hashOfItems(std::span<PyObject* const> items, int depth);
int64_t itemsAreEqual(std::span<PyObject* const> left, std::span<PyObject* const> right, int depth);

inline Py_hash_t hashOf(int64_t number) {
  if (static_cast<uint64_t>(number) < PyHASH_MODULUS) [[likely]] {
    return number;
  }
  const int64_t hash = number % static_cast<int64_t>(PyHASH_MODULUS);
  return hash == kNoHash ? -2 : hash;
}

/// kNoHash unless the key is plain.
inline Py_hash_t hashOf(PyObject* key, int depth = 0) {
  if (PyUnicode_CheckExact(key) && cachedHashOf(key) != kNoHash) {
    return cachedHashOf(key);
  }
  const int64_t number = exactIntOf(key);
  return number != kNoInt ? hashOf(number) : hashOfAny(key, depth);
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

/// `==`, as 1, 0 or kCannot.
int64_t plainEquals(PyObject* left, PyObject* right, int64_t depth);

/// Equality as containers see it, where an object equals itself: 1, 0 or kCannot.
inline int64_t matches(PyObject* left, PyObject* right, int depth = 0) {
  if (left == right) {
    return 1;
  }
  if (PyUnicode_CheckExact(left) && PyUnicode_CheckExact(right)) {
    return stringsAreEqual(left, right) ? 1 : 0;
  }
  return plainEquals(left, right, depth);
}

/// The same, for an int that has no object.
inline int64_t matches(int64_t left, PyObject* right) {
  if (PyLong_CheckExact(right) && left != kNoInt) {
    return left == intOf(right) ? 1 : 0;
  }
  return PyUnicode_CheckExact(right) || right == Py_None ? 0 : kCannot;
}

}  // namespace tierup::python
