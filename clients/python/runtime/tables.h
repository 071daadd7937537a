// Dictionaries and sets with plain keys. Nothing here runs Python code, raises or drops a
// reference.
#pragma once

#include "clients/python/runtime/keys.h"

namespace tierup::python {

/// CPython keeps spare tables of names of this size only.
inline constexpr unsigned kLogSmallestKeys = 3;
inline constexpr Py_ssize_t kMostSmallNames = (1 << kLogSmallestKeys) * 2 / 3;

/// The address of an entry's key, which its value follows.
inline PyObject** keyAt(PyDictKeysObject* keys, Py_ssize_t index) {
  return DK_IS_UNICODE(keys) ? &DK_UNICODE_ENTRIES(keys)[index].me_key
                             : &DK_ENTRIES(keys)[index].me_key;
}

/// A dictionary of a few names and their values, from spare parts. Null if it takes more than that.
PyObject* newSmallDict(const Ref* pairs, int64_t count);

inline bool isWatched(PyObject* dict) {
  return (as<PyDictObject>(dict)->_ma_watcher_tag & DICT_WATCHER_MASK) != 0;
}

/// The name's position in a table of its own that has only strings; else negative.
int64_t positionOfName(PyObject* dict, PyObject* name);
/// The address of its value there; else null.
PyObject** findName(PyObject* dict, PyObject* name);

/// The value, borrowed; 0 if there is none; or kCannot.
int64_t dictGet(PyObject* dict, PyObject* key);
int64_t dictGetInt(PyObject* dict, int64_t key);
int64_t dictGetTuple(PyObject* dict, std::span<PyObject* const> items);
/// The old value, owned; 0 if there was none; or kCannot.
int64_t dictSet(PyObject* dict, PyObject* key, PyObject* value);
/// The same, if the key is new.
bool dictAdd(PyObject* dict, PyObject* key, PyObject* value);
/// Gives the value, owned. A missing key is kCannot too.
int64_t dictRemove(PyObject* dict, PyObject* key);
/// `dictSet` of a string, or `dictRemove` if the value is null, which tells no watcher.
int64_t changeName(PyObject* dict, PyObject* name, PyObject* value);
/// Steps past the next entry, and gives the address of its key; 0 at the end; or kCannot.
int64_t dictNext(DictIterator* iterator);

/// The next item, borrowed, or 0 at the end.
int64_t setNext(SetIterator* iterator);
/// 1, 0 or kCannot.
int64_t setContains(PyObject* set, PyObject* item);
int64_t setContainsInt(PyObject* set, int64_t item);
/// Whether a set of weak references has one to this object, which is hashed by identity.
bool refersWeakly(PyObject* set, PyObject* object);
bool setAdd(PyObject* set, PyObject* item);

}  // namespace tierup::python
