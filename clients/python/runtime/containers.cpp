#include "clients/python/runtime/containers.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <vector>

#include "clients/python/runtime/objects.h"

namespace tierup::python {
namespace {

constexpr int kPerturbShift = 5;

/// With no branch on the width, which each caller has another of. Entries follow the last index.
Py_ssize_t indexAt(const PyDictKeysObject* keys, size_t slot) {
  const unsigned logWidth = keys->dk_log2_index_bytes - keys->dk_log2_size;
  const unsigned spare = 64 - (8U << logWidth);
  uint64_t word = 0;
  std::memcpy(&word, keys->dk_indices + (slot << logWidth), sizeof word);
  return static_cast<int64_t>(word << spare) >> spare;
}

/// The address of an entry's key, which its value follows.
PyObject** keyAt(PyDictKeysObject* keys, Py_ssize_t index) {
  return DK_IS_UNICODE(keys) ? &DK_UNICODE_ENTRIES(keys)[index].me_key
                             : &DK_ENTRIES(keys)[index].me_key;
}

struct Probe {
  /// The entry's; DKIX_EMPTY if there is none, or DKIX_ERROR if it takes Python code to tell.
  Py_ssize_t index;
  /// Where the search ended.
  size_t slot;
};

template <typename Entry>
[[gnu::always_inline]] inline Probe probe(const PyDictKeysObject* keys, const Entry* entries,
                                          const Value& key, Py_hash_t hash) {
  const size_t mask = DK_SIZE(keys) - 1;
  auto perturb = static_cast<size_t>(hash);
  for (size_t slot = perturb & mask;; slot = ((slot * 5) + perturb + 1) & mask) {
    const Py_ssize_t index = indexAt(keys, slot);
    if (index >= 0) {
      PyObject* other = entries[index].me_key;
      if (key.is(other)) {
        return {index, slot};
      }
      Py_hash_t otherHash = 0;
      if constexpr (std::is_same_v<Entry, PyDictKeyEntry>) {
        otherHash = entries[index].me_hash;
      } else {
        otherHash = cachedHashOf(other);
      }
      if (const int64_t answer = otherHash == hash ? matches(key, other) : 0) {
        return {answer == 1 ? index : DKIX_ERROR, slot};
      }
    } else if (index == DKIX_EMPTY) {
      return {index, slot};
    }
    perturb >>= kPerturbShift;
  }
}

[[gnu::always_inline]] inline Probe probe(PyDictKeysObject* keys, const Value& key,
                                          Py_hash_t hash) {
  if (hash == kNoHash) [[unlikely]] {
    return {DKIX_ERROR, 0};
  }
  return DK_IS_UNICODE(keys) ? probe(keys, DK_UNICODE_ENTRIES(keys), key, hash)
                             : probe(keys, DK_ENTRIES(keys), key, hash);
}

[[gnu::always_inline]] inline int64_t find(PyObject* dict, const Value& key) {
  const auto* table = as<PyDictObject>(dict);
  const Py_ssize_t index = probe(table->ma_keys, key, hashOf(key)).index;
  if (index < 0) {
    return index == DKIX_EMPTY ? 0 : kCannot;
  }
  return reinterpret_cast<int64_t>(table->ma_values != nullptr ? *(table->ma_values->values + index)
                                                               : keyAt(table->ma_keys, index)[1]);
}

/// Takes over the key and the value, for a table that has room and has never lost a key.
void addEntry(PyDictObject* table, size_t slot, PyObject* key, Py_hash_t hash, PyObject* value) {
  PyDictKeysObject* keys = table->ma_keys;
  const Py_ssize_t index = keys->dk_nentries++;
  const unsigned logWidth = keys->dk_log2_index_bytes - keys->dk_log2_size;
  char* place = keys->dk_indices + (slot << logWidth);
  uint64_t word = 0;
  std::memcpy(&word, place, sizeof word);
  // The empty slot is all ones.
  word ^= ~index & (UINT64_MAX >> (64 - (8U << logWidth)));
  std::memcpy(place, &word, sizeof word);
  if (DK_IS_UNICODE(keys)) {
    DK_UNICODE_ENTRIES(keys)[index] = {key, value};
  } else {
    DK_ENTRIES(keys)[index] = {hash, key, value};
  }
  keys->dk_version = 0;
  --keys->dk_usable;
  ++table->ma_used;
}

/// The entry that holds the item, or the empty one where the search ended; null if it cannot tell.
[[gnu::always_inline]] inline setentry* probe(const PySetObject* set, const Value& item,
                                              Py_hash_t hash) {
  constexpr size_t kLinearProbes = 9;
  const auto mask = static_cast<size_t>(set->mask);
  auto perturb = static_cast<size_t>(hash);
  for (size_t slot = perturb & mask; hash != kNoHash; slot = ((slot * 5) + 1 + perturb) & mask) {
    const size_t last = slot + kLinearProbes <= mask ? slot + kLinearProbes : slot;
    for (setentry* entry = &set->table[slot]; entry <= &set->table[last]; ++entry) {
      if (entry->key == nullptr) {
        return entry;
      }
      if (const int64_t answer = entry->hash == hash ? matches(item, entry->key) : 0) {
        return answer == 1 ? entry : nullptr;
      }
    }
    perturb >>= kPerturbShift;
  }
  return nullptr;
}

int64_t stringContains(PyObject* text, PyObject* part) {
  constexpr Py_ssize_t kLongestScan = 16;
  const Py_ssize_t length = PyUnicode_GET_LENGTH(text);
  if (PyUnicode_GET_LENGTH(part) != 1 || length > kLongestScan ||
      !PyUnicode_IS_COMPACT_ASCII(text) || !PyUnicode_IS_COMPACT_ASCII(part)) {
    return PyUnicode_Contains(text, part);
  }
  const auto* characters = as<char>(as<PyASCIIObject>(text) + 1);
  const char wanted = *as<char>(as<PyASCIIObject>(part) + 1);
  return std::count(characters, characters + length, wanted) != 0 ? 1 : 0;
}

/// Calls `use` with the value as a borrowed object. False if that, or boxing, fails.
template <typename Use>
bool withObject(const Value& value, const Use& use) {
  PyObject* object = box(value.retained());
  const bool isDone = object != nullptr && use(object) == 0;
  if (!isDone) {
    PyErr_Clear();
  }
  Py_XDECREF(object);
  return isDone;
}

}  // namespace

int64_t positionOfName(PyObject* dict, PyObject* name) {
  PyDictKeysObject* keys = as<PyDictObject>(dict)->ma_keys;
  const Value key = Value::of(name);
  return keys->dk_kind == DICT_KEYS_UNICODE ? probe(keys, key, hashOf(key)).index : -1;
}

PyObject** findName(PyObject* dict, PyObject* name) {
  const int64_t index = positionOfName(dict, name);
  return index >= 0 ? keyAt(as<PyDictObject>(dict)->ma_keys, index) + 1 : nullptr;
}

int64_t dictGetName(PyObject* dict, PyObject* name) { return find(dict, Value::of(name)); }

int64_t dictGet(PyObject* dict, int64_t key, int64_t keyTag) { return find(dict, {key, keyTag}); }

int64_t dictSet(PyObject* dict, int64_t key, int64_t keyTag, int64_t value, int64_t valueTag) {
  auto* table = as<PyDictObject>(dict);
  if (table->ma_values != nullptr || isWatched(dict)) {
    return kCannot;
  }
  PyDictKeysObject* keys = table->ma_keys;
  const Value sought(key, keyTag);
  const Py_hash_t hash = hashOf(sought);
  const auto [index, slot] = probe(keys, sought, hash);
  const Value stored(value, valueTag);
  PyObject* object = index != DKIX_ERROR ? box(stored) : nullptr;
  if (object == nullptr) {
    return kCannot;
  }
  if (index >= 0) {
    return reinterpret_cast<int64_t>(std::exchange(keyAt(keys, index)[1], object));
  }
  const bool fits = keys->dk_usable > 0 &&
                    table->ma_used + keys->dk_usable == DK_SIZE(keys) * 2 / 3 &&
                    (!DK_IS_UNICODE(keys) || sought.type() == &PyUnicode_Type);
  if (PyObject* name = fits ? box(sought.retained()) : nullptr) {
    addEntry(table, slot, name, hash, object);
    return 0;
  }
  // It makes the same comparisons again.
  const bool isAdded = withObject(
      sought, [&](PyObject* name) { return _PyDict_SetItem_KnownHash(dict, name, object, hash); });
  if (isAdded || stored.isUnboxed()) {
    Py_DECREF(object);
  }
  return isAdded ? 0 : kCannot;
}

int64_t dictGetOrAdd(PyObject* dict, int64_t key, int64_t keyTag) {
  if (const int64_t found = find(dict, {key, keyTag})) {
    return found;
  }
  auto* type = as<PyTypeObject>(as<DefaultDict>(dict)->factory);
  const bool isBuiltin =
      type == &PyList_Type || type == &PySet_Type || type == &PyDict_Type || type == &PyFloat_Type;
  PyObject* value = type == &PyLong_Type ? smallInt(0) : nullptr;
  value = isBuiltin ? withoutError(PyObject_CallNoArgs(as(type))) : value;
  const auto address = reinterpret_cast<int64_t>(value);
  if (value != nullptr &&
      dictSet(dict, key, keyTag, address, static_cast<int>(Leaf::Object)) != kCannot) {
    return address;
  }
  Py_XDECREF(value);
  return kCannot;
}

int64_t dictNext(DictIterator* iterator) {
  const PyDictObject* dict = iterator->dict;
  if (dict == nullptr || dict->ma_used != iterator->used || dict->ma_values != nullptr) {
    return kCannot;
  }
  for (Py_ssize_t index = iterator->position; index < dict->ma_keys->dk_nentries; ++index) {
    if (PyObject** entry = keyAt(dict->ma_keys, index); entry[1] != nullptr) {
      if (iterator->left == 0) {
        return kCannot;
      }
      iterator->position = index + 1;
      --iterator->left;
      return reinterpret_cast<int64_t>(entry);
    }
  }
  return 0;
}

int64_t contains(PyObject* container, int64_t item, int64_t itemTag) {
  const Value value(item, itemTag);
  if (PyDict_CheckExact(container)) {
    const int64_t found = dictGet(container, item, itemTag);
    return found == kCannot ? kCannot : static_cast<int64_t>(found != 0);
  }
  if (PyAnySet_CheckExact(container)) {
    const setentry* entry = probe(as<PySetObject>(container), value, hashOf(value));
    return entry == nullptr ? kCannot : static_cast<int64_t>(entry->key != nullptr);
  }
  if (PyUnicode_CheckExact(container) && value.type() == &PyUnicode_Type) {
    return stringContains(container, value.object());
  }
  if (!PyList_CheckExact(container) && !PyTuple_CheckExact(container)) {
    return kCannot;
  }
  PyObject** items = PySequence_Fast_ITEMS(container);
  for (Py_ssize_t n = 0; n < Py_SIZE(container); ++n) {
    if (const int64_t answer = matches(value, items[n])) {
      return answer;
    }
  }
  return 0;
}

bool setAdd(PyObject* set, int64_t item, int64_t itemTag) {
  auto* table = as<PySetObject>(set);
  const Value value(item, itemTag);
  const Py_hash_t hash = hashOf(value);
  setentry* entry = probe(table, value, hash);
  if (entry == nullptr || entry->key != nullptr) {
    return entry != nullptr;
  }
  // CPython reuses the entries of removed items, and grows a table that is three fifths full.
  const bool fits = table->fill == table->used && (table->fill + 1) * 5 < table->mask * 3;
  if (PyObject* object = fits ? box(value.retained()) : nullptr) {
    *entry = {object, hash};
    table->fill = ++table->used;
    return true;
  }
  return withObject(value, [&](PyObject* object) { return PySet_Add(set, object); });
}

bool growList(PyObject* list) {
  if (_PyList_AppendTakeRefListResize(as<PyListObject>(list), Py_None) != 0) {
    PyErr_Clear();
    return false;
  }
  Py_SET_SIZE(list, Py_SIZE(list) - 1);
  return true;
}

bool extendList(PyObject* list, PyObject* items) {
  return (PyList_CheckExact(items) || PyTuple_CheckExact(items)) &&
         withoutError(_PyList_Extend(as<PyListObject>(list), items)) != nullptr;
}

PyObject* sliceOf(PyObject* sequence, int64_t start, int64_t stop) {
  const bool isString = PyUnicode_CheckExact(sequence);
  Py_ssize_t first = start == kNoInt ? 0 : start;
  Py_ssize_t end = stop == kNoInt ? PY_SSIZE_T_MAX : stop;
  PySlice_AdjustIndices(isString ? PyUnicode_GET_LENGTH(sequence) : Py_SIZE(sequence), &first, &end,
                        1);
  if (isString) {
    return withoutError(PyUnicode_Substring(sequence, first, end));
  }
  if (PyBytes_CheckExact(sequence)) {
    return end - first == Py_SIZE(sequence)
               ? Py_NewRef(sequence)
               : withoutError(PyBytes_FromStringAndSize(PyBytes_AS_STRING(sequence) + first,
                                                        std::max<Py_ssize_t>(end - first, 0)));
  }
  return withoutError(PyList_CheckExact(sequence) ? PyList_GetSlice(sequence, first, end)
                                                  : PyTuple_GetSlice(sequence, first, end));
}

PyObject* concatenate(PyObject* left, PyObject* right) {
  return withoutError(Py_TYPE(left)->tp_as_sequence->sq_concat(left, right));
}

PyObject* repeat(PyObject* sequence, int64_t times) {
  return withoutError(Py_TYPE(sequence)->tp_as_sequence->sq_repeat(sequence, times));
}

PyObject* joinStrings(const Value* parts, int64_t count) {
  constexpr int kUsualMost = 32;
  std::array<PyObject*, kUsualMost> few;  // NOLINT(*-member-init)
  std::vector<PyObject*> many(count > kUsualMost ? count : 0);
  PyObject** strings = many.empty() ? few.data() : many.data();
  std::transform(parts, parts + count, strings, [](const Value& part) { return part.object(); });
  return withoutError(_PyUnicode_JoinArray(&_Py_STR(empty), strings, count));
}

PyObject* tupleOf(PyObject* list) { return withoutError(PyList_AsTuple(list)); }

PyObject* characterAt(PyObject* string, int64_t index) {
  return withoutError(PyUnicode_FromOrdinal(static_cast<int>(PyUnicode_READ_CHAR(string, index))));
}

}  // namespace tierup::python
