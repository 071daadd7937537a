// CPython's internal headers, and the layouts that they keep private. With bytecode.cpp, this is
// what a new version of CPython changes.
#pragma once

#define Py_BUILD_CORE_MODULE 1  // NOLINT(readability-identifier-naming)
#include <Python.h>

#include <internal/pycore_audit.h>
#include <internal/pycore_call.h>
#include <internal/pycore_ceval.h>
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_function.h>
#include <internal/pycore_genobject.h>
#include <internal/pycore_interpframe.h>
#include <internal/pycore_intrinsics.h>
#include <internal/pycore_list.h>
#include <internal/pycore_long.h>
#include <internal/pycore_moduleobject.h>
#include <internal/pycore_object.h>
#include <internal/pycore_opcode_utils.h>
#include <internal/pycore_range.h>
#include <internal/pycore_runtime.h>
#include <internal/pycore_setobject.h>
#include <internal/pycore_tuple.h>
#include <internal/pycore_unicodeobject.h>
#include <opcode.h>

#include <array>
#include <string_view>

#if PY_MINOR_VERSION != 14 || defined(Py_GIL_DISABLED) || defined(Py_DEBUG)
#error "the client mirrors the release build of CPython 3.14, with the GIL"
#endif

namespace tierup::python {

using PyFrame = _PyInterpreterFrame;

/// Of a list, a tuple, a string, a bytes object or a byte array.
struct SequenceIterator {
  PyObject head;
  Py_ssize_t index;
  PyObject* sequence;
};

struct DictIterator {
  PyObject head;
  PyDictObject* dict;
  Py_ssize_t used;
  Py_ssize_t position;
  PyObject* result;
  Py_ssize_t left;
};

struct Enumerate {
  PyObject head;
  Py_ssize_t index;
  PyObject* iterator;
  PyObject* result;
  PyObject* longIndex;
  PyObject* one;
};

struct Zip {
  PyObject head;
  Py_ssize_t size;
  PyObject* iterators;
  PyObject* result;
  int isStrict;
};

struct Deque {
  PyVarObject head;
  std::array<void*, 2> ends;
  std::array<Py_ssize_t, 3> indicesAndState;
  /// -1 for no limit.
  Py_ssize_t longest;
  Py_ssize_t spareBlockCount;
  std::array<void*, 16> spareBlocks;
  PyObject* weakReferences;
};

/// The start of a `property`.
struct Property {
  PyObject head;
  PyObject* getter;
  PyObject* setter;
};

/// The start of a `staticmethod` or a `classmethod`.
struct MethodWrapper {
  PyObject head;
  PyObject* callable;
};

/// An `re.Pattern`.
struct RegexPattern {
  PyVarObject head;
  std::array<void*, 4> groupsAndSource;
  int flags;
  PyObject* weakReferences;
  int isForBytes;
  Py_ssize_t codeSize;
  uint32_t code[1];
};

struct DefaultDict {
  PyDictObject dict;
  PyObject* factory;
};

/// The start of an `re.Match`.
struct RegexMatch {
  PyVarObject head;
  PyObject* string;
};

/// The start of a named tuple's field.
struct TupleGetter {
  PyObject head;
  Py_ssize_t index;
};

/// What a code object's `co_extra` points to. The entries follow.
struct CodeExtras {
  Py_ssize_t size;
};

template <typename To = PyObject, typename From>
To* as(From* object) {
  return reinterpret_cast<To*>(object);
}

/// -1 until the string has been hashed.
inline Py_hash_t cachedHashOf(PyObject* string) { return as<PyASCIIObject>(string)->hash; }

/// Empty for anything but an ASCII string, null too.
inline std::string_view textOf(PyObject* string) {
  return string != nullptr && PyUnicode_Check(string) && PyUnicode_IS_ASCII(string)
             ? std::string_view(static_cast<const char*>(PyUnicode_DATA(string)),
                                PyUnicode_GET_LENGTH(string))
             : "";
}

/// The main interpreter, which is the only one that runs native code.
inline PyInterpreterState* interpreter = nullptr;

/// `sys.monitoring.restart_events` for one code object, when it is next entered. It works by making
/// the code older than the last restart, so there must have been one.
inline void restartEventsOf(PyCodeObject* code) { code->_co_instrumentation_version = 0; }

/// Whether the running interpreter's structures are those of the headers.
inline bool hasExpectedLayout() {
  const _Py_DebugOffsets& offsets = _PyRuntime.debug_offsets;
  return offsets.free_threaded == 0 && offsets.runtime_state.size == sizeof(_PyRuntimeState) &&
         offsets.interpreter_state.size == sizeof(PyInterpreterState) &&
         offsets.interpreter_state.gc == offsetof(PyInterpreterState, gc) &&
         offsets.thread_state.size == sizeof(PyThreadState) &&
         offsets.interpreter_frame.size == sizeof(PyFrame) &&
         offsets.code_object.size == sizeof(PyCodeObject) &&
         PyListIter_Type.tp_basicsize == sizeof(SequenceIterator) &&
         PyDictIterItem_Type.tp_basicsize == sizeof(DictIterator) &&
         PyEnum_Type.tp_basicsize == sizeof(Enumerate) && PyZip_Type.tp_basicsize == sizeof(Zip) &&
         interpreter->gc.generation0 == &interpreter->gc.generations[0].head;
}

}  // namespace tierup::python
