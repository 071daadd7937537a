// The built-in functions that run a generator to its end, such as `sum` and `list`. They take a
// `map` or a `filter` in the same way, through callbacks.h.
//
// They resume it with an Arrival that names them, and with a sink. Its native code then does their
// step for the usual items itself, and goes on without suspending. Whatever it does not absorb, it
// yields as ever, and so does the interpreter.
#pragma once

#include "clients/python/runtime/stack.h"

namespace tierup::python {

/// The sink of `sum`. That of `min` and `max` is the best item so far, and any other is the
/// container. A plain generator has no other use for `gi_origin_or_finalizer`, which points to it.
struct Sum {
  int64_t whole = 0;
  /// A float, and what rounding has taken from it.
  double high = 0;
  double low = 0;
};

/// What the innermost consumer has resumed or called, and for what. The interpreter keeps no
/// Arrival, so the profile takes it from here.
class Demand {
 public:
  Demand(const PyObject* asked, Arrival arrival)
      : outer_(std::exchange(current_, {asked, arrival})) {}
  ~Demand() { current_ = outer_; }
  Demand(const Demand&) = delete;
  Demand& operator=(const Demand&) = delete;

  static Arrival on(const PyObject* generatorOrFunction) {
    return current_.asked == generatorOrFunction ? current_.arrival : kCalledNatively;
  }

 private:
  /// It is only compared, since another thread may have left it.
  struct Record {
    const PyObject* asked;
    Arrival arrival;
  };
  static inline Record current_;
  Record outer_;
};

/// A generator, a `map` or a `filter`.
class Source {
 public:
  /// Sets up the class of what `restFor` gives. False if that raises.
  static bool prepare();

  Source(PyThreadState* thread, PyObject* iterator)
      : thread_(thread), iterator_(Py_NewRef(iterator)) {}
  ~Source() { Py_DECREF(iterator_); }
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  PyObject* toList();
  /// Takes an empty set or frozen set over, and gives it back.
  PyObject* fill(PyObject* set);
  PyObject* toDict();
  /// An iterator that fills a list or a dictionary, with the items that are not added already. It
  /// lives as long as this does.
  PyObject* restFor(PyObject* container);
  PyObject* truth(bool isAny);
  /// The start is an int of 64 bits or a float. Where CPython would go on to compensate a sum of
  /// complex numbers, this stops.
  PyObject* sum(PyObject* start);
  /// Null, with nothing raised, if there is no item.
  PyObject* extremum(bool isMin);

  [[nodiscard]] bool isOver() const { return isOver_; }

 private:
  /// The next item that is not absorbed. Null at the end, or if it raises.
  PyObject* next(Arrival arrival = kCalledNatively, void* sink = nullptr);
  PyObject* nextForDict();
  PyObject* nextOfGenerator(Arrival arrival, void* sink);
  // `sum` goes through these stages, and never back. Each gives the total at the end or at the
  // first item that is not for it.
  PyObject* sumInts(int64_t start, bool& hasOverflowed);
  PyObject* sumFloats(PyObject* start);
  PyObject* sumObjects(PyObject* start);
  /// Takes the result over, and gives it back unless something has raised.
  PyObject* unlessRaised(PyObject* result) const;
  [[nodiscard]] bool hasRaised() const { return thread_->current_exception != nullptr; }

  /// It comes first, so that the Source is the object that `restFor` gives.
  PyObject head_{};
  PyThreadState* thread_;
  PyObject* iterator_;
  PyObject* extended_ = nullptr;
  /// For `toDict`: the absorbed pairs that CPython has yet to count, the position of one of them,
  /// and an item that waits until it has.
  Py_ssize_t uncounted_ = 0;
  Py_ssize_t absorbedAt_ = 0;
  PyObject* waiting_ = nullptr;
  /// Unlike a generator, a `map` might go on after its end.
  bool isOver_ = false;
};

/// For the FOR_ITER at this code unit, if it is the compiler's own loop for `any`, `all` or
/// `tuple`. Else kCalledNatively.
Arrival arrivalOfLoop(PyCodeObject* code, int unit);

}  // namespace tierup::python
