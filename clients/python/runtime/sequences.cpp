#include "clients/python/runtime/sequences.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <span>

namespace tierup::python {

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

int64_t sequenceContains(PyObject* sequence, PyObject* item) {
  for (PyObject* each : std::span(PySequence_Fast_ITEMS(sequence), Py_SIZE(sequence))) {
    if (const int64_t answer = matches(each, item)) {
      return answer;
    }
  }
  return 0;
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
  if (PyBytes_CheckExact(sequence)) {
    return end - first == Py_SIZE(sequence)
               ? Py_NewRef(sequence)
               : withoutError(PyBytes_FromStringAndSize(PyBytes_AS_STRING(sequence) + first,
                                                        std::max<Py_ssize_t>(end - first, 0)));
  }
  return withoutError(PyList_CheckExact(sequence) ? PyList_GetSlice(sequence, first, end)
                                                  : PyTuple_GetSlice(sequence, first, end));
}

PyObject* steppedSliceOf(PyObject* list, int64_t start, int64_t stop, int64_t step) {
  if (step == 0) {
    return nullptr;
  }
  const Py_ssize_t lowest = PY_SSIZE_T_MIN;
  const Py_ssize_t highest = PY_SSIZE_T_MAX;
  const auto [wholeStart, wholeStop] =
      step > 0 ? std::pair(lowest, highest) : std::pair(highest, lowest);
  Py_ssize_t first = start == kNoInt ? wholeStart : start;
  Py_ssize_t end = stop == kNoInt ? wholeStop : stop;
  const Py_ssize_t length = PySlice_AdjustIndices(Py_SIZE(list), &first, &end, step);
  PyObject* slice = withoutError(PyList_New(length));
  for (Py_ssize_t n = 0; slice != nullptr && n < length; ++n) {
    PyList_SET_ITEM(slice, n, Py_NewRef(PyList_GET_ITEM(list, first + (n * step))));
  }
  return slice;
}

PyObject* concatenate(PyObject* left, PyObject* right) {
  return withoutError(Py_TYPE(left)->tp_as_sequence->sq_concat(left, right));
}

PyObject* repeat(PyObject* sequence, int64_t times) {
  return withoutError(Py_TYPE(sequence)->tp_as_sequence->sq_repeat(sequence, times));
}

PyObject* decimalTextOf(int64_t number) {
  std::array<char, std::numeric_limits<int64_t>::digits10 + 2> digits;  // NOLINT(*-member-init)
  const char* end = std::to_chars(digits.begin(), digits.end(), number).ptr;
  PyObject* text = withoutError(PyUnicode_New(end - digits.data(), '9'));
  if (text != nullptr) {
    std::copy(digits.cbegin(), end, PyUnicode_1BYTE_DATA(text));
  }
  return text;
}

PyObject* joinAscii(const Ref* strings, int64_t count) {
  Py_ssize_t length = 0;
  for (const Ref each : std::span(strings, count)) {
    if (!PyUnicode_CheckExact(objectOf(each)) || !PyUnicode_IS_COMPACT_ASCII(objectOf(each))) {
      return nullptr;
    }
    length += PyUnicode_GET_LENGTH(objectOf(each));
  }
  PyObject* text = count > 1 ? withoutError(PyUnicode_New(length, '~')) : nullptr;
  if (text != nullptr) {
    Py_UCS1* end = PyUnicode_1BYTE_DATA(text);
    for (const Ref each : std::span(strings, count)) {
      end = std::copy_n(as<Py_UCS1>(as<PyASCIIObject>(objectOf(each)) + 1),
                        PyUnicode_GET_LENGTH(objectOf(each)), end);
    }
  }
  return text;
}

PyObject* joinStrings(PyObject* a, PyObject* b, PyObject* c, PyObject* d, PyObject* e,
                      PyObject* f) {
  const std::array parts{a, b, c, d, e, f};
  const int64_t count = std::ranges::find(parts, nullptr) - parts.begin();
  // An object's address is a counted reference to it.
  PyObject* text = joinAscii(as<const Ref>(parts.data()), count);
  return text != nullptr ? text
                         : withoutError(_PyUnicode_JoinArray(&_Py_STR(empty), parts.data(), count));
}

PyObject* characterAt(PyObject* string, int64_t index) {
  return withoutError(PyUnicode_FromOrdinal(static_cast<int>(PyUnicode_READ_CHAR(string, index))));
}

}  // namespace tierup::python
