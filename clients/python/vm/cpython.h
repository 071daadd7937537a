// The layouts that CPython keeps private, and the ways into its state.
#pragma once

#include <array>
#include <string_view>

#include "clients/python/vm/releases.h"

namespace tierup::python {

using PyFrame = _PyInterpreterFrame;
/// What a frame's slot holds: an object, with a bit that says that the reference is not counted.
using Ref = _PyStackRef;

struct Range {
  PyObject head;
  PyObject* start;
  PyObject* stop;
  PyObject* step;
  PyObject* length;
};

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

struct SetIterator {
  PyObject head;
  PySetObject* set;
  Py_ssize_t used;
  Py_ssize_t position;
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

struct Map {
  PyObject head;
  PyObject* iterators;
  PyObject* function;
  int isStrict;
};

struct Filter {
  PyObject head;
  PyObject* function;
  PyObject* iterator;
};

/// What `__anext__` and `asend` give.
struct AsyncSend {
  enum State { kNew, kRunning, kClosed };

  PyObject head;
  PyAsyncGenObject* generator;
  PyObject* sent;
  State state;
};

/// What an asynchronous generator yields, as opposed to what it awaits.
struct AsyncItem {
  PyObject head;
  PyObject* value;
};

/// What an abstract base class has learned: sets of weak references to classes, or null.
struct AbstractClassData {
  PyObject head;
  PyObject* registered;
  PyObject* subclasses;
  PyObject* strangers;
  /// `strangers` holds while this is the module's count of registrations.
  uint64_t registrations;
};

struct AbstractClassModule {
  PyTypeObject* dataType;
  uint64_t registrations;
};

/// The start of an `array.array`.
struct Array {
  PyVarObject head;
  char* items;
  Py_ssize_t capacity;
  /// The first byte of its description.
  const char* typeCode;
};

struct Partial {
  PyObject head;
  PyObject* function;
  PyObject* arguments;
  PyObject* keywords;
  PyObject* dict;
  PyObject* weakReferences;
  PyObject* placeholder;
  Py_ssize_t placeholders;
  vectorcallfunc call;
};

/// An entry of an `lru_cache` that has a limit.
struct CacheLink {
  PyObject head;
  CacheLink* previous;
  CacheLink* next;
  Py_hash_t hash;
  PyObject* key;
  PyObject* result;
};

/// What `lru_cache` makes of a function.
struct CachedFunction {
  CacheLink root;
  void* call;
  int isTyped;
  PyObject* table;
  Py_ssize_t hits;
  PyObject* function;
  /// Negative for none.
  Py_ssize_t limit;
  Py_ssize_t misses;
  std::array<PyObject*, 5> others;
};

struct MappingProxy {
  PyObject head;
  PyObject* mapping;
};

/// The start of a `struct.Struct`.
struct Packer {
  PyObject head;
  Py_ssize_t size;
  Py_ssize_t length;
  void* codes;
  PyObject* format;
};

/// The start of a `re.Match`.
struct Match {
  PyVarObject head;
  PyObject* subject;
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

/// The start of a named tuple's field.
struct TupleGetter {
  PyObject head;
  Py_ssize_t index;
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

inline PyObject* objectOf(Ref reference) { return PyStackRef_AsPyObjectBorrow(reference); }

/// Whether the interpreter has pushed the frame from another, with no C code in between.
inline bool isCalledByInterpreter(const PyFrame* frame) {
  return frame->previous->owner < FRAME_OWNED_BY_INTERPRETER;
}

/// Whether one of so many callers runs the same code.
inline bool isRecursion(const PyFrame* frame, int longestCycle) {
  const PyFrame* caller = frame->previous;
  for (int depth = 0; depth < longestCycle && caller != nullptr; ++depth) {
    if (objectOf(caller->f_executable) == objectOf(frame->f_executable)) {
      return true;
    }
    caller = caller->previous;
  }
  return false;
}

inline PyObject*& fieldAt(PyObject* object, Py_ssize_t offset) {
  return *as<PyObject*>(as<char>(object) + offset);
}

/// For a failure that the interpreter will meet again, and report.
template <typename Object>
Object* withoutError(Object* made) {
  if (made == nullptr) {
    PyErr_Clear();
  }
  return made;
}

/// For work that an exit may ask for while its exception is on its way. What that work raises is
/// lost.
class ExceptionAside {
 public:
  ExceptionAside() : raised_(PyErr_GetRaisedException()) {}
  ~ExceptionAside() { PyErr_SetRaisedException(raised_); }
  ExceptionAside(const ExceptionAside&) = delete;
  ExceptionAside& operator=(const ExceptionAside&) = delete;

