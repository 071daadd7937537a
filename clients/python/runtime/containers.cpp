#include "clients/python/runtime/containers.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "clients/python/runtime/objects.h"

namespace tierup::python {
namespace {

/// Tuples in tuples, up to here.
constexpr int kDeepest = 4;
constexpr Py_hash_t kNoHash = -1;

bool comparesByIdentity(const PyTypeObject* type) {
  return type->tp_richcompare == PyBaseObject_Type.tp_richcompare || type == Py_TYPE(Py_None);
}

bool isNumber(const PyTypeObject* type) {
  return type == &PyLong_Type || type == &PyFloat_Type || type == &PyBool_Type;
}

bool isPlainKey(PyObject* key, int depth) {
  PyTypeObject* type = Py_TYPE(key);
  if (type == &PyTuple_Type) {
    return depth < kDeepest && std::all_of(
                                   _PyTuple_ITEMS(key), _PyTuple_ITEMS(key) + Py_SIZE(key),
                                   [&](PyObject* item) { return isPlainKey(item, depth + 1); });
  }
  return type == &PyUnicode_Type || isNumber(type) || key == Py_None ||
         type->tp_hash == PyBaseObject_Type.tp_hash;
}

/// kNoHash unless the key is plain.
Py_hash_t hashOf(const Value& key) {
  if (key.type() == &PyUnicode_Type) {
    const Py_hash_t hash = cachedHashOf(key.object());
    return hash != kNoHash ? hash : PyObject_Hash(key.object());
  }
  if (const int64_t number = intOf(key); number != kNoInt) {
    const int64_t hash = std::abs(number) < int64_t{PyHASH_MODULUS}
                             ? number
                             : number % static_cast<int64_t>(PyHASH_MODULUS);
    return hash == kNoHash ? -2 : hash;
  }
  if (key.isObject()) {
    return isPlainKey(key.object(), 0) ? PyObject_Hash(key.object()) : kNoHash;
  }
  // A NaN is hashed by its box.
  return key.leaf == Leaf::Float && !std::isnan(key.real()) ? _Py_HashDouble(nullptr, key.real())
                                                            : kNoHash;
}

bool stringsAreEqual(PyObject* left, PyObject* right) {
  const Py_ssize_t length = PyUnicode_GET_LENGTH(left);
  return length == PyUnicode_GET_LENGTH(right) && PyUnicode_KIND(left) == PyUnicode_KIND(right) &&
         std::memcmp(PyUnicode_DATA(left), PyUnicode_DATA(right), length * PyUnicode_KIND(left)) ==
             0;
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

/// As containers compare: an object equals itself.
int64_t matches(const Value& left, const Value& right, int depth = 0) {
  if (left.isObject() && right.is(left.object())) {
    return 1;
  }
  const PyTypeObject* type = left.type();
  const PyTypeObject* otherType = right.type();
  if (type == &PyUnicode_Type && otherType == type) {
    return stringsAreEqual(left.object(), right.object()) ? 1 : 0;
  }
  if (isNumber(type) && isNumber(otherType)) {
    return numbersAreEqual(left, right);
  }
  if (type == &PyTuple_Type && otherType == type && depth < kDeepest) {
    const Py_ssize_t common = std::min(Py_SIZE(left.object()), Py_SIZE(right.object()));
    for (Py_ssize_t n = 0; n < common; ++n) {
      const int64_t answer = matches(Value::of(PyTuple_GET_ITEM(left.object(), n)),
                                     Value::of(PyTuple_GET_ITEM(right.object(), n)), depth + 1);
      if (answer != 1) {
        return answer;
      }
    }
    return Py_SIZE(left.object()) == Py_SIZE(right.object()) ? 1 : 0;
  }
  const auto declinesOthers = [](const PyTypeObject* own) {
    return own == &PyUnicode_Type || own == &PyTuple_Type || isNumber(own) ||
           comparesByIdentity(own);
  };
  const bool areUnrelated = type != otherType || comparesByIdentity(type);
  return areUnrelated && declinesOthers(type) && declinesOthers(otherType) ? 0 : kCannot;
}

Py_ssize_t indexAt(const PyDictKeysObject* keys, size_t slot) {
  const void* indices = keys->dk_indices;
  switch (keys->dk_log2_index_bytes - keys->dk_log2_size) {
    case 0:
      return static_cast<const int8_t*>(indices)[slot];
    case 1:
      return static_cast<const int16_t*>(indices)[slot];
    case 2:
      return static_cast<const int32_t*>(indices)[slot];
    default:
      return static_cast<const int64_t*>(indices)[slot];
  }
}

/// The address of an entry's key, which its value follows.
PyObject** keyAt(PyDictKeysObject* keys, Py_ssize_t index) {
  return DK_IS_UNICODE(keys) ? &DK_UNICODE_ENTRIES(keys)[index].me_key
                             : &DK_ENTRIES(keys)[index].me_key;
}

constexpr int kPerturbShift = 5;

/// The entry's index; DKIX_EMPTY if there is none, or DKIX_ERROR if it cannot tell.
Py_ssize_t probe(PyDictKeysObject* keys, const Value& key, Py_hash_t hash) {
  const size_t mask = DK_SIZE(keys) - 1;
  auto perturb = static_cast<size_t>(hash);
  for (size_t slot = perturb & mask;; slot = ((slot * 5) + perturb + 1) & mask) {
    const Py_ssize_t index = indexAt(keys, slot);
    if (index == DKIX_EMPTY) {
      return index;
    }
    if (index >= 0) {
      PyObject* other = *keyAt(keys, index);
      if (key.is(other)) {
        return index;
      }
      const Py_hash_t otherHash =
          DK_IS_UNICODE(keys) ? cachedHashOf(other) : DK_ENTRIES(keys)[index].me_hash;
      if (const int64_t answer = otherHash == hash ? matches(key, Value::of(other)) : 0) {
        return answer == 1 ? index : DKIX_ERROR;
      }
    }
    perturb >>= kPerturbShift;
  }
}

int64_t setContains(const PySetObject* set, const Value& item, Py_hash_t hash) {
  constexpr size_t kLinearProbes = 9;
  const auto mask = static_cast<size_t>(set->mask);
  auto perturb = static_cast<size_t>(hash);
  for (size_t slot = perturb & mask;; slot = ((slot * 5) + 1 + perturb) & mask) {
    const size_t last = slot + kLinearProbes <= mask ? slot + kLinearProbes : slot;
    for (const setentry* entry = &set->table[slot]; entry <= &set->table[last]; ++entry) {
      if (entry->key == nullptr) {
        return 0;
      }
      if (const int64_t answer = entry->hash == hash ? matches(item, Value::of(entry->key)) : 0) {
        return answer;
      }
    }
    perturb >>= kPerturbShift;
  }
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
  return keys->dk_kind == DICT_KEYS_UNICODE ? probe(keys, key, hashOf(key)) : -1;
}

PyObject** findName(PyObject* dict, PyObject* name) {
  const int64_t index = positionOfName(dict, name);
  return index >= 0 ? keyAt(as<PyDictObject>(dict)->ma_keys, index) + 1 : nullptr;
}

[[gnu::flatten]] int64_t dictGetName(PyObject* dict, PyObject* name) {
  return dictGet(dict, reinterpret_cast<int64_t>(name), static_cast<int>(Leaf::Object));
}

int64_t dictGet(PyObject* dict, int64_t key, int64_t keyTag) {
  const auto* table = as<PyDictObject>(dict);
  const Py_hash_t hash = hashOf({key, keyTag});
  const Py_ssize_t index =
      hash != kNoHash ? probe(table->ma_keys, {key, keyTag}, hash) : DKIX_ERROR;
  if (index < 0) {
    return index == DKIX_EMPTY ? 0 : kCannot;
  }
  PyObject** values = table->ma_values != nullptr ? table->ma_values->values : nullptr;
  return reinterpret_cast<int64_t>(values != nullptr ? values[index]
                                                     : keyAt(table->ma_keys, index)[1]);
}

int64_t dictSet(PyObject* dict, int64_t key, int64_t keyTag, int64_t value, int64_t valueTag) {
  const auto* table = as<PyDictObject>(dict);
  const Py_hash_t hash = hashOf({key, keyTag});
  if (hash == kNoHash || table->ma_values != nullptr || isWatched(dict)) {
    return kCannot;
  }
  const Py_ssize_t index = probe(table->ma_keys, {key, keyTag}, hash);
  const Value stored(value, valueTag);
  PyObject* object = index != DKIX_ERROR ? box(stored) : nullptr;
  if (object == nullptr) {
    return kCannot;
  }
  if (index >= 0) {
    return reinterpret_cast<int64_t>(std::exchange(keyAt(table->ma_keys, index)[1], object));
  }
  // It makes the same comparisons again.
  const bool isAdded = withObject({key, keyTag}, [&](PyObject* name) {
    return _PyDict_SetItem_KnownHash(dict, name, object, hash);
  });
  if (isAdded || stored.isUnboxed()) {
    Py_DECREF(object);
  }
  return isAdded ? 0 : kCannot;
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
    const Py_hash_t hash = hashOf(value);
    return hash != kNoHash ? setContains(as<PySetObject>(container), value, hash) : kCannot;
  }
  if (PyUnicode_CheckExact(container) && value.type() == &PyUnicode_Type) {
    return PyUnicode_Contains(container, value.object());
  }
  if (!PyList_CheckExact(container) && !PyTuple_CheckExact(container)) {
    return kCannot;
  }
  PyObject** items = PySequence_Fast_ITEMS(container);
  for (Py_ssize_t n = 0; n < Py_SIZE(container); ++n) {
    if (const int64_t answer = matches(value, Value::of(items[n]))) {
      return answer;
    }
  }
  return 0;
}

int64_t plainEquals(int64_t left, int64_t leftTag, int64_t right, int64_t rightTag) {
  const Value first(left, leftTag);
  const PyTypeObject* type = first.type();
  // Other objects need not equal themselves.
  const bool isReflexive = type == &PyUnicode_Type || type == &PyTuple_Type ||
                           type == &PyLong_Type || type == &PyBool_Type || comparesByIdentity(type);
  return isReflexive ? matches(first, {right, rightTag}) : kCannot;
}

bool setAdd(PyObject* set, int64_t item, int64_t itemTag) {
  const int64_t answer = contains(set, item, itemTag);
  return answer == 1 || (answer == 0 && withObject({item, itemTag}, [&](PyObject* object) {
                           return PySet_Add(set, object);
                         }));
}

bool growList(PyObject* list) {
  if (_PyList_AppendTakeRefListResize(as<PyListObject>(list), Py_None) != 0) {
    PyErr_Clear();
    return false;
  }
  Py_SET_SIZE(list, Py_SIZE(list) - 1);
  return true;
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
  return withoutError(PyList_CheckExact(sequence) ? PyList_GetSlice(sequence, first, end)
                                                  : PyTuple_GetSlice(sequence, first, end));
}

PyObject* concatenate(PyObject* left, PyObject* right) {
  return withoutError(Py_TYPE(left)->tp_as_sequence->sq_concat(left, right));
}

PyObject* repeat(PyObject* sequence, int64_t times) {
  return withoutError(Py_TYPE(sequence)->tp_as_sequence->sq_repeat(sequence, times));
}

PyObject* joinStrings(Value* parts, int64_t count) {
  auto* strings = as<PyObject*>(parts + count);
  std::transform(parts, parts + count, strings, [](const Value& part) { return part.object(); });
  return withoutError(_PyUnicode_JoinArray(&_Py_STR(empty), strings, count));
}

PyObject* characterAt(PyObject* string, int64_t index) {
  return withoutError(PyUnicode_FromOrdinal(static_cast<int>(PyUnicode_READ_CHAR(string, index))));
}

}  // namespace tierup::python
