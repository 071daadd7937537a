// All that differs between the versions of CPython. The rest of the client asks here, and never
// for a version's number. version_3_14.cpp and version_3_15.cpp each define the functions.
#pragma once

#include <optional>

#include "clients/python/vm/cpython.h"

#define TIERUP_PYTHON_VERSION "3." Py_STRINGIFY(PY_MINOR_VERSION)

#if PY_MINOR_VERSION >= 15
/// An argument of GET_ITER, which `baseOpcodeOf` gives an opcode again.
#define GET_YIELD_FROM_ITER 300
#endif

namespace tierup::python {

// Instructions

/// The stack slots of a loop's iterator, or of a `yield from`'s delegate. A second one has null, or
/// the position in a sequence that stands for its own iterator.
inline constexpr int kIteratorSlots = PY_MINOR_VERSION >= 15 ? 2 : 1;
inline constexpr bool kHasIndexSlot = kIteratorSlots == 2;
/// LOAD_CONST takes no reference.
inline constexpr bool kBorrowsConstants = PY_MINOR_VERSION >= 15;
/// Of an operator that neither indexes nor raises. Any other instruction starts with its last.
inline constexpr bool kDropsLeftOperandFirst = PY_MINOR_VERSION < 15;
/// BINARY_SLICE has its bounds on the stack until it has its result.
inline constexpr bool kSlicingKeepsBounds = PY_MINOR_VERSION >= 15;
/// STORE_SUBSCR drops the item that a list had after its operands, and not before them.
inline constexpr bool kDropsOldItemLast = PY_MINOR_VERSION < 15;
/// Where IMPORT_NAME's argument has the index of the name.
inline constexpr int kImportedNameShift = PY_MINOR_VERSION >= 15 ? 2 : 0;

int baseOpcodeOf(int opcode, int arg);

/// Whether GET_ITER leaves an instance as it is, with the index 0.
bool isWalkedByIndex(const PyTypeObject* type);
/// The owned item at the index, which moves on. Null at the end, or if it raises.
PyObject* nextByIndex(PyObject* sequence, Ref& index);
/// For the slots of such a sequence and its index.
inline Py_ssize_t itemsLeftIn(const Ref* slots) {
  return PyObject_Size(objectOf(slots[0])) - PyStackRef_UntagInt(slots[1]);
}
/// SEND, to anything but a generator or a coroutine that can be resumed.
PySendResult sendToIterator(PyThreadState* thread, PyFrame* frame, PyObject* iterator,
                            PyObject* sent, PyObject** result);

/// BINARY_SLICE with no slice object. Nothing if the version, or the container, needs one.
std::optional<PyObject*> sliceInPlace(PyObject* container, PyObject* start, PyObject* stop);
/// DICT_MERGE, for a call of `callable`. Negative if it raises.
int mergeUniquely(PyThreadState* thread, PyObject* callable, PyObject* dict, PyObject* more);
/// Whether SET_FUNCTION_ATTRIBUTE names an `__annotate__` after its function.
bool renamesAnnotators();
/// Whether signals, threads and the collector wait after the call that the frame is at.
bool defersPoll(PyFrame* frame);

// Imports

/// Null if there are no lazy imports. A read of a module's variable must not give such an object.
PyTypeObject* lazyImportType();
/// The bits of the watchers that every module's dictionary has, and that ignore any other value.
inline constexpr int kLazyImportWatchers = PY_MINOR_VERSION >= 15 ? 1 << 2 : 0;

inline bool isLazyImport(PyObject* object) {
  return lazyImportType() != nullptr && Py_IS_TYPE(object, lazyImportType());
}

/// Takes over what `names` has under `name`, and gives what reading it gives. Null stays null.
PyObject* resolveIfLazy(PyThreadState* thread, PyObject* value, PyObject* name, PyObject* names);
/// Whether an IMPORT_NAME with this argument imports at once, whatever the program has set.
bool isEagerImport(int arg);
PyObject* performImport(PyThreadState* thread, PyFrame* frame, int arg, PyObject* level,
                        PyObject* members);
PyObject* importMember(PyThreadState* thread, PyFrame* frame, PyObject* module, PyObject* name);

// Errors

/// These raise, for a method of `owner` that has given the wrong sort of result.
void refuseIterator(PyObject* owner, PyObject* result);
void refuseTruth(PyObject* owner, PyObject* result);
/// For the AttributeError of a DICT_UPDATE.
void explainNonMapping(PyObject* operand);

// Tools

/// Tells sys.monitoring's tools of the exception that is on its way: EXCEPTION_HANDLED, RERAISE or
/// PY_UNWIND. False if a callback raises in turn.
bool announceException(PyThreadState* thread, PyFrame* frame, int event, int unit);

/// Where a thread has the frame that a sampling profiler last saw, and then a count of its changes.
/// The profiler takes that frame's callers from its cache. 0 if there is no such profiler.
extern const int64_t kProfiledFrameOffset;

/// For a frame that is being unlinked.
inline void forgetIfProfiled(PyThreadState* thread, const PyFrame* frame) {
  if (auto** last = as<PyFrame*>(as<char>(thread) + kProfiledFrameOffset);
      kProfiledFrameOffset != 0 && *last == frame) [[unlikely]] {
    *last = frame->previous;
    ++*as<uintptr_t>(last + 1);
  }
}

// Objects

/// To pass a dictionary of keywords on, CPython copies all the arguments into an array. It takes
/// references to the positional ones too, and not only to the others.
inline constexpr bool kUnpackingHoldsPositional = PY_MINOR_VERSION < 15;
/// A `partial` with keywords of its own takes a tuple and a dictionary, and joins each to its own.
inline constexpr bool kPartialJoinsContainers = PY_MINOR_VERSION < 15;
/// A `struct.Struct` keeps its format as a string, and not as bytes.
inline constexpr bool kPackerHasText = PY_MINOR_VERSION >= 15;

PyObject* tupleOf(PyObject* const* items, Py_ssize_t count);

}  // namespace tierup::python
