#include "clients/python/runtime/consumers.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "clients/python/runtime/callbacks.h"
#include "clients/python/runtime/generators.h"
#include "clients/python/runtime/methods.h"
#include "clients/python/runtime/numbers.h"

namespace tierup::python {
namespace {

/// Whether a list that an iterator has filled gives back the room that it took in advance. That
/// changed within 3.14, so it is tried.
bool shrinksFilledLists = false;

PyTypeObject restType{.ob_base = PyVarObject_HEAD_INIT(nullptr, 0).tp_name = "tierup.Items",
                      .tp_basicsize = sizeof(PyObject),
                      .tp_flags = Py_TPFLAGS_DISALLOW_INSTANTIATION,
                      .tp_iter = PyObject_SelfIter};

/// Takes both over.
PyObject* add(PyObject* total, PyObject* item) {
  PyObject* sum = total != nullptr ? PyNumber_Add(total, item) : nullptr;
  Py_XDECREF(total);
  Py_DECREF(item);
  return sum;
}

}  // namespace

inline PyObject* Source::nextOfGenerator(Arrival arrival, void* sink) {
  if (!isResumable(iterator_)) {
    return PyGen_Type.tp_iternext(iterator_);
  }
  auto* generator = as<PyGenObject>(iterator_);
  generator->gi_origin_or_finalizer = static_cast<PyObject*>(sink);
  noticeTools();
  // The sink is not its delegate's.
  arrival = generator->gi_frame_state == FRAME_SUSPENDED_YIELD_FROM ? kCalledNatively : arrival;
  const Demand demand(iterator_, arrival);
  PyObject* item = resume(thread_, generator, Py_None, arrival);
  if (!isResumable(iterator_)) {
    Py_CLEAR(item);
  }
  return item;
}

PyObject* Source::next(Arrival arrival, void* sink) {
  if (isOver_) {
    return nullptr;
  }
  PyObject* item = PyGen_CheckExact(iterator_)
                       ? nextOfGenerator(arrival, sink)
                       : nextThroughCallback(thread_, iterator_, arrival, sink);
  isOver_ = item == nullptr;
  if (isOver_ && hasRaised() && PyErr_ExceptionMatches(PyExc_StopIteration) != 0) {
    PyErr_Clear();
  }
  return item;
}

PyObject* Source::unlessRaised(PyObject* result) const {
  if (hasRaised()) {
    Py_CLEAR(result);
  }
  return result;
}

// It has the capacity that CPython's would.
PyObject* Source::toList() {
  constexpr Py_ssize_t kFirstCapacity = 8;
  PyObject* list = PyList_New(kFirstCapacity);
  if (list == nullptr) {
    return nullptr;
  }
  Py_SET_SIZE(list, 0);
  while (PyObject* item = next(kForList, list)) {
    if (_PyList_AppendTakeRef(as<PyListObject>(list), item) != 0) {
      break;
    }
  }
  // Removing an item is the one way to have it shrunk.
  if (const Py_ssize_t size = Py_SIZE(list); shrinksFilledLists && size < 2 && !hasRaised()) {
    _PyList_AppendTakeRef(as<PyListObject>(list), Py_None);
    PyList_SetSlice(list, size, size + 1, nullptr);
  }
  return unlessRaised(list);
}

PyObject* Source::fill(PyObject* set) {
  while (PyObject* item = set != nullptr ? next(kForSet, set) : nullptr) {
    // The first shows the item the counts that CPython would, but refuses a shared frozen set.
    const int status = PySet_CheckExact(set) || Py_REFCNT(set) == 1
                           ? PySet_Add(set, item)
                           : _PySet_AddTakeRef(as<PySetObject>(set), Py_NewRef(item));
    Py_DECREF(item);
    if (status != 0) {
      break;
    }
  }
  return unlessRaised(set);
}

PyObject* Source::toDict() {
  PyObject* dict = PyDict_New();
  if (dict != nullptr) {
    PyDict_MergeFromSeq2(dict, restFor(dict), 1);
    Py_XDECREF(waiting_);
  }
  return unlessRaised(dict);
}

// CPython's complaint about an item has its number. So before one that may be no pair, it stores an
// absorbed entry again for each that it has missed.
PyObject* Source::nextForDict() {
  if (waiting_ == nullptr) {
    const Py_ssize_t before = PyDict_GET_SIZE(extended_);
    PyObject* item = next(kForDict, extended_);
    if (const Py_ssize_t absorbed = PyDict_GET_SIZE(extended_) - before; absorbed > 0) {
      uncounted_ += absorbed;
      absorbedAt_ = before;
    }
    if (item == nullptr || (PyTuple_CheckExact(item) && PyTuple_GET_SIZE(item) == 2)) {
      return item;
    }
    waiting_ = item;
  }
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  if (Py_ssize_t position = absorbedAt_;
      uncounted_ > 0 && PyDict_Next(extended_, &position, &key, &value) != 0) {
    --uncounted_;
    return PyTuple_Pack(2, key, value);
  }
  return std::exchange(waiting_, nullptr);
}

bool Source::prepare() {
  PyObject* nothing = PyObject_CallFunction(as(&PyFilter_Type), "O()", Py_None);
  PyObject* list = nothing != nullptr ? PySequence_List(nothing) : nullptr;
  Py_XDECREF(nothing);
  if (list == nullptr) {
    return false;
  }
  shrinksFilledLists = as<PyListObject>(list)->allocated == 0;
  Py_DECREF(list);
  restType.tp_iternext = [](PyObject* object) {
    auto* source = as<Source>(object);
    return PyDict_CheckExact(source->extended_) ? source->nextForDict()
                                                : source->next(kForList, source->extended_);
  };
  return prepareHiddenClass(restType);
}

PyObject* Source::restFor(PyObject* container) {
  head_.ob_refcnt = _Py_IMMORTAL_INITIAL_REFCNT;
  head_.ob_type = &restType;
  extended_ = container;
  return &head_;
}

// CPython leaves this stage at its first overflow. Ints add up the same in any grouping, so this
// goes on, with what has overflowed kept apart.
PyObject* Source::sumInts(int64_t start, bool& hasOverflowed) {
  Sum sum{.whole = start};
  PyObject* apart = smallInt(0);
  const auto takeTotal = [&] {
    const int64_t whole = std::exchange(sum.whole, 0);
    return !hasOverflowed ? PyLong_FromLong(whole)
           : whole != 0   ? add(PyLong_FromLong(whole), apart)
                          : apart;
  };
  while (PyObject* item = next(kForIntSum, &sum)) {
    if (!PyLong_CheckExact(item) && !PyBool_Check(item)) {
      return add(takeTotal(), item);
    }
    int overflow = 0;
    const int64_t number = PyLong_AsLongAndOverflow(item, &overflow);
    if (int64_t whole = 0; overflow == 0 && !__builtin_add_overflow(sum.whole, number, &whole)) {
      sum.whole = whole;
      Py_DECREF(item);
      continue;
    }
    apart = add(takeTotal(), item);
    hasOverflowed = true;
    if (apart == nullptr) {
      return nullptr;
    }
  }
  if (hasRaised()) {
    Py_DECREF(apart);
    return nullptr;
  }
  return takeTotal();
}

PyObject* Source::sumFloats(PyObject* start) {
  Sum sum{.high = PyFloat_AS_DOUBLE(start)};
  Py_DECREF(start);
  const auto total = [&] {
    return PyFloat_FromDouble(sum.low != 0 && std::isfinite(sum.low) ? sum.high + sum.low
                                                                     : sum.high);
  };
  while (PyObject* item = next(kForFloatSum, &sum)) {
    if (!PyFloat_CheckExact(item) && !PyLong_Check(item)) {
      return add(total(), item);
    }
    const double x = PyFloat_CheckExact(item) ? PyFloat_AS_DOUBLE(item) : PyLong_AsDouble(item);
    Py_DECREF(item);
    if (hasRaised()) {
      break;
    }
    const double high = sum.high + x;
    sum.low += std::fabs(sum.high) >= std::fabs(x) ? (sum.high - high) + x : (x - high) + sum.high;
    sum.high = high;
  }
  return hasRaised() ? nullptr : total();
}

PyObject* Source::sumObjects(PyObject* start) {
  PyObject* total = start;
  while (PyObject* item = total != nullptr ? next() : nullptr) {
    total = add(total, item);
  }
  return unlessRaised(total);
}

PyObject* Source::sum(PyObject* start) {
  bool hasOverflowed = false;
  PyObject* total =
      PyLong_CheckExact(start) ? sumInts(intOf(start), hasOverflowed) : Py_NewRef(start);
  if (total == nullptr || hasOverflowed) {
    return sumObjects(total);
  }
  total = PyFloat_CheckExact(total) ? sumFloats(total) : total;
  return total != nullptr && PyComplex_CheckExact(total) ? total : sumObjects(total);
}

PyObject* Source::truth(bool isAny) {
  while (PyObject* item = next(isAny ? kForAny : kForAll)) {
    const int truth = PyObject_IsTrue(item);
    Py_DECREF(item);
    if (truth < 0 || (truth != 0) == isAny) {
      return unlessRaised(PyBool_FromLong(truth));
    }
  }
  return unlessRaised(isAny ? Py_False : Py_True);
}

PyObject* Source::extremum(bool isMin) {
  PyObject* best = next();
  while (PyObject* item = next(isMin ? kForMin : kForMax, best)) {
    // CPython holds each once more, as its own key.
    const int isBetter =
        PyObject_RichCompareBool(Py_NewRef(item), Py_NewRef(best), isMin ? Py_LT : Py_GT);
    Py_DECREF(item);
    Py_DECREF(best);
    Py_DECREF(isBetter > 0 ? std::exchange(best, item) : item);
    if (isBetter < 0) {
      break;
    }
  }
  return unlessRaised(best);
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
    return loop[2].op.arg == 1 + kIteratorSlots ? kForList : kCalledNatively;
  }
  if (isLoop({SET_ADD, JUMP_BACKWARD})) {
    return loop[2].op.arg == 1 + kIteratorSlots ? kForSet : kCalledNatively;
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
