#include "clients/python/runtime/tables.h"

#include <ranges>
#include <utility>

#include "clients/python/runtime/release.h"
#include "clients/python/runtime/spares.h"

namespace tierup::python {
namespace {

constexpr int kPerturbShift = 5;

// A Key is an object, or an int that has none.

bool isSame(PyObject* key, PyObject* other) { return key == other; }
bool isSame(int64_t /*key*/, PyObject* /*other*/) { return false; }

/// Most tables are small enough for an index to be one byte.
bool isNarrow(const PyDictKeysObject* keys) { return keys->dk_log2_index_bytes < CHAR_BIT; }

/// Where a slot's index is. This takes no branch on the width, which each caller has another of.
/// The word is an aligned one, since a load that spanned two recent stores would stall.
struct IndexPlace {
  IndexPlace(const PyDictKeysObject* keys, size_t slot) {
    const unsigned logWidth = keys->dk_log2_index_bytes - keys->dk_log2_size;
    const size_t byte = slot << logWidth;
    offset = byte & ~(sizeof word - 1);
    below = (byte - offset) * 8;
    spare = 64 - (8U << logWidth);
    std::memcpy(&word, keys->dk_indices + offset, sizeof word);
  }

  size_t offset;
  uint64_t word = 0;
  /// The word's bits below the index, and all those that are not the index's.
  unsigned below;
  unsigned spare;
};

Py_ssize_t indexAt(const PyDictKeysObject* keys, size_t slot) {
  if (isNarrow(keys)) {
    return static_cast<int8_t>(keys->dk_indices[slot]);
  }
  const IndexPlace place(keys, slot);
  return static_cast<int64_t>(place.word << (place.spare - place.below)) >> place.spare;
}

void setIndexAt(PyDictKeysObject* keys, size_t slot, Py_ssize_t index) {
  if (isNarrow(keys)) {
    keys->dk_indices[slot] = static_cast<char>(index);
    return;
  }
  auto [offset, word, below, spare] = IndexPlace(keys, slot);
  word ^= (word ^ (static_cast<uint64_t>(index) << below)) & (UINT64_MAX >> spare << below);
  std::memcpy(keys->dk_indices + offset, &word, sizeof word);
}

struct Probe {
  /// The entry's; DKIX_EMPTY if there is none, or DKIX_ERROR if it takes Python code to tell.
  Py_ssize_t index;
  /// Where the search ended.
  size_t slot;
};

template <typename Entry, typename Key>
[[gnu::always_inline]] inline Probe probe(const PyDictKeysObject* keys, const Entry* entries,
                                          Key key, Py_hash_t hash) {
  const size_t mask = DK_SIZE(keys) - 1;
  auto perturb = static_cast<size_t>(hash);
  for (size_t slot = perturb & mask;; slot = ((slot * 5) + perturb + 1) & mask) {
    const Py_ssize_t index = indexAt(keys, slot);
    if (index >= 0) {
      PyObject* other = entries[index].me_key;
      if (isSame(key, other)) {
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

template <typename Key>
[[gnu::always_inline]] inline Probe probe(PyDictKeysObject* keys, Key key, Py_hash_t hash) {
  if (hash == kNoHash) [[unlikely]] {
    return {DKIX_ERROR, 0};
  }
  return DK_IS_UNICODE(keys) ? probe(keys, DK_UNICODE_ENTRIES(keys), key, hash)
                             : probe(keys, DK_ENTRIES(keys), key, hash);
}

template <typename Key>
[[gnu::always_inline]] inline int64_t find(PyObject* dict, Key key) {
  const auto* table = as<PyDictObject>(dict);
  const Py_ssize_t index = probe(table->ma_keys, key, hashOf(key)).index;
  if (index < 0) {
    return index == DKIX_EMPTY ? 0 : kCannot;
  }
  return reinterpret_cast<int64_t>(table->ma_values != nullptr ? *(table->ma_values->values + index)
                                                               : keyAt(table->ma_keys, index)[1]);
}

/// The first slot on a hash's way that is empty, or whose key was removed.
size_t freeSlotFor(const PyDictKeysObject* keys, Py_hash_t hash) {
  const size_t mask = DK_SIZE(keys) - 1;
  auto perturb = static_cast<size_t>(hash);
  size_t slot = perturb & mask;
  while (indexAt(keys, slot) >= 0) {
    perturb >>= kPerturbShift;
    slot = ((slot * 5) + perturb + 1) & mask;
  }
  return slot;
}

/// Takes over the key and the value, for a table that has room.
void addEntry(PyDictObject* table, size_t slot, PyObject* key, Py_hash_t hash, PyObject* value) {
  PyDictKeysObject* keys = table->ma_keys;
  const Py_ssize_t index = keys->dk_nentries++;
  setIndexAt(keys, slot, index);
  if (DK_IS_UNICODE(keys)) {
    DK_UNICODE_ENTRIES(keys)[index] = {key, value};
  } else {
    DK_ENTRIES(keys)[index] = {hash, key, value};
  }
  keys->dk_version = 0;
  --keys->dk_usable;
  ++table->ma_used;
}

/// As `dictSet`, but kCannot if the table would have to grow or change its kind.
[[gnu::always_inline]] inline int64_t setInPlace(PyDictObject* table, Probe found, PyObject* key,
                                                 Py_hash_t hash, PyObject* value) {
  PyDictKeysObject* keys = table->ma_keys;
  if (found.index >= 0) {
    return reinterpret_cast<int64_t>(std::exchange(keyAt(keys, found.index)[1], Py_NewRef(value)));
  }
  if (keys->dk_usable <= 0 || (DK_IS_UNICODE(keys) && !PyUnicode_CheckExact(key))) {
    return kCannot;
  }
  const bool hasLostKeys = table->ma_used + keys->dk_usable != DK_SIZE(keys) * 2 / 3;
  addEntry(table, hasLostKeys ? freeSlotFor(keys, hash) : found.slot, Py_NewRef(key), hash,
           Py_NewRef(value));
  return 0;
}

[[gnu::always_inline]] inline int64_t removeEntry(PyDictObject* table, Probe found) {
  PyDictKeysObject* keys = table->ma_keys;
  setIndexAt(keys, found.slot, DKIX_DUMMY);
  keys->dk_version = 0;
  --table->ma_used;
  PyObject** entry = keyAt(keys, found.index);
  Py_CLEAR(entry[0]);
  return reinterpret_cast<int64_t>(std::exchange(entry[1], nullptr));
}

/// A Key that stands for a tuple of these.
struct Items {
  std::span<PyObject* const> objects;

  friend bool isSame(Items /*key*/, PyObject* /*other*/) { return false; }
  friend Py_hash_t hashOf(Items key) { return hashOfItems(key.objects, 0); }
  friend int64_t matches(Items key, PyObject* other) {
    return PyTuple_CheckExact(other) ? itemsAreEqual(key.objects, itemsOf(other), 0) : kCannot;
  }
};

/// A Key that stands for the weak references to an object.
struct Referent {
  PyObject* object;

  friend int64_t matches(Referent key, PyObject* reference) {
    return PyWeakref_CheckRef(reference) && as<PyWeakReference>(reference)->wr_object == key.object
               ? 1
               : kCannot;
  }
};

/// The entry that holds the item, or the empty one where the search ended; null if it cannot tell.
template <typename Key>
[[gnu::always_inline]] inline setentry* probe(const PySetObject* set, Key item, Py_hash_t hash) {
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

template <typename Key>
int64_t isInSet(PyObject* set, Key item) {
  const setentry* entry = probe(as<PySetObject>(set), item, hashOf(item));
  return entry == nullptr ? kCannot : static_cast<int64_t>(entry->key != nullptr);
}

bool succeeds(int status) {
  if (status != 0) {
    PyErr_Clear();
  }
  return status == 0;
}

}  // namespace

int64_t positionOfName(PyObject* dict, PyObject* name) {
  PyDictKeysObject* keys = as<PyDictObject>(dict)->ma_keys;
  return keys->dk_kind == DICT_KEYS_UNICODE ? probe(keys, name, hashOf(name)).index : -1;
}

PyObject** findName(PyObject* dict, PyObject* name) {
  const int64_t index = positionOfName(dict, name);
  return index >= 0 ? keyAt(as<PyDictObject>(dict)->ma_keys, index) + 1 : nullptr;
}

int64_t dictGet(PyObject* dict, PyObject* key) { return find(dict, key); }
int64_t dictGetInt(PyObject* dict, int64_t key) { return find(dict, key); }

int64_t dictGetTuple(PyObject* dict, std::span<PyObject* const> items) {
  return find(dict, Items{items});
}

template <bool MayReplace>
static int64_t store(PyObject* dict, PyObject* key, PyObject* value) {
  auto* table = as<PyDictObject>(dict);
  const Py_hash_t hash = hashOf(key);
  const Probe found = probe(table->ma_keys, key, hash);
  if (table->ma_values != nullptr || isWatched(dict) || found.index == DKIX_ERROR ||
      (!MayReplace && found.index >= 0)) {
    return kCannot;
  }
  const int64_t old = setInPlace(table, found, key, hash, value);
  // CPython makes the same comparisons again.
  return old == kCannot && succeeds(_PyDict_SetItem_KnownHash(dict, key, value, hash)) ? 0 : old;
}

int64_t dictSet(PyObject* dict, PyObject* key, PyObject* value) {
  return store<true>(dict, key, value);
}

bool dictAdd(PyObject* dict, PyObject* key, PyObject* value) {
  return store<false>(dict, key, value) == 0;
}

int64_t dictRemove(PyObject* dict, PyObject* key) {
  auto* table = as<PyDictObject>(dict);
  PyDictKeysObject* keys = table->ma_keys;
  const Probe found = probe(keys, key, hashOf(key));
  return table->ma_values != nullptr || isWatched(dict) || found.index < 0 ||
                 (!DK_IS_UNICODE(keys) && wouldDefer(*keyAt(keys, found.index)))
             ? kCannot
             : removeEntry(table, found);
}

int64_t changeName(PyObject* dict, PyObject* name, PyObject* value) {
  auto* table = as<PyDictObject>(dict);
  PyDictKeysObject* keys = table->ma_keys;
  const Py_hash_t hash = cachedHashOf(name);
  if (keys->dk_kind != DICT_KEYS_UNICODE || hash == kNoHash) {
    return kCannot;
  }
  const Probe found = probe(keys, DK_UNICODE_ENTRIES(keys), name, hash);
  if (value != nullptr) {
    return setInPlace(table, found, name, hash, value);
  }
  return found.index >= 0 ? removeEntry(table, found) : kCannot;
}

PyObject* newSmallDict(const Ref* pairs, int64_t count) {
  constexpr int kSize = 1 << kLogSmallestKeys;
  const auto isName = [&](int64_t n) {
    PyObject* key = objectOf(pairs[2 * n]);
    return PyUnicode_CheckExact(key) && cachedHashOf(key) != kNoHash;
  };
  if (count == 0 || count > kMostSmallNames || spares().dicts.size <= 0 ||
      spares().dictkeys.size <= 0 ||
      !std::ranges::all_of(std::views::iota(int64_t{0}, count), isName)) {
    return nullptr;
  }
  auto* keys = as<PyDictKeysObject>(takeSpare(spares().dictkeys));
  keys->dk_usable = kMostSmallNames;
  keys->dk_nentries = 0;
  std::memset(keys->dk_indices, DKIX_EMPTY, kSize);
  std::memset(keys->dk_indices + kSize, 0, kMostSmallNames * sizeof(PyDictUnicodeEntry));
  auto* table = as<PyDictObject>(takeSpare(spares().dicts));
  *table = {.ob_base = table->ob_base, .ma_keys = keys};
  track(as(table));
  for (const Ref* pair = pairs; pair != pairs + (2 * count); pair += 2) {
    PyObject* key = objectOf(pair[0]);
    const auto [index, slot] = probe(keys, DK_UNICODE_ENTRIES(keys), key, cachedHashOf(key));
    if (index >= 0) {
      Py_SETREF(keyAt(keys, index)[1], Py_NewRef(objectOf(pair[1])));
    } else {
      addEntry(table, slot, Py_NewRef(key), 0, Py_NewRef(objectOf(pair[1])));
    }
  }
  return as(table);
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

int64_t setNext(SetIterator* iterator) {
  const PySetObject* set = iterator->set;
  if (set == nullptr || set->used != iterator->used) {
    return kCannot;
  }
  for (Py_ssize_t index = iterator->position; index <= set->mask; ++index) {
    // The entry of a removed item has the hash that no item has.
    if (const setentry& entry = set->table[index]; entry.key != nullptr && entry.hash != kNoHash) {
      iterator->position = index + 1;
      --iterator->left;
      return reinterpret_cast<int64_t>(entry.key);
    }
  }
  return 0;
}

int64_t setContains(PyObject* set, PyObject* item) { return isInSet(set, item); }
int64_t setContainsInt(PyObject* set, int64_t item) { return isInSet(set, item); }

bool refersWeakly(PyObject* set, PyObject* object) {
  const Py_hash_t hash = PyBaseObject_Type.tp_hash(object);
  const setentry* entry = probe(as<PySetObject>(set), Referent{object}, hash);
  return entry != nullptr && entry->key != nullptr;
}

bool setAdd(PyObject* set, PyObject* item) {
  auto* table = as<PySetObject>(set);
  const Py_hash_t hash = hashOf(item);
  setentry* entry = probe(table, item, hash);
  if (entry == nullptr || entry->key != nullptr) {
    return entry != nullptr;
  }
  // CPython reuses the entries of removed items, and grows a table that is three fifths full.
  if (table->fill != table->used || (table->fill + 1) * 5 >= table->mask * 3) {
    return succeeds(PySet_Add(set, item));
  }
  *entry = {Py_NewRef(item), hash};
  table->fill = ++table->used;
  return true;
}

}  // namespace tierup::python
