#include "clients/python/runtime/consumers.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "clients/python/runtime/callbacks.h"
#include "clients/python/runtime/generators.h"
#include "clients/python/runtime/numbers.h"

namespace tierup::python {
namespace {

class Source {
 public:
  Source(PyThreadState* thread, PyObject* iterator) : thread_(thread), iterator_(iterator) {}

  /// The next item that is not absorbed. Null at the end, or if it raises.
  PyObject* next(Arrival arrival = kCalledNatively, void* sink = nullptr) const {
    if (!PyGen_CheckExact(iterator_)) {
      PyObject* item = isOver_ ? nullptr : nextThroughCallback(thread_, iterator_, arrival, sink);
      isOver_ = item == nullptr;
      if (item == nullptr && hasRaised() && PyErr_ExceptionMatches(PyExc_StopIteration) != 0) {
        PyErr_Clear();
      }
      return item;
    }
    if (!isResumable(iterator_)) {
      return PyGen_Type.tp_iternext(iterator_);
    }
    auto* generator = as<PyGenObject>(iterator_);
    generator->gi_origin_or_finalizer = static_cast<PyObject*>(sink);
    noticeTools();
    // The sink is not its delegate's.
    const bool delegates = generator->gi_frame_state == FRAME_SUSPENDED_YIELD_FROM;
    PyObject* item = resume(thread_, generator, Py_None, delegates ? kCalledNatively : arrival);
    if (!isResumable(iterator_)) {
      Py_CLEAR(item);
    }
    return item;
  }

  /// Takes the result over, and gives it back unless something has raised.
  PyObject* unlessRaised(PyObject* result) const {
    if (hasRaised()) {
      Py_CLEAR(result);
    }
    return result;
  }
  [[nodiscard]] bool hasRaised() const { return thread_->current_exception != nullptr; }

