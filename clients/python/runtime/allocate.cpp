#include <algorithm>
#include <array>

#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/calls.h"
#include "clients/python/runtime/containers.h"
#include "clients/python/runtime/objects.h"
#include "clients/python/runtime/publish.h"
#include "clients/python/runtime/spares.h"

namespace tierup::python {
namespace {

/// Puts boxes in `to`. On failure, frees those that it made.
bool boxAll(const Value* items, int64_t count, PyObject** to) {
  for (int64_t n = 0; n < count; ++n) {
    to[n] = box(items[n]);
    if (to[n] == nullptr) {
      while (n-- > 0) {
        if (PyObject* made = std::exchange(to[n], nullptr); items[n].isUnboxed()) {
          Py_DECREF(made);
        }
      }
      return false;
    }
  }
  return true;
}

PyObject* fill(PyObject* sequence, const Value* items, int64_t count) {
  if (withoutError(sequence) != nullptr && !boxAll(items, count, PySequence_Fast_ITEMS(sequence))) {
    Py_CLEAR(sequence);
  }
  return sequence;
}

void setCompact(PyObject* object, int64_t number) {
  _PyLongValue& value = as<PyLongObject>(object)->long_value;
  value.lv_tag = (1U << _PyLong_NON_SIZE_BITS) | (number < 0 ? SIGN_NEGATIVE : 0);
  value.ob_digit[0] = static_cast<digit>(std::abs(number));
}

/// Whether a function is `lambda cls, a, b: tuple.__new__(cls, (a, b))`, for this many items.
bool packsArguments(PyObject* callable, int64_t count) {
  if (callable == nullptr || !PyFunction_Check(callable)) {
    return false;
  }
  auto* closure = as<PyFunctionObject>(callable);
  const Function* function = Function::warm(closure, as<PyCodeObject>(closure->func_code), nullptr);
  if (function == nullptr || !function->accepts(closure) ||
      function->bytecode.packedItems() != count) {
    return false;
  }
  static PyObject* const kNewTuple = _PyType_Lookup(&PyTuple_Type, &_Py_ID(__new__));
  return dictGetName(function->globals, PyTuple_GET_ITEM(function->code->co_names, 0)) ==
         reinterpret_cast<int64_t>(kNewTuple);
}

}  // namespace

int64_t wideIntOf(PyObject* number) {
  const _PyLongValue& value = as<PyLongObject>(number)->long_value;
  const Py_ssize_t digits = _PyLong_DigitCount(as<PyLongObject>(number));
  const digit* parts = value.ob_digit;
  if (digits > 3 || (digits == 3 && (parts[2] >> (63 - (2 * PyLong_SHIFT))) != 0)) {
    return kNoInt;
  }
  int64_t magnitude = 0;
  for (Py_ssize_t n = digits; n-- > 0;) {
    magnitude = (magnitude << PyLong_SHIFT) | parts[n];
  }
  return _PyLong_IsNegative(as<PyLongObject>(number)) ? -magnitude : magnitude;
}

PyObject* newInt(int64_t number) {
  if (isSmallInt(number)) {
    return smallInt(number);
  }
  PyObject* object = isCompact(number) ? takeSpare(spares().ints) : nullptr;
  if (object == nullptr) {
    return withoutError(PyLong_FromLong(number));
  }
  setCompact(object, number);
  return object;
}

PyObject* newFloat(double number) {
  PyObject* object = takeSpare(spares().floats);
  if (object == nullptr) {
    return withoutError(PyFloat_FromDouble(number));
  }
  as<PyFloatObject>(object)->ob_fval = number;
  return object;
}

PyObject* rebox(PyObject* old, const Value& number) {
  if (old != nullptr && Py_REFCNT(old) == 1) {
    if (PyFloat_CheckExact(old) && number.leaf == Leaf::Float) {
      as<PyFloatObject>(old)->ob_fval = number.real();
      return old;
    }
    if (PyLong_CheckExact(old) && number.leaf == Leaf::Int && isCompact(number.bits) &&
        !isSmallInt(number.bits)) {
      setCompact(old, number.bits);
      return old;
    }
    if (!PyFloat_CheckExact(old) && !PyLong_CheckExact(old)) {
      return nullptr;
    }
  }
  PyObject* object = box(number);
  if (object != nullptr && old != nullptr) {
    releaseQuietly(old);
  }
  return object;
}

PyObject* newTuple(const Value* items, int64_t count) {
  PyObject* tuple =
      count > 0 && count <= PyTuple_MAXSAVESIZE ? takeSpare(spares().tuples[count - 1]) : nullptr;
  if (tuple == nullptr) {
    return fill(PyTuple_New(count), items, count);
  }
  _PyTuple_RESET_HASH_CACHE(tuple);
  if (!boxAll(items, count, _PyTuple_ITEMS(tuple))) {
    giveSpare(spares().tuples[count - 1], tuple, Py_tuple_MAXFREELIST);
    return nullptr;
  }
  track(tuple);
  return tuple;
}

PyObject* newTupleOrDie(const Value* items, int64_t count) {
  PyObject* tuple = newTuple(items, count);
  if (tuple == nullptr) {
    Py_FatalError("tierup: no memory for a function's results");
  }
  return tuple;
}

PyObject* newList(const Value* items, int64_t count) {
  if (auto* list = as<PyListObject>(count == 0 ? takeSpare(spares().lists) : nullptr)) {
    Py_SET_SIZE(list, 0);
    list->ob_item = nullptr;
    list->allocated = 0;
    track(as(list));
    return as(list);
  }
  return fill(PyList_New(count), items, count);
}

PyObject* newCell(int64_t payload, int64_t tag) {
  const Value content(payload, tag);
  PyObject* cell = withoutError(PyCell_New(nullptr));
  if (cell != nullptr && !content.isNull() &&
      !boxAll(&content, 1, &as<PyCellObject>(cell)->ob_ref)) {
    Py_CLEAR(cell);
  }
  return cell;
}

PyObject* newInstance(PyTypeObject* type) {
  const Shape& shape = shapeOf(type);
  PyObject* object = shape.isPlain ? takeSpareInstance(type, shape) : nullptr;
  return object != nullptr ? object : withoutError(PyType_GenericAlloc(type, 0));
}

PyObject* newRangeIterator(int64_t start, int64_t step, int64_t length) {
  PyObject* object = takeSpare(spares().range_iters);
  object = object != nullptr ? object : withoutError(_PyObject_New(&PyRangeIter_Type));
  if (auto* iterator = as<_PyRangeIterObject>(object)) {
    iterator->start = start;
    iterator->step = step;
    iterator->len = length;
  }
  return object;
}

PyObject* newIterator(PyObject* container) {
  const PyTypeObject* type = Py_TYPE(container);
  if (type == &PyList_Type || type == &PyTuple_Type) {
    if (auto* iterator = as<SequenceIterator>(takeSpare(sparesOfIterators(type == &PyList_Type)))) {
      iterator->index = 0;
      iterator->sequence = Py_NewRef(container);
      track(as(iterator));
      return as(iterator);
    }
  }
  const bool isQuiet = type == &PyList_Type || type == &PyTuple_Type || type == &PyUnicode_Type ||
                       type == &PyDict_Type || type == &PyDictItems_Type || type == &PySet_Type ||
                       type == &PyDictValues_Type || type == &PyDictKeys_Type ||
                       type == &PyBytes_Type || type == &PyByteArray_Type ||
                       type == &PyRange_Type ||
                       (type->tp_iter == PyObject_SelfIter && PyIter_Check(container) != 0);
  return isQuiet ? withoutError(type->tp_iter(container)) : nullptr;
}

PyObject* newDict() { return withoutError(PyDict_New()); }

PyObject* newMethod(PyObject* function, PyObject* self) {
  auto* method = as<PyMethodObject>(takeSpare(spares().pymethodobjects));
  if (method == nullptr) {
    return withoutError(PyMethod_New(function, self));
  }
  // The rest is as it was when the method was freed.
  method->im_func = Py_NewRef(function);
  method->im_self = Py_NewRef(self);
  track(as(method));
  return as(method);
}

PyObject* newNamedTuple(PyTypeObject* type, const Value* items, int64_t count) {
  PyObject* maker = shapeOf(type).tupleMaker;
  if (maker == nullptr || !packsArguments(as<MethodWrapper>(maker)->callable, count)) {
    return nullptr;
  }
  PyObject* tuple = withoutError(PyType_GenericAlloc(type, count));
  if (tuple != nullptr) {
    _PyTuple_RESET_HASH_CACHE(tuple);
    std::transform(items, items + count, _PyTuple_ITEMS(tuple), [](const Value& item) {
      return PyStackRef_AsPyObjectBorrow(referenceTo(item.retained()));
    });
  }
  return tuple;
}

PyObject* newFunction(PyObject* code, PyObject* globals, PyObject* cells) {
  PyObject* function = withoutError(PyFunction_New(code, globals));
  if (function != nullptr) {
    as<PyFunctionObject>(function)->func_closure = cells;
    _PyFunction_SetVersion(as<PyFunctionObject>(function), as<PyCodeObject>(code)->co_version);
    routeCallsIfCompiled(function);
  }
  return function;
}

}  // namespace tierup::python
