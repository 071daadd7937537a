#include "clients/python/runtime/publish.h"

#include <bit>

#include "clients/python/runtime/objects.h"

namespace tierup::python {
namespace {

PyObject* placeholder = nullptr;

bool isOwned(_PyStackRef reference) { return PyStackRef_RefcountOnObject(reference) != 0; }
PyObject* objectOf(_PyStackRef reference) { return BITS_TO_PTR_MASKED(reference); }

/// For one that is a number's box, or that has another owner.
void drop(_PyStackRef reference) {
  if (isOwned(reference)) {
    releaseQuietly(objectOf(reference));
  }
}

bool shows(_PyStackRef reference, const Value& value) {
  PyObject* object = objectOf(reference);
  if (!value.isUnboxed()) {
    return object == (value.isObject() ? value.object() : nullptr);
  }
  // A borrowed one may be stale.
  const bool isBox = isOwned(reference) || isSmallInt(object);
  if (!isBox || Py_TYPE(object) != value.type()) {
    return false;
  }
  return value.bits == (value.leaf == Leaf::Int
                            ? intOf(object)
                            : std::bit_cast<int64_t>(PyFloat_AS_DOUBLE(object)));
}

_PyStackRef stolen(PyObject* object) {
  if (object == nullptr) {
    Py_FatalError("tierup: no memory to show a frame");
  }
  return PyStackRef_FromPyObjectSteal(object);
}

void showNumber(_PyStackRef& slot, const Value& value) {
  if (value.leaf == Leaf::Int && isSmallInt(value.bits)) {
    drop(std::exchange(slot, PyStackRef_FromPyObjectBorrow(smallInt(value.bits))));
  } else if (!shows(slot, value)) {
    slot = stolen(rebox(isOwned(slot) ? objectOf(slot) : nullptr, value));
  }
}

// Most locals are as they were last shown, so that is the one branch.
void showLocals(Frame* frame, int count) {
  _PyStackRef* slots = frame->pyFrame()->localsplus;
  const Value* values = frame->locals();
  for (int n = 0; n < count; ++n) {
    const Leaf leaf = values[n].leaf;
    // No slot has the bits that this gives for an unboxed number.
    const uintptr_t bits = leaf == Leaf::Object
                               ? values[n].bits | Py_TAG_REFCNT
                               : (static_cast<uintptr_t>(leaf) * 4) + Py_TAG_REFCNT;
    if (slots[n].bits != bits) [[unlikely]] {
      values[n].isUnboxed() ? showNumber(slots[n], values[n])
                            : drop(std::exchange(slots[n], {.bits = bits}));
    }
  }
}

/// Only CPython can add a chunk to its stack, which it does for a frame of the placeholder.
PyFrame* reserve(PyThreadState* thread, int size) {
  if (_PyThreadState_HasStackSpace(thread, size)) [[likely]] {
    return as<PyFrame>(std::exchange(thread->datastack_top, thread->datastack_top + size));
  }
  auto* code = as<PyCodeObject>(PyFunction_GET_CODE(placeholder));
  code->co_framesize = size;
  PyObject* raised = PyErr_GetRaisedException();
  PyFrame* room = _PyEvalFramePushAndInit(thread, PyStackRef_FromPyObjectBorrow(placeholder),
                                          nullptr, nullptr, 0, nullptr, nullptr);
  if (room == nullptr) {
    Py_FatalError("tierup: no memory to show a frame");
  }
  PyErr_SetRaisedException(raised);
  Py_DECREF(code);
  return room;
}

void link(PyThreadState* thread, Frame* frame, const Function& function) {
  if (frame->caller != nullptr) {
    publish(thread, frame->caller);
  }
  PyFrame* shown = frame->pyFrame();
  if (shown == nullptr) {
    shown = reserve(thread, function.code->co_framesize);
    _PyFrame_Initialize(thread, shown, PyStackRef_FromPyObjectBorrow(frame->callable.object()),
                        nullptr, function.code, 0, nullptr);
  }
  shown->previous = std::exchange(thread->current_frame, shown);
  frame->shown = reinterpret_cast<uintptr_t>(shown);
}

/// What is left of a CPython frame that nothing else refers to.
void dropBoxes(PyFrame* shown, int count) {
  for (int n = 0; n < count; ++n) {
    drop(shown->localsplus[n]);
  }
}

/// For a frame of the thread's stack that nothing else refers to, and whose code has other owners.
void pop(PyThreadState* thread, PyFrame* shown) {
  dropBoxes(shown, _PyFrame_GetCode(shown)->co_nlocalsplus);
  drop(shown->f_funcobj);
  drop(shown->f_executable);
  if (as<PyObject*>(shown) != thread->datastack_chunk->data) [[likely]] {
    thread->datastack_top = as<PyObject*>(shown);
  } else {
    _PyThreadState_PopFrame(thread, shown);
  }
}

bool isDisposable(PyFrame* shown) {
  return shown->frame_obj == nullptr && shown->f_locals == nullptr &&
         Py_REFCNT(_PyFrame_GetCode(shown)) > 1;
}

_PyStackRef referenceTo(const Value& value) {
  switch (value.leaf) {
    case Leaf::Null:
      return PyStackRef_NULL;
    case Leaf::Position:
      return PyStackRef_TagInt(value.bits);
    default:
      return stolen(box(value));
  }
}

Value valueOf(_PyStackRef reference) {
  if (PyStackRef_IsTaggedInt(reference)) {
    return {PyStackRef_UntagInt(reference), Leaf::Position};
  }
  return PyStackRef_IsNull(reference) ? Value() : Value::of(PyStackRef_AsPyObjectSteal(reference));
}

}  // namespace

void publish(PyThreadState* thread, Frame* frame) {
  const Function& function = frame->function();
  // The callers of a linked frame have not run since it was linked.
  if (!frame->isLinked()) {
    link(thread, frame, function);
  }
  showLocals(frame, function.code->co_nlocalsplus);
  frame->pyFrame()->instr_ptr =
      _PyCode_CODE(function.code) + function.bytecode[frame->place().pc].unit;
  thread->py_recursion_remaining = thread->py_recursion_limit - frame->depth;
  Segment::of(frame).top = frame;
}

void takeEdits(Frame* frame) {
  PyFrame* shown = frame->pyFrame();
  for (int n = 0; n < _PyFrame_GetCode(shown)->co_nlocalsplus; ++n) {
    _PyStackRef& slot = shown->localsplus[n];
    if (!shows(slot, frame->locals()[n])) {
      // The frame object keeps the old value alive.
      releaseQuietly(std::exchange(frame->locals()[n], valueOf(slot)));
      slot = PyStackRef_Borrow(slot);
      frame->trap = 1;
    }
  }
}

void runFinalizers(PyThreadState* thread, Frame* frame) {
  if (frame != nullptr) {
    publish(thread, frame);
  }
  freeSetAside();
  if (frame != nullptr) {
    recheck(thread, frame);
  }
}

int adopt(Frame* frame, const Function& function, PyFrame* source) {
  const int locals = function.code->co_nlocalsplus;
  const auto count = static_cast<int>(source->stackpointer - source->localsplus);
  for (int n = 0; n < count; ++n) {
    _PyStackRef& slot = source->localsplus[n];
    // A number's box stays, to be used again.
    const Leaf leaf = n < locals && !PyStackRef_IsNull(slot) ? function.leafOf(n) : Leaf::Object;
    frame->locals()[n] = leaf != Leaf::Object ? unboxed(Value::of(objectOf(slot)), leaf) : Value();
    if (!frame->locals()[n].isUnboxed()) {
      frame->locals()[n] = valueOf(slot);
      slot = PyStackRef_Borrow(slot);
    }
  }
  source->stackpointer = source->localsplus + locals;
  frame->callable = Value::of(Py_NewRef(objectOf(source->f_funcobj)));
  return count - locals;
}

void surrender(Frame* frame, int pc, int depth) {
  const Function& function = frame->function();
  PyFrame* shown = frame->pyFrame();
  const int locals = function.code->co_nlocalsplus;
  for (int n = 0; n < locals + depth; ++n) {
    const Value& value = frame->locals()[n];
    if (n < locals && value.isUnboxed()) {
      showNumber(shown->localsplus[n], value);
    } else if (const _PyStackRef old = std::exchange(shown->localsplus[n], referenceTo(value));
               n < locals) {
      drop(old);
    }
  }
  shown->stackpointer = shown->localsplus + locals + depth;
  shown->instr_ptr = _PyCode_CODE(function.code) + function.bytecode[pc].start;
  drop(std::exchange(shown->f_funcobj, PyStackRef_FromPyObjectSteal(frame->callable.object())));
}

void leaveChain(PyThreadState* thread, Frame* frame) {
  if (frame->isLinked()) {
    thread->current_frame = frame->pyFrame()->previous;
    thread->py_recursion_remaining = thread->py_recursion_limit - (frame->depth - 1);
  }
  Segment::of(frame).top = frame->caller;
}

void tearDown(PyThreadState* thread, Frame* frame, _Py_CODEUNIT* position) {
  PyFrame* shown = frame->pyFrame();
  const int locals = frame->function().code->co_nlocalsplus;
  Frame* caller = frame->caller;
  if (shown != nullptr && !isDisposable(shown)) {
    publish(thread, frame);
    position = position != nullptr ? position : shown->instr_ptr;
    surrender(frame, 0, 0);
    shown->instr_ptr = position;
    leaveChain(thread, frame);
    _PyEval_FrameClearAndPop(thread, shown);
  } else {
    leaveChain(thread, frame);
    if (shown != nullptr && shown->owner == FRAME_OWNED_BY_THREAD) {
      pop(thread, shown);
    } else if (shown != nullptr) {
      dropBoxes(shown, locals);
      shown->stackpointer = shown->localsplus;
      _PyEval_FrameClearAndPop(thread, shown);
    }
    for (int n = locals - 1; n >= -1; --n) {
      releaseQuietly(frame->locals()[n]);
    }
  }
  if (frame->isLinked() && caller != nullptr) {
    recheck(thread, caller);
  }
  if (hasSetAside()) {
    runFinalizers(thread, caller);
  }
}

void unlinkInlined(PyThreadState* thread, Frame* own) {
  Frame* innermost = Segment::of(own).top;
  recheck(thread, own);
  for (const Frame* frame = innermost; frame != own; frame = frame->caller) {
    innermost->trap |= own->trap | (isDisposable(frame->pyFrame()) ? 0 : 1);
  }
  for (Frame* frame = innermost; frame != own && innermost->trap == 0; frame = frame->caller) {
    leaveChain(thread, frame);
    pop(thread, frame->pyFrame());
  }
}

PyObject* placeholderFunction() {
  if (placeholder != nullptr) {
    return placeholder;
  }
  PyObject* code = Py_CompileString("", "<tierup>", Py_file_input);
  PyObject* globals = PyDict_New();
  if (code != nullptr && globals != nullptr) {
    placeholder = PyFunction_New(code, globals);
  }
  Py_XDECREF(code);
  Py_XDECREF(globals);
  return placeholder;
}

}  // namespace tierup::python
