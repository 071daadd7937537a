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

[[gnu::noinline]] void showNumber(_PyStackRef& slot, const Value& value) {
  if (!shows(slot, value)) {
    slot = stolen(rebox(isOwned(slot) ? objectOf(slot) : nullptr, value));
  }
}

/// No slot has the bits that this gives for a number that needs a box. It has no branch, since one
/// loop shows the locals of every function.
uintptr_t borrowedBitsOf(const Value& value) {
  static_assert(PyStackRef_NULL_BITS == Py_TAG_REFCNT);
  const auto bits = static_cast<uintptr_t>(value.bits);
  const uintptr_t small = reinterpret_cast<uintptr_t>(smallInt(0)) + (bits * sizeof(PyLongObject));
  const auto maskOf = [](bool holds) { return -static_cast<uintptr_t>(holds); };
  const uintptr_t isSmall = maskOf(value.leaf == Leaf::Int) & maskOf(isSmallInt(value.bits));
  return (bits & maskOf(value.isObject())) | (small & isSmall) |
         ((isSmall | maskOf(!value.isUnboxed())) & Py_TAG_REFCNT);
}

/// A fresh frame's slots hold nothing yet.
template <bool IsFresh>
void showLocals(Frame* frame, int count) {
  _PyStackRef* slots = frame->shown->localsplus;
  const Value* values = frame->locals();
  for (int n = 0; n < count; ++n) {
    const uintptr_t bits = borrowedBitsOf(values[n]);
    if (bits == 0) [[unlikely]] {
      if (IsFresh) {
        slots[n] = stolen(box(values[n]));
      } else {
        showNumber(slots[n], values[n]);
      }
    } else if (const _PyStackRef old = std::exchange(slots[n], {.bits = bits});
               !IsFresh && isOwned(old)) [[unlikely]] {
      releaseQuietly(objectOf(old));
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

[[gnu::noinline]] void link(PyThreadState* thread, Frame* frame, const Function& function) {
  if (frame->caller != nullptr) {
    publish(thread, frame->caller);
  }
  PyFrame* shown = nullptr;
  if (function.isGenerator) {
    shown = &as<PyGenObject>(frame->callable.object())->gi_iframe;
    shown->stackpointer = shown->localsplus + function.locals;
  } else {
    shown = reserve(thread, function.code->co_framesize);
    _PyFrame_Initialize(thread, shown, PyStackRef_FromPyObjectBorrow(frame->callable.object()),
                        nullptr, function.code, function.locals, nullptr);
  }
  shown->previous = std::exchange(thread->current_frame, shown);
  frame->shown = shown;
  showLocals<true>(frame, function.locals);
}

/// Takes a frame out of the chain, if nothing else refers to its CPython frame and its code has
/// other owners.
void dispose(PyThreadState* thread, Frame* frame) {
  const Function& function = frame->function();
  leaveChain(thread, frame);
  PyFrame* shown = std::exchange(frame->shown, nullptr);
  for (int n = 0; n < function.locals; ++n) {
    drop(shown->localsplus[n]);
  }
  if (function.isGenerator) {
    // A yield in native code counts on these being as the generator had them.
    for (const int local : function.fixedLocals) {
      shown->localsplus[local] = referenceTo(Value::ofOrNull(objectOf(shown->localsplus[local])));
    }
    shown->previous = nullptr;
    return;
  }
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

}  // namespace

Value valueOf(_PyStackRef reference) {
  if (PyStackRef_IsTaggedInt(reference)) {
    return {PyStackRef_UntagInt(reference), Leaf::Position};
  }
  return PyStackRef_IsNull(reference) ? Value() : Value::of(PyStackRef_AsPyObjectSteal(reference));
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

void publish(PyThreadState* thread, Frame* frame) {
  const Point& point = frame->point();
  const Function& function = *point.function;
  // The callers of a linked frame have not run since it was linked.
  if (frame->isLinked()) {
    showLocals<false>(frame, function.locals);
  } else {
    link(thread, frame, function);
  }
  frame->shown->instr_ptr = _PyCode_CODE(function.code) + point.unit;
  thread->py_recursion_remaining = thread->py_recursion_limit - frame->depth;
  Segment::of(frame).top = frame;
}

void takeEdits(Frame* frame) {
  PyFrame* shown = frame->shown;
  for (int n = 0, count = _PyFrame_GetCode(shown)->co_nlocalsplus; n < count; ++n) {
    _PyStackRef& slot = shown->localsplus[n];
    if (slot.bits != borrowedBitsOf(frame->locals()[n]) && !shows(slot, frame->locals()[n])) {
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

void adopt(Frame* frame, const Function& function, PyFrame* source) {
  const int locals = function.locals;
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
}

void surrender(Frame* frame, int pc, int depth) {
  const Function& function = frame->function();
  PyFrame* shown = frame->shown;
  const int locals = function.locals;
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
  if (PyObject* callable = frame->callable.object(); PyFunction_Check(callable)) {
    drop(std::exchange(shown->f_funcobj, PyStackRef_FromPyObjectSteal(callable)));
  } else {
    // Whoever resumed the generator holds it too.
    Py_DECREF(callable);
  }
}

void leaveChain(PyThreadState* thread, Frame* frame) {
  if (frame->isLinked()) {
    thread->current_frame = frame->shown->previous;
    thread->py_recursion_remaining = thread->py_recursion_limit - (frame->depth - 1);
  }
  Segment::of(frame).top = frame->caller;
}

bool unlinkFrame(PyThreadState* thread, Frame* frame) {
  if (Segment::of(frame).borrowed == frame || !isDisposable(frame->shown)) {
    return false;
  }
  dispose(thread, frame);
  if (frame->caller != nullptr) {
    recheck(thread, frame->caller);
  }
  return true;
}

void tearDown(PyThreadState* thread, Frame* frame, _Py_CODEUNIT* position) {
  const Function& function = frame->function();
  Frame* caller = frame->caller;
  if (function.isGenerator || (frame->isLinked() && !unlinkFrame(thread, frame))) {
    publish(thread, frame);
    PyFrame* shown = frame->shown;
    position = position != nullptr ? position : shown->instr_ptr;
    surrender(frame, 0, 0);
    shown->instr_ptr = position;
    leaveChain(thread, frame);
    _PyEval_FrameClearAndPop(thread, shown);
    if (caller != nullptr) {
      recheck(thread, caller);
    }
  } else {
    leaveChain(thread, frame);
    for (int n = function.locals - 1; n >= -1; --n) {
      releaseQuietly(frame->locals()[n]);
    }
  }
  if (hasSetAside()) {
    runFinalizers(thread, caller);
  }
}

void unlinkInlined(PyThreadState* thread, Frame* own) {
  Frame* innermost = Segment::of(own).top;
  recheck(thread, own);
  for (const Frame* frame = innermost; frame != own; frame = frame->caller) {
    innermost->trap |= own->trap | (isDisposable(frame->shown) ? 0 : 1);
  }
  for (Frame* frame = innermost; frame != own && innermost->trap == 0; frame = frame->caller) {
    dispose(thread, frame);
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