 private:
  PyObject* raised_;
};

/// Where the specialising interpreter finds the function that has a version.
inline _func_version_cache_item& versionEntryOf(uint32_t version) {
  return interpreter(&Interpreter::func_state)
      .func_version_cache[version % FUNC_VERSION_CACHE_SIZE];
}

/// In bytes.
inline size_t peakOfSmallObjects() {
  return interpreter(&Interpreter::obmalloc)->mgmt.narenas_highwater * ARENA_SIZE;
}

/// The running thread, for code that only the main interpreter reaches. It takes no call.
inline PyThreadState* holderOfLock() { return interpreter(&Interpreter::_gil).last_holder; }

/// Interprets a frame that is set up, but not linked.
inline PyObject* evaluate(PyThreadState* thread, PyFrame* frame) {
  const _PyFrameEvalFunction hook = interpreter(&Interpreter::eval_frame);
  return hook != nullptr ? hook(thread, frame, 0) : _PyEval_EvalFrameDefault(thread, frame, 0);
}

/// CPython does not export that type.
inline bool isAsyncItem(PyObject* object) {
  static const PyTypeObject* known = nullptr;
  const PyTypeObject* type = Py_TYPE(object);
  if (known == nullptr && (type->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN) != 0 &&
      std::string_view(type->tp_name) == "async_generator_wrapped_value") {
    known = type;
  }
  return type == known;
}

/// The padding of a frame's header, which CPython neither reads nor sets.
inline constexpr size_t kFramePaddingOffset = offsetof(PyFrame, visited) + 1;
static_assert(kFramePaddingOffset + sizeof(uint32_t) == offsetof(PyFrame, localsplus));

/// A word of a code object that only the free-threaded build uses. It starts with any value.
/// `co_extra` would do too, but code that has it cannot be sent to a subinterpreter.
inline Py_ssize_t& spareWordOf(PyCodeObject* code) { return code->_co_unique_id; }

/// `sys.monitoring.restart_events` for one RESUME or backward jump, which the tool has disabled.
inline void restartEventAt(PyCodeObject* code, int unit, int tool) {
  _PyCoMonitoringData& data = *code->_co_monitoring;
  uint8_t* opcode = &_PyCode_CODE(code)[unit].op.code;
  opcode = *opcode == INSTRUMENTED_INSTRUCTION ? &data.per_instruction_opcodes[unit] : opcode;
  const bool isStart = *opcode == RESUME || *opcode == RESUME_CHECK;
  const int event = isStart ? PY_MONITORING_EVENT_PY_START : PY_MONITORING_EVENT_JUMP;
  if (data.active_monitors.tools[event] == 1U << tool &&
      (isStart || *opcode == JUMP_BACKWARD || *opcode == JUMP_BACKWARD_NO_JIT)) {
    *opcode = isStart ? INSTRUMENTED_RESUME : INSTRUMENTED_JUMP_BACKWARD;
    if (data.tools != nullptr) {
      data.tools[unit] = 1U << tool;
    }
  }
}

/// Whether the running interpreter's structures are those that the client knows.
inline bool hasExpectedLayout() {
  const _Py_DebugOffsets& offsets = runtime(&Runtime::debug_offsets);
  return runningLayout.isKnown && offsets.interpreter_frame.size == sizeof(PyFrame) &&
         offsets.code_object.size == sizeof(PyCodeObject) &&
         PyListIter_Type.tp_basicsize == sizeof(SequenceIterator) &&
         PyDictIterItem_Type.tp_basicsize == sizeof(DictIterator) &&
         PySetIter_Type.tp_basicsize == sizeof(SetIterator) &&
         PyEnum_Type.tp_basicsize == sizeof(Enumerate) && PyZip_Type.tp_basicsize == sizeof(Zip) &&
         PyMap_Type.tp_basicsize == sizeof(Map) && PyFilter_Type.tp_basicsize == sizeof(Filter) &&
         _PyAsyncGenASend_Type.tp_basicsize == sizeof(AsyncSend) &&
         PyRange_Type.tp_basicsize == sizeof(Range) &&
         PyInterpreterState_Main() == mainInterpreter();
}

}  // namespace tierup::python

// These have the headers' offsets, which may not be the running release's.
#pragma GCC poison _PyRuntime _PyEval_EvalFrame
