// Operators, formatting and patterns.
#include "clients/python/runtime/generic.h"
#include "clients/python/runtime/numbers.h"
#include "clients/python/runtime/shapes.h"
#include "clients/python/runtime/wide_ints.h"

namespace tierup::python::generic {
namespace {

/// Of the two values on top, which it takes.
PyObject* takeSlice(Stack s) {
  PyObject* slice = PySlice_New(s.peek(2), s.peek(1), nullptr);
  s.drop(2);
  return slice;
}

/// Assigns a list to a slice of a list, which so many operands on top say. Nothing for other types.
std::optional<Outcome> storeInList(Stack s, int above, PyObject* start, PyObject* stop) {
  PyObject* list = s.peek(above + 1);
  PyObject* given = s.peek(above + 2);
  if (!PyList_CheckExact(list) || !PyList_CheckExact(given)) {
    return std::nullopt;
  }
  Py_ssize_t first = start == Py_None ? 0 : exactIntOf(start);
  Py_ssize_t end = stop == Py_None ? Py_SIZE(list) : exactIntOf(stop);
  if (first == kNoInt || end == kNoInt) {
    return std::nullopt;
  }
  s.drop(above);
  const bool isWithin = first >= 0 && first <= end && end <= Py_SIZE(list);
  const Py_ssize_t length =
      isWithin ? end - first : PySlice_AdjustIndices(Py_SIZE(list), &first, &end, 1);
  if (length == 0 || length != Py_SIZE(given) || Py_REFCNT(given) != 1 ||
      PyStackRef_RefcountOnObject(*s.at(2)) == 0 || given == list) {
    return s.done(2, PyList_SetSlice(list, first, end, given));
  }
  // A temporary of the same length takes the old items, and drops them as CPython would.
  PyObject** items = as<PyListObject>(given)->ob_item;
  std::swap_ranges(items, items + length, as<PyListObject>(list)->ob_item + first);
  s.swapTopWith(2);
  return s.done(2, 0);
}

struct NumberSlots {
  uint16_t plain;
  uint16_t inPlace;
};

/// The offsets in PyNumberMethods, by the NB_ constants.
#define TIERUP_SLOT(name) \
  {offsetof(PyNumberMethods, nb_##name), offsetof(PyNumberMethods, nb_inplace_##name)}
constexpr std::array<NumberSlots, NB_INPLACE_ADD> kNumberSlots{
    {TIERUP_SLOT(add), TIERUP_SLOT(and), TIERUP_SLOT(floor_divide), TIERUP_SLOT(lshift),
     TIERUP_SLOT(matrix_multiply), TIERUP_SLOT(multiply), TIERUP_SLOT(remainder), TIERUP_SLOT(or),
     TIERUP_SLOT(power), TIERUP_SLOT(rshift), TIERUP_SLOT(subtract), TIERUP_SLOT(true_divide),
     TIERUP_SLOT(xor)}};
#undef TIERUP_SLOT

/// The slot that CPython's search would try first, if it is a C type's; else null.
binaryfunc firstSlotOf(const PyTypeObject* left, const PyTypeObject* right, int64_t arg) {
  const PyNumberMethods* methods = left->tp_as_number;
  const int64_t plain = arg % NB_INPLACE_ADD;
  if (methods == nullptr || !isImmutable(left) || plain == NB_POWER ||
      (right != left && right != &PyLong_Type && right != &PyFloat_Type)) {
    return nullptr;
  }
  const auto slotAt = [&](size_t offset) {
    return *as<const binaryfunc>(as<const char>(methods) + offset);
  };
  return arg != plain && slotAt(kNumberSlots[plain].inPlace) != nullptr
             ? nullptr
             : slotAt(kNumberSlots[plain].plain);
}

PyObject* operate(PyObject* left, PyObject* right, int64_t arg) {
  const PyTypeObject* type = Py_TYPE(left);
  if (arg == NB_SUBSCR) {
    const PyMappingMethods* mapping = type->tp_as_mapping;
    return mapping != nullptr && mapping->mp_subscript != nullptr
               ? mapping->mp_subscript(left, right)
               : PyObject_GetItem(left, right);
  }
  if (type == Py_TYPE(right) && type == &PyUnicode_Type && arg % NB_INPLACE_ADD == NB_ADD) {
    return PyUnicode_Concat(left, right);
  }
  if (type == Py_TYPE(right) && type == &PyLong_Type) {
    if (const std::optional<Wide> wide = operateOnWideInts(left, right, arg % NB_INPLACE_ADD)) {
      return newWideInt(*wide);
    }
  }
  if (const binaryfunc slot = firstSlotOf(type, Py_TYPE(right), arg)) {
    // One that declines has had no effect.
    if (PyObject* result = slot(left, right); result != Py_NotImplemented) {
      return result;
    }
  }
  return _PyEval_BinaryOps[arg](left, right);
}

}  // namespace

Outcome binaryOperation(Stack s, int64_t arg) {
  PyObject* result = operate(s.peek(2), s.peek(1), arg);
  if (kDropsLeftOperandFirst && result != nullptr && arg != NB_SUBSCR) {
    s.swapTopWith(2);
  }
  return s.give(2, result);
}

Outcome addToLocal(Stack s, int64_t arg, int64_t local) {
  Ref& slot = s.frame->localsplus[local];
  if (objectOf(slot) != s.peek(2) || !PyUnicode_CheckExact(s.peek(2)) ||
      !PyUnicode_CheckExact(s.peek(1))) {
    return binaryOperation(s, arg);
  }
  s.swapTopWith(2);
  s.drop(1);
  PyObject* text = PyStackRef_AsPyObjectSteal(std::exchange(slot, PyStackRef_NULL));
  PyObject* tail = s.take();
  PyUnicode_Append(&text, tail);
  Py_DECREF(tail);
  return s.give(0, text);
}

Outcome compare(Stack s, int64_t arg) {
  PyObject* result = PyObject_RichCompare(s.peek(2), s.peek(1), static_cast<int>(arg >> 5));
  if (result == nullptr || (arg & 16) == 0 || PyBool_Check(result)) {
    return s.give(2, result);
  }
  s.drop(2);
  const int truth = PyObject_IsTrue(result);
  Py_DECREF(result);
  return s.giveTruth(0, truth);
}

Outcome testMembership(Stack s, int64_t arg) {
  const int truth = PySequence_Contains(s.peek(1), s.peek(2));
  return s.giveTruth(2, truth < 0 ? truth : truth ^ static_cast<int>(arg));
}

Outcome negate(Stack s, int64_t) { return s.give(1, PyNumber_Negative(s.peek(1))); }
Outcome invert(Stack s, int64_t) { return s.give(1, PyNumber_Invert(s.peek(1))); }
Outcome testTruth(Stack s, int64_t) { return s.giveTruth(1, PyObject_IsTrue(s.peek(1))); }

Outcome loadSlice(Stack s, int64_t) {
  PyObject* container = s.peek(3);
  if (const std::optional<PyObject*> part = sliceInPlace(container, s.peek(2), s.peek(1))) {
    return s.give(3, *part);
  }
  PyObject* slice = kSlicingKeepsBounds ? PySlice_New(s.peek(2), s.peek(1), nullptr) : takeSlice(s);
  PyObject* result = slice != nullptr ? PyObject_GetItem(container, slice) : nullptr;
  Py_XDECREF(slice);
  return s.give(kSlicingKeepsBounds ? 3 : 1, result);
}

Outcome storeSlice(Stack s, int64_t) {
  if (const std::optional<Outcome> outcome = storeInList(s, 2, s.peek(2), s.peek(1))) {
    return *outcome;
  }
  PyObject* slice = takeSlice(s);
  const int status = slice != nullptr ? PyObject_SetItem(s.peek(1), slice, s.peek(2)) : -1;
  Py_XDECREF(slice);
  return s.done(2, status);
}

Outcome storeItem(Stack s, int64_t) {
  if (const auto* slice = as<PySliceObject>(s.peek(1));
      PySlice_Check(s.peek(1)) && slice->step == Py_None) {
    if (const std::optional<Outcome> outcome = storeInList(s, 1, slice->start, slice->stop)) {
      return *outcome;
    }
  }
  return s.done(3, PyObject_SetItem(s.peek(2), s.peek(1), s.peek(3)));
}

Outcome deleteItem(Stack s, int64_t) { return s.done(2, PyObject_DelItem(s.peek(2), s.peek(1))); }

Outcome applyUnaryIntrinsic(Stack s, int64_t arg) {
  return s.give(1, _PyIntrinsics_UnaryFunctions[arg].func(s.thread, s.peek(1)));
}

Outcome applyBinaryIntrinsic(Stack s, int64_t arg) {
  return s.give(2, _PyIntrinsics_BinaryFunctions[arg].func(s.thread, s.peek(2), s.peek(1)));
}

Outcome convert(Stack s, int64_t arg) { return s.give(1, _PyEval_ConversionFuncs[arg](s.peek(1))); }

Outcome formatSimply(Stack s, int64_t) {
  return PyUnicode_CheckExact(s.peek(1)) ? kGoOn : s.give(1, PyObject_Format(s.peek(1), nullptr));
}

Outcome formatWithSpecification(Stack s, int64_t) {
  return s.give(2, PyObject_Format(s.peek(2), s.peek(1)));
}

Outcome pushLength(Stack s, int64_t) {
  const Py_ssize_t length = PyObject_Length(s.peek(1));
  return s.give(0, length >= 0 ? PyLong_FromSsize_t(length) : nullptr);
}

Outcome matchClass(Stack s, int64_t arg) {
  PyObject* found = _PyEval_MatchClass(s.thread, s.peek(3), s.peek(2), arg, s.peek(1));
  return s.give(3, found != nullptr || s.thread->current_exception != nullptr ? found : Py_None);
}

Outcome matchKeys(Stack s, int64_t) {
  return s.give(0, _PyEval_MatchKeys(s.thread, s.peek(2), s.peek(1)));
}

}  // namespace tierup::python::generic
