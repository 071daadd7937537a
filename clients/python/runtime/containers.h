// Operations on exact built-in containers that run no Python code. A value is passed as its
// payload and its tag.
#pragma once

#include <cstdint>

#include "clients/python/runtime/keys.h"

namespace tierup::python {

inline bool isWatched(PyObject* dict) {
  return (as<PyDictObject>(dict)->_ma_watcher_tag & DICT_WATCHER_MASK) != 0;
}

/// Where a combined dictionary of strings keeps the value of a name; null if it has none.
PyObject** findName(PyObject* dict, PyObject* name);
/// The position of that entry, or -1.
int64_t positionOfName(PyObject* dict, PyObject* name);

/// The borrowed value's address, 0 if the key is absent, or kCannot.
int64_t dictGet(PyObject* dict, int64_t key, int64_t keyTag);
/// The same, for a string.
int64_t dictGetName(PyObject* dict, PyObject* name);
/// The same, for a `defaultdict`, which gets a missing key if its factory is a built-in class.
int64_t dictGetOrAdd(PyObject* dict, int64_t key, int64_t keyTag);
/// Takes over the value's reference. Gives the reference to the old value, 0, or kCannot.
int64_t dictSet(PyObject* dict, int64_t key, int64_t keyTag, int64_t value, int64_t valueTag);
/// The address of the next key, which its value follows; 0 at the end, or kCannot.
int64_t dictNext(DictIterator* iterator);

/// `item in container`, as 1, 0 or kCannot.
int64_t contains(PyObject* container, int64_t item, int64_t itemTag);
/// False if it cannot.
bool setAdd(PyObject* set, int64_t item, int64_t itemTag);
/// Makes room for one more item. False if it cannot.
bool growList(PyObject* list);
/// False if it cannot.
bool extendList(PyObject* list, PyObject* items);

// These give a new reference, or null if they cannot.

/// Of a string, a bytes object, a list or a tuple. An omitted bound is kNoInt.
PyObject* sliceOf(PyObject* sequence, int64_t start, int64_t stop);
/// Of two strings, bytes objects, lists or tuples.
PyObject* concatenate(PyObject* left, PyObject* right);
PyObject* repeat(PyObject* sequence, int64_t times);
PyObject* joinStrings(const Value* parts, int64_t count);
PyObject* tupleOf(PyObject* list);
PyObject* characterAt(PyObject* string, int64_t index);

}  // namespace tierup::python
