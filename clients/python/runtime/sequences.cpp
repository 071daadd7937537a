#include "clients/python/runtime/sequences.h"

#include <algorithm>
#include <span>

#include "clients/python/runtime/allocate.h"
#include "clients/python/runtime/spares.h"

namespace tierup::python {
namespace {

using Items = std::span<PyObject* const>;

static_assert(offsetof(PyASCIIObject, length) == offsetof(PyVarObject, ob_size));

Items itemsOfSequence(PyObject* sequence) {
  return {PySequence_Fast_ITEMS(sequence), static_cast<size_t>(Py_SIZE(sequence))};
}

/// A bound of a slice that goes up.
Py_ssize_t clamped(int64_t bound, Py_ssize_t ifNone, Py_ssize_t size) {
  if (bound >= 0) {
    return std::min(bound, size);
  }
  return bound == kNoInt ? ifNone : std::max<Py_ssize_t>(bound + size, 0);
}

[[gnu::always_inline]] inline PyObject* listOf(Items head, Items tail = {}) {
  PyObject* list = newList(std::ssize(head) + std::ssize(tail));
  if (list != nullptr) {
    const auto share = [](PyObject* item) { return Py_NewRef(item); };
    std::ranges::transform(
        tail, std::ranges::transform(head, as<PyListObject>(list)->ob_item, share).out, share);
  }
  return list;
}

[[gnu::always_inline]] inline PyObject* asciiOf(std::string_view head, std::string_view tail = {}) {
  PyObject* string = allocateAscii(head.size() + tail.size());
  if (string != nullptr) {
    std::ranges::copy(tail, std::ranges::copy(head, charactersOf(string)).out);
  }
  return string;
}

}  // namespace

int64_t stringContains(PyObject* text, PyObject* part) {
  constexpr Py_ssize_t kLongestScan = 16;
  const Py_ssize_t length = PyUnicode_GET_LENGTH(text);
  if (PyUnicode_GET_LENGTH(part) != 1 || length > kLongestScan ||
      !PyUnicode_IS_COMPACT_ASCII(text) || !PyUnicode_IS_COMPACT_ASCII(part)) {
    return PyUnicode_Contains(text, part);
  }
  const char* characters = charactersOf(text);
  const char wanted = *charactersOf(part);
  return std::count(characters, characters + length, wanted) != 0 ? 1 : 0;
}

int64_t sequenceContains(PyObject* sequence, PyObject* item) {
  for (PyObject* each : itemsOfSequence(sequence)) {
    if (const int64_t answer = matches(each, item)) {
      return answer;
    }
  }
  return 0;
}

int64_t sequenceContainsInt(PyObject* sequence, int64_t item) {
  for (PyObject* each : itemsOfSequence(sequence)) {
    if (const int64_t answer = matches(item, each)) {
      return answer;
    }
  }
  return 0;
}

bool growList(PyObject* object) {
  auto* list = as<PyListObject>(object);
  const size_t size = Py_SIZE(list);
  // CPython's own growth.
  if (const size_t capacity = (size + 7 + ((size + 1) >> 3U)) & ~size_t{3};
      capacity < spareItems.size()) {
    PyObject** items = allocateItems(capacity);
    if (items != nullptr) {
      std::copy_n(list->ob_item, size, items);
      freeItems(std::exchange(list->ob_item, items), std::exchange(list->allocated, capacity));
    }
    return items != nullptr;
  }
  if (_PyList_AppendTakeRefListResize(list, Py_None) != 0) {
    PyErr_Clear();
    return false;
  }
  Py_SET_SIZE(list, Py_SIZE(list) - 1);
  return true;
}

bool insertAt(PyObject* object, int64_t index, PyObject* item) {
  auto* list = as<PyListObject>(object);
  const Py_ssize_t size = Py_SIZE(list);
  // CPython would shrink one that is less than half full.
  if (size + 1 < list->allocated / 2) {
    const bool isDone = PyList_Insert(object, index, item) == 0;
    return withoutError(isDone ? item : nullptr) != nullptr;
  }
  // One that is being sorted has a negative capacity.
  if (size >= list->allocated && !growList(object)) {
    return false;
  }
  PyObject** place = list->ob_item + clamped(index, 0, size);
  std::copy_backward(place, list->ob_item + size, list->ob_item + size + 1);
  *place = Py_NewRef(item);
  Py_SET_SIZE(list, size + 1);
  return true;
}

PyObject* popAt(PyObject* object, int64_t index) {
  auto* list = as<PyListObject>(object);
  const Py_ssize_t size = Py_SIZE(list);
  index += index < 0 ? size : 0;
  if (index < 0 || index >= size) {
    return nullptr;
  }
  PyObject* item = list->ob_item[index];
  if (size == 1) {
    freeItems(std::exchange(list->ob_item, nullptr), std::exchange(list->allocated, 0));
  } else if (size - 1 >= list->allocated / 2) {
    std::copy(list->ob_item + index + 1, list->ob_item + size, list->ob_item + index);
  } else if (Py_INCREF(item); PyList_SetSlice(object, index, index + 1, nullptr) != 0) {
    Py_DECREF(item);
    return withoutError<PyObject>(nullptr);
  }
  Py_SET_SIZE(list, size - 1);
  return item;
}

PyObject* sliceOf(PyObject* sequence, int64_t start, int64_t stop) {
  // A string has its length where the others have their size.
  const Py_ssize_t size = as<PyVarObject>(sequence)->ob_size;
  const Py_ssize_t first = clamped(start, 0, size);
  const Py_ssize_t length = std::max<Py_ssize_t>(clamped(stop, size, size) - first, 0);
  if (PyList_CheckExact(sequence)) {
    return listOf(itemsOfSequence(sequence).subspan(first, length));
  }
  if (length == size) {
    return Py_NewRef(sequence);
  }
  if (PyUnicode_CheckExact(sequence)) {
    return length > 1 && PyUnicode_IS_COMPACT_ASCII(sequence)
               ? asciiOf({charactersOf(sequence) + first, static_cast<size_t>(length)})
               : withoutError(PyUnicode_Substring(sequence, first, first + length));
  }
  return withoutError(PyBytes_CheckExact(sequence)
                          ? PyBytes_FromStringAndSize(PyBytes_AS_STRING(sequence) + first, length)
                          : PyTuple_GetSlice(sequence, first, first + length));
}

PyObject* steppedSliceOf(PyObject* list, int64_t start, int64_t stop, int64_t step) {
  if (step == 0) {
    return nullptr;
  }
  const Py_ssize_t size = Py_SIZE(list);
  // Going down, the bounds lie from -1 to the last item.
  const auto bound = [&](int64_t given, Py_ssize_t upward, Py_ssize_t downward) {
    if (step > 0 || given == kNoInt) {
      return step > 0 ? clamped(given, upward, size) : downward;
    }
    return given < 0 ? std::max<Py_ssize_t>(given + size, -1) : std::min(given, size - 1);
  };
  const Py_ssize_t first = bound(start, 0, size - 1);
  const Py_ssize_t distance = (bound(stop, size, -1) - first) * (step > 0 ? 1 : -1);
  Py_ssize_t length = std::max<Py_ssize_t>(distance, 0);
  if (length != 0 && std::abs(step) != 1) {
    length = ((length - 1) / std::abs(step)) + 1;
  }
  PyObject* slice = newList(length);
  PyObject* const* items = as<PyListObject>(list)->ob_item;
  PyObject** copies = slice != nullptr ? as<PyListObject>(slice)->ob_item : nullptr;
  for (Py_ssize_t n = 0; copies != nullptr && n < length; ++n) {
    copies[n] = Py_NewRef(items[first + (n * step)]);
  }
  return slice;
}

PyObject* concatenate(PyObject* left, PyObject* right) {
  if (PyList_CheckExact(left)) {
    return listOf(itemsOfSequence(left), itemsOfSequence(right));
  }
  const std::string_view head = textOf(left);
  const std::string_view tail = textOf(right);
  return !head.empty() && !tail.empty()
             ? asciiOf(head, tail)
             : withoutError(Py_TYPE(left)->tp_as_sequence->sq_concat(left, right));
}

PyObject* repeat(PyObject* sequence, int64_t times) {
  return withoutError(Py_TYPE(sequence)->tp_as_sequence->sq_repeat(sequence, times));
}

PyObject* characterAt(PyObject* string, int64_t index) {
  return withoutError(PyUnicode_FromOrdinal(static_cast<int>(PyUnicode_READ_CHAR(string, index))));
}

}  // namespace tierup::python