 private:
  PyThreadState* thread_;
  PyObject* iterator_;
  /// Unlike a generator, a `map` might go on after its end.
  mutable bool isOver_ = false;
};

/// It has the capacity that CPython's would.
PyObject* listOf(const Source& source) {
  constexpr Py_ssize_t kFirstCapacity = 8;
  PyObject* list = PyList_New(kFirstCapacity);
  if (list == nullptr) {
    return nullptr;
  }
  Py_SET_SIZE(list, 0);
  while (PyObject* item = source.next(kForList, list)) {
    if (_PyList_AppendTakeRef(as<PyListObject>(list), item) != 0) {
      break;
    }
  }
  // Removing an item is the one way to have it shrunk.
  if (const Py_ssize_t size = Py_SIZE(list); size < 2 && !source.hasRaised()) {
    _PyList_AppendTakeRef(as<PyListObject>(list), Py_None);
    PyList_SetSlice(list, size, size + 1, nullptr);
  }
  return source.unlessRaised(list);
}

PyObject* setOf(const Source& source) {
  PyObject* set = PySet_New(nullptr);
  while (PyObject* item = set != nullptr ? source.next(kForSet, set) : nullptr) {
    if (_PySet_AddTakeRef(as<PySetObject>(set), item) != 0) {
      break;
    }
  }
  return source.unlessRaised(set);
}

/// Takes both over.
PyObject* add(PyObject* total, PyObject* item) {
  PyObject* sum = total != nullptr ? PyNumber_Add(total, item) : nullptr;
  Py_XDECREF(total);
  Py_DECREF(item);
  return sum;
}

// `sum` goes through these stages, and never back. Each gives the total at the end or at the first
// item that is not for it.

PyObject* sumInts(const Source& source) {
  Sum sum;
  while (PyObject* item = source.next(kForIntSum, &sum)) {
    int overflow = 1;
    const int64_t number = PyLong_CheckExact(item) || PyBool_Check(item)
                               ? PyLong_AsLongAndOverflow(item, &overflow)
                               : 0;
    int64_t next = 0;
    if (overflow != 0 || __builtin_add_overflow(sum.whole, number, &next)) {
      return add(PyLong_FromLong(sum.whole), item);
    }
    sum.whole = next;
    Py_DECREF(item);
  }
  return source.hasRaised() ? nullptr : PyLong_FromLong(sum.whole);
}

PyObject* sumFloats(const Source& source, PyObject* start) {
  Sum sum{.high = PyFloat_AS_DOUBLE(start)};
  Py_DECREF(start);
  const auto total = [&] {
    return PyFloat_FromDouble(sum.low != 0 && std::isfinite(sum.low) ? sum.high + sum.low
                                                                     : sum.high);
  };
  while (PyObject* item = source.next(kForFloatSum, &sum)) {
    if (!PyFloat_CheckExact(item) && !PyLong_Check(item)) {
      return add(total(), item);
    }
    const double x = PyFloat_CheckExact(item) ? PyFloat_AS_DOUBLE(item) : PyLong_AsDouble(item);
    Py_DECREF(item);
    if (source.hasRaised()) {
      break;
    }
    const double next = sum.high + x;
    sum.low += std::fabs(sum.high) >= std::fabs(x) ? (sum.high - next) + x : (x - next) + sum.high;
    sum.high = next;
  }
  return source.hasRaised() ? nullptr : total();
}

PyObject* sumOf(const Source& source, PyObject* builtin, PyObject* iterator) {
  PyObject* total = sumInts(source);
  if (total != nullptr && PyFloat_CheckExact(total)) {
    total = sumFloats(source, total);
  }
  if (total != nullptr && PyComplex_CheckExact(total)) {
    Py_SETREF(total, PyObject_CallFunctionObjArgs(builtin, iterator, total, nullptr));
    return total;
  }
  while (PyObject* item = total != nullptr ? source.next() : nullptr) {
    total = add(total, item);
  }
  return source.unlessRaised(total);
}

PyObject* truthOf(const Source& source, bool isAny) {
  while (PyObject* item = source.next(isAny ? kForAny : kForAll)) {
    const int truth = PyObject_IsTrue(item);
    Py_DECREF(item);
    if (truth < 0 || (truth != 0) == isAny) {
      return source.unlessRaised(PyBool_FromLong(truth));
    }
  }
  return source.unlessRaised(isAny ? Py_False : Py_True);
}

PyObject* extremumOf(const Source& source, bool isMin, PyObject* builtin) {
  PyObject* best = source.next();
  if (best == nullptr) {
    return source.hasRaised() ? nullptr : refuseEmpty(builtin);
  }
  while (PyObject* item = source.next(isMin ? kForMin : kForMax, best)) {
    const int isBetter = PyObject_RichCompareBool(item, best, isMin ? Py_LT : Py_GT);
    Py_DECREF(isBetter > 0 ? std::exchange(best, item) : item);
    if (isBetter < 0) {
      break;
    }
  }
  return source.unlessRaised(best);
}

PyObject* resultOf(Stack s, Consumer consumer) {
  const Source source(s.thread, s.peek(1));
  if (consumer == Consumer::Set) {
    return setOf(source);
  }
  if (consumer == Consumer::Any || consumer == Consumer::All) {
    return truthOf(source, consumer == Consumer::Any);
  }
  if (consumer >= Consumer::Sum) {
    return consumer == Consumer::Sum ? sumOf(source, s.peek(3), s.peek(1))
                                     : extremumOf(source, consumer == Consumer::Min, s.peek(3));
  }
  PyObject* list = listOf(source);
  if (list == nullptr || consumer == Consumer::List) {
    return list;
  }
  if (consumer == Consumer::Sorted) {
    PyList_Sort(list);
    return source.unlessRaised(list);
  }
  Py_SETREF(list, consumer == Consumer::Tuple ? _PyList_AsTupleAndClear(as<PyListObject>(list))
                                              : PyUnicode_Join(s.peek(2), list));
  return list;
}

}  // namespace

Outcome consume(Stack s, int64_t consumer) {
  return s.giveAndPoll(3, resultOf(s, static_cast<Consumer>(consumer)));
}

Arrival arrivalOfLoop(PyCodeObject* code, int unit) {
  const std::span<const _Py_CODEUNIT> units = originalUnitsOf(code);
  const std::span<const _Py_CODEUNIT> loop = units.subspan(std::min<size_t>(unit, units.size()));
  // The rest of the loop, up to a jump back to its start.
  const auto isLoop = [&](std::initializer_list<uint8_t> opcodes) {
    const size_t last = opcodes.size() + 1;
    return loop.size() > last && loop[last].op.arg == last + 2 &&
           std::ranges::equal(loop.subspan(2, opcodes.size()), opcodes, {},
                              [](_Py_CODEUNIT each) { return each.op.code; });
  };
  if (isLoop({LIST_APPEND, JUMP_BACKWARD})) {
    return loop[2].op.arg == 2 ? kForList : kCalledNatively;
  }
  for (const auto& [jump, arrival] : {std::pair<uint8_t, Arrival>(POP_JUMP_IF_TRUE, kForAny),
                                      std::pair<uint8_t, Arrival>(POP_JUMP_IF_FALSE, kForAll)}) {
    if (isLoop({TO_BOOL, CACHE, CACHE, CACHE, jump, CACHE, NOT_TAKEN, JUMP_BACKWARD})) {
      return arrival;
    }
  }
  return kCalledNatively;
}

}  // namespace tierup::python
