#include "clients/python/runtime/reserve.h"

#include <utility>

#include "clients/python/runtime/state.h"

namespace tierup::python {
namespace {

/// Small enough to come from the heap, where pymalloc turns when it can have no arena.
constexpr size_t kBallastBytes = size_t{64} << 10U;

struct ReservedNumber {
  PyLongObject head;
  std::array<digit, 2> moreDigits;
};

/// The reserve keeps one reference to each, so that none is ever freed. It is free to be used again
/// when that is the last.
std::array<ReservedNumber, 8192> numbers;
void* ballast = nullptr;

void stopNativeCode() {
  PyErr_Clear();
  state.isOutOfMemory = true;
  ++state.epoch;
  // That stops a loop that calls nothing. There are no pending calls, and CPython clears the bit.
  _Py_set_eval_breaker_bit(PyThreadState_Get(), _PY_CALLS_TO_DO_BIT);
}

}  // namespace

PyObject* takeReservedNumber(PyTypeObject* type) {
  stopNativeCode();
  for (ReservedNumber& each : numbers) {
    if (PyObject* object = as(&each); object->ob_refcnt <= 1) {
      object->ob_refcnt = 2;
      Py_SET_TYPE(object, type);
      return object;
    }
  }
  Py_FatalError("tierup: the program has kept too many numbers that were made with no memory left");
}

void keepBallast() { ballast = ballast != nullptr ? ballast : std::malloc(kBallastBytes); }

void dropBallast() {
  stopNativeCode();
  std::free(std::exchange(ballast, nullptr));
}

}  // namespace tierup::python
