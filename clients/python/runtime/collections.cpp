// The executor's displays, unpacking, iteration and patterns.
#include <algorithm>
#include <vector>

#include "clients/python/runtime/containers.h"
#include "clients/python/runtime/generators.h"
#include "clients/python/runtime/step.h"

namespace tierup::python {
namespace {

/// Adds the operands to a dictionary, in pairs.
bool addPairs(Step& step, PyObject* dict) {
  for (int n = 0; n < step.i.consumed; n += 2) {
    const Value key = step.operands[n];
    const Value value = step.operands[n + 1];
    const int64_t old = dictSet(dict, key.bits, key.tag(), value.bits, value.tag());
    if (old != kCannot) {
      step.operands[n + 1] = Value::ofOrNull(reinterpret_cast<PyObject*>(old));
    } else if (!step.goOutside() || PyDict_SetItem(dict, step[n], step[n + 1]) < 0) {
      return false;
    }
  }
  return true;
}

bool addItems(Step& step, PyObject* set) {
  for (int n = 0; n < step.i.consumed; ++n) {
    if (!setAdd(set, step.operands[n].bits, step.operands[n].tag()) &&
        (!step.goOutside() || PySet_Add(set, step[n]) < 0)) {
      return false;
    }
  }
  return true;
}

bool giveFilled(Step& step, PyObject* container, bool (*fill)(Step&, PyObject*)) {
  if (container != nullptr && !fill(step, container)) {
    releaseQuietly(container);
    return false;
  }
  return step.give(container);
}

bool extendByIterating(Step& step, PyObject* list) {
  if (_PyList_Extend(as<PyListObject>(list), step[0]) != nullptr) {
    return step.give({});
  }
  PyTypeObject* type = Py_TYPE(step[0]);
  if (PyErr_ExceptionMatches(PyExc_TypeError) != 0 && type->tp_iter == nullptr &&
      PySequence_Check(step[0]) == 0) {
    PyErr_Clear();
    PyErr_Format(PyExc_TypeError, "Value after * must be an iterable, not %.200s", type->tp_name);
  }
  return false;
}

/// `**` in a display or a call.
bool merge(Step& step, PyObject* dict) {
  // Then no value is replaced, and only strings are compared.
  const bool isQuiet = PyDict_GET_SIZE(dict) == 0 && step.operands[0].type() == &PyDict_Type &&
                       DK_IS_UNICODE(as<PyDictObject>(step[0])->ma_keys);
  const bool isForCall = step.i.opcode == DICT_MERGE;
  const int callable = -step.i.arg - 3;
  if ((isForCall && !step.boxOperand(callable)) || (!isQuiet && !step.goOutside())) {
    return false;
  }
  if ((isForCall ? _PyDict_MergeEx(dict, step[0], 2) : PyDict_Update(dict, step[0])) == 0) {
    return step.give({});
  }
  if (isForCall) {
    _PyEval_FormatKwargsError(step.thread, step[callable], step[0]);
  } else if (PyErr_ExceptionMatches(PyExc_AttributeError) != 0) {
    PyErr_Format(PyExc_TypeError, "'%.200s' object is not a mapping", Py_TYPE(step[0])->tp_name);
  }
  return false;
}

}  // namespace

bool build(Step& step) {
  switch (step.i.opcode) {
    case BUILD_TUPLE:
    case BUILD_LIST: {
      PyObject* made =
          (step.i.opcode == BUILD_TUPLE ? newTuple : newList)(step.operands, step.i.arg);
      if (made != nullptr) {
        std::fill_n(step.operands, step.i.arg, Value());
      }
      return step.giveNew(made);
    }
    case BUILD_SET:
      return giveFilled(step, PySet_New(nullptr), addItems);
    case BUILD_MAP:
      return giveFilled(step, PyDict_New(), addPairs);
    case BUILD_STRING:
      return step.giveNew(joinStrings(step.operands, step.i.consumed));
    default:
      return step.boxOperands() &&
             step.give(PySlice_New(step[0], step[1], step.i.arg == 3 ? step[2] : nullptr));
  }
}

bool extend(Step& step) {
  PyObject* container = step[-step.i.arg];
  switch (step.i.opcode) {
    case LIST_APPEND:
      return step.boxOperands() && step.giveNothing(PyList_Append(container, step[0]));
    case SET_ADD:
      return addItems(step, container) && step.give({});
    case MAP_ADD:
      return addPairs(step, container) && step.give({});
    case LIST_EXTEND:
      return step[0] != nullptr && extendList(container, step[0])
                 ? step.give({})
                 : step.goOutside() && extendByIterating(step, container);
    case SET_UPDATE:
      return step.goOutside() && step.giveNothing(_PySet_Update(container, step[0]));
    default:
      return merge(step, container);
  }
}

bool unpack(Step& step) {
  const int count = step.i.produced;
  const bool hasStar = step.i.opcode == UNPACK_EX;
  const PyTypeObject* type = step.operands[0].type();
  if (!hasStar && (type == &PyTuple_Type || type == &PyList_Type) && Py_SIZE(step[0]) == count) {
    PyObject* sequence = step.take(0).object();
    for (int n = 0; n < count; ++n) {
      step.operands[count - 1 - n] = Value::of(Py_NewRef(PySequence_Fast_ITEMS(sequence)[n]));
    }
    releaseQuietly(sequence);
    return true;
  }
  std::vector<_PyStackRef> items(count);
  if (!step.goOutside() ||
      _PyEval_UnpackIterableStackRef(step.thread, step[0], hasStar ? step.i.arg & 0xff : count,
                                     hasStar ? step.i.arg >> 8 : -1, items.data() + count) == 0) {
    return false;
  }
  step.give({});
  std::ranges::transform(items, step.operands, [](_PyStackRef item) {
    return Value::of(PyStackRef_AsPyObjectSteal(item));
  });
  return true;
}

bool getIterator(Step& step) {
  const PyTypeObject* type = step.operands[0].type();
  if (type == &PyCoro_Type && step.i.opcode == GET_YIELD_FROM_ITER) {
    if ((step.function.code->co_flags & (CO_COROUTINE | CO_ITERABLE_COROUTINE)) != 0) {
      return true;
    }
    PyErr_SetString(PyExc_TypeError,
                    "cannot 'yield from' a coroutine object in a non-coroutine generator");
    return false;
  }
  PyObject* iterator = step[0] != nullptr ? newIterator(step[0]) : nullptr;
  return iterator != nullptr ? step.give(iterator)
                             : step.goOutside() && step.give(PyObject_GetIter(step[0]));
}

bool iterate(Step& step) {
  if (const std::optional<bool> isDone = resume(step)) {
    return *isDone;
  }
  if (!step.boxOperand(-1) || !step.goOutside()) {
    return false;
  }
  const PyTypeObject* type = Py_TYPE(step[-1]);
  if (type->tp_iternext == nullptr) {
    PyErr_Format(PyExc_TypeError, "'%.100s' object is not an iterator", type->tp_name);
    return false;
  }
  if (PyObject* item = type->tp_iternext(step[-1])) {
    return step.give(item);
  }
  if (step.thread->current_exception != nullptr) {
    if (PyErr_ExceptionMatches(PyExc_StopIteration) == 0) {
      return false;
    }
    PyErr_Clear();
  }
  step.hasJumped = true;
  return true;
}

TIERUP_INLINE_CALLS bool executeIteration(PyThreadState* thread, Frame* frame) {
  Step step(thread, frame);
  step.settle(iterate(step));
  return step.hasJumped;
}

bool match(Step& step) {
  const int opcode = step.i.opcode;
  if (opcode == MATCH_MAPPING || opcode == MATCH_SEQUENCE) {
    const unsigned long flag = opcode == MATCH_MAPPING ? Py_TPFLAGS_MAPPING : Py_TPFLAGS_SEQUENCE;
    return step.give({Value::ofBool((step.operands[-1].type()->tp_flags & flag) != 0)});
  }
  if (!step.goOutside()) {
    return false;
  }
  if (opcode == GET_LEN) {
    const Py_ssize_t length = PyObject_Length(step[-1]);
    return length >= 0 && step.give({Value::ofInt(length)});
  }
  if (opcode == MATCH_KEYS) {
    return step.give(_PyEval_MatchKeys(step.thread, step[-2], step[-1]));
  }
  PyObject* attributes = _PyEval_MatchClass(step.thread, step[0], step[1], step.i.arg, step[2]);
  const bool isMismatch = attributes == nullptr && step.thread->current_exception == nullptr;
  return step.give(isMismatch ? Py_None : attributes);
}

}  // namespace tierup::python
