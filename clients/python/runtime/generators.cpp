#include "clients/python/runtime/generators.h"

#include <algorithm>

#include "clients/python/runtime/allocate.h"
#include "clients/python/runtime/methods.h"

namespace tierup::python {
namespace {

/// What generators and coroutines do unless there is native code. They share these.
struct {
  iternextfunc next;
  sendfunc send;
  PyCFunction sendMethod;
} stock;

/// Null unless the thread is the main interpreter's, and this can go to native code.
PyThreadState* threadToResume(PyObject* object, PyObject* sent) {
  auto* generator = as<PyGenObject>(object);
  if (!isResumable(object) || !Function::mayBeWarm(_PyFrame_GetCode(&generator->gi_iframe))) {
    return nullptr;
  }
  PyThreadState* thread = PyThreadState_GetUnchecked();
  if (thread->interp != mainInterpreter() ||
      (sent != Py_None && generator->gi_frame_state == FRAME_CREATED)) {
    return nullptr;
  }
  const Function* function = Function::of(_PyFrame_GetCode(&generator->gi_iframe));
  if (function == nullptr || !function->hasEntryCode()) {
    return nullptr;
  }
  noticeTools();
  return thread;
}

/// Turns a return into a StopIteration, which plain iteration needs only if it has a value.
PyObject* asYielded(PyObject* generator, PyObject* result, bool raisesForNone) {
  if (result == nullptr || isResumable(generator)) {
    return result;
  }
  if (result != Py_None) {
    _PyGen_SetStopIterationValue(result);
    Py_DECREF(result);
  } else if (raisesForNone) {
    PyErr_SetNone(PyExc_StopIteration);
  }
  return nullptr;
}

PyObject* next(PyObject* generator) {
  PyThreadState* thread = threadToResume(generator, Py_None);
  return thread != nullptr
             ? asYielded(generator, resume(thread, as<PyGenObject>(generator), Py_None, kEntered),
                         false)
             : stock.next(generator);
}

PyObject* sendMethod(PyObject* generator, PyObject* sent) {
  PyThreadState* thread = threadToResume(generator, sent);
  return thread != nullptr
             ? asYielded(generator,
                         resume(thread, as<PyGenObject>(generator), Py_NewRef(sent), kEntered),
                         true)
             : stock.sendMethod(generator, sent);
}

PySendResult send(PyObject* generator, PyObject* sent, PyObject** result) {
  PyThreadState* thread = sent != nullptr ? threadToResume(generator, sent) : nullptr;
  if (thread == nullptr) {
    return stock.send(generator, sent, result);
  }
  *result = resume(thread, as<PyGenObject>(generator), Py_NewRef(sent), kEntered);
  if (*result == nullptr) {
    return PYGEN_ERROR;
  }
  return isResumable(generator) ? PYGEN_NEXT : PYGEN_RETURN;
}

/// Does the instructions before the generator is made. False if one raises.
[[gnu::always_inline]] inline bool makeCells(PyFrame* frame, const _Py_CODEUNIT* end) {
  for (; frame->instr_ptr != end; ++frame->instr_ptr) {
    const int locals = _PyFrame_GetCode(frame)->co_nlocalsplus;
    const int arg = frame->instr_ptr->op.arg;
    if (frame->instr_ptr->op.code == COPY_FREE_VARS) {
      PyObject* cells = _PyFrame_GetFunction(frame)->func_closure;
      for (int n = 0; n < arg; ++n) {
        frame->localsplus[locals - arg + n] =
            PyStackRef_FromPyObjectNew(PyTuple_GET_ITEM(cells, n));
      }
    } else if (PyObject* cell = PyCell_New(objectOf(frame->localsplus[arg]))) {
      PyStackRef_XCLOSE(std::exchange(frame->localsplus[arg], PyStackRef_FromPyObjectSteal(cell)));
    } else {
      return false;
    }
  }
  return true;
}

/// The rest of Preamble::Iterates. False if there is no memory.
bool pushIterator(PyFrame* frame, PyObject* iterable) {
  const bool isWalked = isWalkedByIndex(Py_TYPE(iterable));
  PyObject* iterator = isWalked ? Py_NewRef(iterable) : Py_TYPE(iterable)->tp_iter(iterable);
  if (iterator != nullptr) {
    _PyFrame_StackPush(frame, PyStackRef_FromPyObjectSteal(iterator));
    _PyFrame_StackPush(frame, isWalked ? PyStackRef_TagInt(0) : PyStackRef_NULL);
  }
  return iterator != nullptr;
}

/// From where a generator waits in a `yield from`, back to its SEND.
constexpr int kUnitsFromSend = 2 + INLINE_CACHE_ENTRIES_SEND;

PyGenObject* delegateOfWarm(PyGenObject* generator) {
  if (generator->gi_frame_state != FRAME_SUSPENDED_YIELD_FROM) {
    return nullptr;
  }
  PyObject* delegate = objectOf(generator->gi_iframe.stackpointer[-kIteratorSlots]);
  return PyGen_CheckExact(delegate) && isResumable(delegate) ? as<PyGenObject>(delegate) : nullptr;
}

// These two loops keep the thread's fields in registers, since a chain may be long.

/// Brings up to `most` frames to their SENDs, and leaves `generator` at the delegate of the last.
/// Gives how many.
int linkChain(PyThreadState* thread, PyGenObject*& generator, int most) {
  PyFrame* caller = thread->current_frame;
  _PyErr_StackItem* handled = thread->exc_info;
  const PyCodeObject* warm = nullptr;
  PyGenObject* each = generator;
  int depth = 0;
  for (; depth < most; ++depth) {
    PyFrame* frame = &each->gi_iframe;
    PyCodeObject* code = _PyFrame_GetCode(frame);
    PyGenObject* delegate = delegateOfWarm(each);
    if (delegate == nullptr || (code != warm && Function::of(code) == nullptr)) {
      break;
    }
    warm = code;
    each->gi_frame_state = FRAME_EXECUTING;
    each->gi_exc_state.previous_item = std::exchange(handled, &each->gi_exc_state);
    frame->instr_ptr -= kUnitsFromSend;
    frame->return_offset = kCalledNatively;
    frame->previous = std::exchange(caller, frame);
    each = delegate;
  }
  generator = each;
  thread->current_frame = caller;
  thread->exc_info = handled;
  thread->py_recursion_remaining -= depth;
  return depth;
}

/// As the YIELD_VALUE after its SEND does, for so many of the innermost frames.
void suspendAfterSend(PyThreadState* thread, int count) {
  PyFrame* frame = thread->current_frame;
  _PyErr_StackItem* handled = nullptr;
  for (int n = 0; n < count; ++n) {
    PyGenObject* generator = _PyGen_GetGeneratorFromFrame(frame);
    frame->instr_ptr += kUnitsFromSend;
    generator->gi_frame_state = FRAME_SUSPENDED_YIELD_FROM;
    handled = std::exchange(generator->gi_exc_state.previous_item, nullptr);
    forgetIfProfiled(thread, frame);
    frame = std::exchange(frame->previous, nullptr);
  }
  thread->current_frame = frame;
  thread->exc_info = handled;
  thread->py_recursion_remaining += count;
}

/// Goes on with the thread's innermost frame, which is at a SEND whose delegate has given `result`.
[[gnu::noinline]] PyObject* goOnAfterSend(PyThreadState* thread, PyObject* result, bool isOver,
                                          Arrival arrival) {
  PyFrame* frame = thread->current_frame;
  if (result == Py_None && isOver && state.isActive) {
    // A generator that has ended gives None again, so native code can start at the usual place.
    PyGenObject* generator = _PyGen_GetGeneratorFromFrame(frame);
    suspendAfterSend(thread, 1);
    return resumeFrame(thread, generator, Py_None, arrival);
  }
  if (result != nullptr) {
    _PyFrame_StackPush(frame, PyStackRef_FromPyObjectSteal(result));
  }
  state.hasJumped = isOver;
  return finish(thread, frame, stoppedAt(Stage::Ran));
}

}  // namespace

PyGenObject* delegateOf(PyGenObject* generator) {
  return PyGen_CheckExact(generator) &&
                 Function::of(_PyFrame_GetCode(&generator->gi_iframe)) != nullptr
             ? delegateOfWarm(generator)
             : nullptr;
}

PyObject* resumeChain(PyThreadState* thread, PyGenObject* generator, Arrival arrival) {
  const int most = state.isActive ? thread->py_recursion_remaining - kDepthMargin : 0;
  int depth = linkChain(thread, generator, most);
  PyObject* result = resumeFrame(thread, generator, Py_None, arrival);
  noticeTools();
  for (; depth > 0; --depth) {
    const bool isOver = !isResumable(as(generator));
    if (result != nullptr && !isOver && state.isActive) [[likely]] {
      suspendAfterSend(thread, depth);
      break;
    }
    generator = _PyGen_GetGeneratorFromFrame(thread->current_frame);
    result = goOnAfterSend(thread, result, isOver, arrival);
    noticeTools();
  }
  return result;
}

bool isPlainlyIterable(const PyTypeObject* type) {
  static constexpr std::array kContainers{&PyRange_Type,    &PyDictItems_Type, &PyDictValues_Type,
                                          &PyDictKeys_Type, &PyDict_Type,      &PySet_Type,
                                          &PyTuple_Type,    &PyList_Type,      &PyByteArray_Type};
  return isWalkedByIndex(type) || type->tp_iter == PyObject_SelfIter ||
         std::ranges::find(kContainers, type->tp_iter, &PyTypeObject::tp_iter) != kContainers.end();
}

PyObject* makeGenerator(PyThreadState* thread, PyFrame* frame) {
  PyCodeObject* code = _PyFrame_GetCode(frame);
  const GeneratorStart start = startOfGenerator(code);
  PyObject* iterable =
      start.preamble == Preamble::Iterates ? objectOf(frame->localsplus[0]) : nullptr;
  const bool isPlain =
      iterable != nullptr ? isPlainlyIterable(Py_TYPE(iterable)) : start.preamble == Preamble::None;
  // With more locals, the instructions that make cells may have prefixes.
  if (!isPlain || code->co_nlocalsplus > UINT8_MAX) {
    return _PyEval_EvalFrameDefault(thread, frame, 0);
  }
  link(thread, frame);
  const bool isReady =
      makeCells(frame, start.afterCells) && (iterable == nullptr || pushIterator(frame, iterable));
  PyGenObject* generator = isReady ? newGenerator(thread, _PyFrame_GetFunction(frame)) : nullptr;
  unlink(thread, frame);
  if (generator == nullptr) {
    _PyEval_FrameClearAndPop(thread, frame);
    return nullptr;
  }
  frame->instr_ptr = start.afterMaking;
  _PyFrame_Copy(frame, &generator->gi_iframe);
  generator->gi_frame_state = FRAME_CREATED;
  generator->gi_iframe.owner = FRAME_OWNED_BY_GENERATOR;
  if (as<PyObject*>(frame) != thread->datastack_chunk->data) [[likely]] {
    thread->datastack_top = as<PyObject*>(frame);
  } else {
    _PyThreadState_PopFrame(thread, frame);
  }
  return as(generator);
}

PyObject* startGenerator(PyThreadState* thread, PyFunctionObject* closure, const Function* function,
                         PyObject* iterable) {
  const bool isPlain = thread->coroutine_origin_tracking_depth == 0 &&
                       (iterable == nullptr || isPlainlyIterable(Py_TYPE(iterable)));
  PyGenObject* generator = isPlain ? withoutError(newGenerator(thread, closure)) : nullptr;
  if (generator == nullptr) {
    return nullptr;
  }
  PyFrame* frame = &generator->gi_iframe;
  _PyFrame_Initialize(thread, frame, PyStackRef_FromPyObjectNew(closure), nullptr, function->code,
                      0, nullptr);
  frame->owner = FRAME_OWNED_BY_GENERATOR;
  generator->gi_frame_state = FRAME_CREATED;
  if (!makeCells(frame, function->start.afterCells) ||
      (iterable != nullptr && !pushIterator(frame, iterable))) [[unlikely]] {
    PyErr_Clear();
    // A coroutine that had not started would warn.
    generator->gi_frame_state = FRAME_CLEARED;
    std::for_each(frame->localsplus, frame->stackpointer,
                  [](Ref each) { PyStackRef_XCLOSE(each); });
    PyStackRef_CLOSE(frame->f_funcobj);
    Py_DECREF(generator);
    return nullptr;
  }
  frame->instr_ptr = function->start.afterMaking;
  return as(generator);
}

PyObject* resumeCautiously(PyThreadState* thread, PyFrame* frame, Ref sent) {
  return resumeFrame(thread, _PyGen_GetGeneratorFromFrame(frame), objectOf(sent), kCalledNatively);
}

PyObject* resumeWithoutRoom(PyThreadState* thread, PyFrame* frame, tierup_code code,
                            Arrival arrival) {
  const StackRoom room(thread, 0);
  if (!room) {
    return evaluate(thread, frame);
  }
  link(thread, frame);
  return start(thread, frame, code, arrival);
}

void routeGenerators() {
  stock.next = std::exchange(PyGen_Type.tp_iternext, next);
  for (PyTypeObject* type : {&PyGen_Type, &PyCoro_Type}) {
    stock.send = std::exchange(type->tp_as_async->am_send, send);
    stock.sendMethod = replaceFunction(methodNamed(type->tp_methods, "send"), sendMethod);
  }
}

}  // namespace tierup::python
