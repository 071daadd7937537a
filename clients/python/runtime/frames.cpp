#include "clients/python/runtime/frames.h"

#include <algorithm>
#include <array>
#include <span>

#include "clients/python/runtime/completion.h"
#include "clients/python/runtime/release.h"
#include "clients/python/runtime/stack.h"
#include "clients/python/runtime/unmade_exceptions.h"
#include "clients/python/runtime/unwind.h"

namespace tierup::python {
namespace {

/// Large, so that recursion seldom meets its end. Pages that it does not reach cost nothing.
constexpr size_t kChunkBytes = size_t{128} << 10U;

/// The last one that was given up. Not every release of CPython keeps one.
_PyStackChunk* spareChunk = nullptr;

const Function& functionOf(PyFrame* frame) { return *Function::of(_PyFrame_GetCode(frame)); }

/// The interpreter reports a line when it comes from another, which it cannot tell from a frame
/// that starts there. False if a tool raises.
bool announceLine(PyFrame* frame, int previousUnit) {
  if (frame->instr_ptr->op.code != INSTRUMENTED_LINE) {
    return true;
  }
  PyCodeObject* code = _PyFrame_GetCode(frame);
  const int unit = _PyInterpreterFrame_LASTI(frame);
  constexpr int kUnitBytes = sizeof(_Py_CODEUNIT);
  const int line = PyCode_Addr2Line(code, unit * kUnitBytes);
  const _PyCoMonitoringData& data = *code->_co_monitoring;
  PyMonitoringState tools{data.line_tools != nullptr
                              ? data.line_tools[unit]
                              : data.active_monitors.tools[PY_MONITORING_EVENT_LINE]};
  return line == PyCode_Addr2Line(code, previousUnit * kUnitBytes) ||
         PyThreadState_GetUnchecked()->tracing != 0 ||
         PyMonitoring_FireLineEvent(&tools, as(code), unit * kUnitBytes, line) == 0;
}

/// Brings a frame from within an instruction to the start of one. False if it raises.
bool reachInstruction(Stack stack, Stage stage) {
  PyFrame* frame = stack.frame;
  const Function& function = functionOf(frame);
  const int pc = function.pcOf(frame);
  const Instruction& i = function.bytecode[pc];
  if (stage == Stage::Entry) {
    if (frame->owner != FRAME_OWNED_BY_GENERATOR) {
      moveTo(frame, {.height = function.locals});
      std::fill(frame->localsplus + function.parameters, frame->stackpointer, PyStackRef_NULL);
    }
    return true;
  }
  // These are read before a finalizer can change them.
  PyObject* result = state.result;
  const bool isOutOfMemory = std::exchange(state.isOutOfMemory, false);
  bool hasJumped =
      stage == Stage::Jumped || (stage == Stage::Ran && i.jump >= 0 && state.hasJumped);
  makeException(stack, stage);
  releaseDeferred();
  // Native code leaves between the two stores if the first has freed something.
  if (stage == Stage::Done && i.opcode == STORE_FAST_STORE_FAST && stack.depth() > i.base()) {
    std::swap(frame->localsplus[i.arg & 15], *stack.at(1));
    PyStackRef_XCLOSE(*--frame->stackpointer);
  }
  if (stage == Stage::Called) {
    hasJumped = completeCall(stack, i, result);
  }
  if (stack.thread->current_exception != nullptr) {
    return false;
  }
  if (isOutOfMemory) {
    PyErr_NoMemory();
    return false;
  }
  const int next = hasJumped ? i.jump : pc + (stage == Stage::Start ? 0 : 1);
  frame->instr_ptr = _PyFrame_GetBytecode(frame) + function.bytecode[next].start;
  return announceLine(frame, i.unit);
}

/// Whether the frame has an instruction to go on with. If not, an exception is leaving it.
bool prepare(PyThreadState* thread, PyFrame* frame, Stage stage) {
  return reachInstruction({thread, frame}, stage) || unwind(thread, frame);
}

/// Runs the innermost frame to its end, or to its next yield.
PyObject* interpret(PyThreadState* thread, PyFrame* frame, Stage stage) {
  if (!prepare(thread, frame, stage)) {
    popAfterUnwinding(thread, frame);
    return nullptr;
  }
  noteInterpretedCall();
  unlink(thread, frame);
  return _PyEval_EvalFrameDefault(thread, frame, 0);
}

/// Interprets the frames above `root`, and gives the stage that this leaves it in.
Stage finishCallees(PyThreadState* thread, PyFrame* root, int64_t status) {
  auto stage = static_cast<Stage>(status - stoppedAt(Stage::Entry));
  while (thread->current_frame != root) {
    state.result = interpret(thread, thread->current_frame, stage);
    stage = Stage::Called;
  }
  return stage;
}

/// Has the interpreter that lent a frame let an exception out of it. A callback cannot just fail:
/// the handler of the loop's header would get it. So the frame goes to a RERAISE that lies outside
/// its code, where no handler is. That restores the position, too.
void reraiseOutside(PyThreadState* thread, PyFrame* frame) {
  // CPython keeps 32 bits of the distance to it, so one of the two could seem to be in the code.
  static std::array<_Py_CODEUNIT, Place::kMostUnits + 2> outside;
  _Py_CODEUNIT* first = _PyFrame_GetBytecode(frame);
  const bool seemsInside = static_cast<uint32_t>(outside.data() - first) <= Place::kMostUnits;
  _Py_CODEUNIT* reraise = seemsInside ? &outside.back() : outside.data();
  reraise->op = {RERAISE, 1};
  _PyFrame_StackPush(frame, PyStackRef_TagInt(frame->instr_ptr - first));
  Stack{thread, frame}.push(PyErr_GetRaisedException());
  frame->instr_ptr = reraise;
}

}  // namespace

void StackRoom::grow() {
  _PyStackChunk* current = thread_->datastack_chunk;
  if (current != nullptr && spareChunk != nullptr) {
    chunk_ = std::exchange(spareChunk, nullptr);
  } else if (current != nullptr) {
    PyObjectArenaAllocator arenas;
    PyObject_GetArenaAllocator(&arenas);
    chunk_ = static_cast<_PyStackChunk*>(arenas.alloc(arenas.ctx, kChunkBytes));
    if (chunk_ != nullptr) {
      chunk_->size = kChunkBytes;
    }
  }
  isThere_ = chunk_ != nullptr;
  if (isThere_) {
    current->top = thread_->datastack_top - current->data;
    chunk_->previous = current;
    thread_->datastack_chunk = chunk_;
    thread_->datastack_limit = as<PyObject*>(as<char>(chunk_) + chunk_->size);
    // CPython would drop the chunk with a frame that starts at its first slot.
    thread_->datastack_top = chunk_->data + 1;
  }
}

void StackRoom::shrink() {
  _PyStackChunk* previous = chunk_->previous;
  thread_->datastack_chunk = previous;
  thread_->datastack_top = previous->data + previous->top;
  thread_->datastack_limit = as<PyObject*>(as<char>(previous) + previous->size);
  if (_PyStackChunk* older = std::exchange(spareChunk, chunk_)) {
    PyObjectArenaAllocator arenas;
    PyObject_GetArenaAllocator(&arenas);
    arenas.free(arenas.ctx, older, kChunkBytes);
  }
}

void pushFrame(PyThreadState* thread, PyFrame* frame) {
  auto* code = as<PyCodeObject>(_PyFrame_GetFunction(frame)->func_code);
  _PyFrame_Initialize(thread, frame, frame->f_funcobj, nullptr, code, code->co_nlocalsplus,
                      nullptr);
  thread->datastack_top = as<PyObject*>(frame) + code->co_framesize;
  link(thread, frame);
}

PyObject* finish(PyThreadState* thread, PyFrame* root, int64_t status) {
  if (status == kRaised) {
    return nullptr;
  }
  // Its native code is off the stack, though the entry is still open.
  const int entries = std::exchange(root->return_offset, 0) == kEntered ? 1 : 0;
  state.openEntries -= entries;
  PyObject* result = interpret(thread, root, finishCallees(thread, root, status));
  state.openEntries += entries;
  noticeTools();
  return result;
}

void borrow(PyThreadState* thread, PyFrame* frame, tierup_code code) {
  const StackRoom room(thread, 0);
  if (!room) {
    return;
  }
  frame->return_offset = kLent;
  epochOf(frame) = state.epoch;
  ++state.openEntries;
  const int64_t status = code(thread, frame, thread->datastack_top);
  --state.openEntries;
  frame->return_offset = 0;
  if (!prepare(thread, frame, finishCallees(thread, frame, status))) {
    reraiseOutside(thread, frame);
  }
}

void* inlineRoomOf(PyThreadState* thread, PyFrame* root) {
  void* lowest = thread->datastack_top;
  for (PyFrame* frame = thread->current_frame; frame != root; frame = frame->previous) {
    lowest = frame;
  }
  return lowest;
}

int64_t completeFrames(PyThreadState* thread, PyFrame* root, const tierup_exit& exit) {
  Ref* room = static_cast<Ref*>(inlineRoomOf(thread, root));
  const int rootSize = _PyFrame_GetCode(root)->co_framesize;
  Stage stage{};
  for (const tierup_frame& each : std::span(exit.frames, exit.frame_count)) {
    Place place = Place::fromOffset(each.offset);
    PyFrame* frame = &each == exit.frames ? root : as<PyFrame>(room + (each.base - rootSize));
    stage = place.stage;
    if (stage == Stage::Leaving) {
      state.result = PyStackRef_AsPyObjectSteal(frame->localsplus[place.height - 1]);
      return stoppedAt(Stage::Called);
    }
    if (stage == Stage::Returned) {
      // Above the kept operands, the result may be past the frame's end.
      const int slot = static_cast<int>(each.base) + kFirstLocalSlot + --place.height;
      state.result =
          PyStackRef_AsPyObjectSteal(slot < rootSize ? as<Ref>(root)[slot] : room[slot - rootSize]);
      stage = Stage::Called;
    }
    if (frame != root && as<PyObject*>(frame) >= thread->datastack_top) {
      pushFrame(thread, frame);
    }
    if (stage != Stage::Ran && stage != Stage::Entry) {
      moveTo(frame, place);
    }
  }
  if (stage == Stage::Calling) {
    // No call is made from a handler whose exception is not. Making it may take the callee's place.
    std::array<PyObject*, kLargestInlinedFrame> callee;  // NOLINT(*-member-init)
    std::copy_n(thread->datastack_top, callee.size(), callee.begin());
    makeException({thread, thread->current_frame}, stage);
    std::ranges::copy(callee, thread->datastack_top);
    pushFrame(thread, as<PyFrame>(thread->datastack_top));
    stage = Stage::Entry;
  }
  return stoppedAt(stage);
}

}  // namespace tierup::python
