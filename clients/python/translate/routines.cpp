#include "clients/python/translate/routines.h"

#include "clients/python/runtime/numbers.h"

namespace tierup::python {
namespace {

using namespace field;
using enum Likelihood;

void finishRoutine(Emitter& e) { e.returnValue(e.integer(0)); }

void link(Emitter& e, Val thread, Val caller, Val frame) {
  e.store(kFramePrevious, frame, caller);
  e.store(kFrameEpoch, frame, e.load(kFrameEpoch, caller));
  e.store(kThreadFrame, thread, frame);
  e.store(kThreadDepthLeft, thread, e.load(kThreadDepthLeft, thread) - 1);
}

/// As `pushFrame` of frames.h. Code objects that are immortal stay so under any count.
void push(Emitter& e, Val thread, Val caller, Val frame, Val slots) {
  const Val function = e.load(kFrameFunction, frame) & ~Py_TAG_REFCNT;
  const Val code = e.load(kFunctionCode, function);
  e.store(kCount, code, e.load(kCount, code) + 1);
  e.store(kFrameCode, frame, code);
  e.store(kFrameGlobals, frame, e.load(kFunctionGlobals, function));
  e.store(kFrameBuiltins, frame, e.load(kFunctionBuiltins, function));
  e.store(kFrameNames, frame, e.integer(0));
  e.store(kFrameObject, frame, e.integer(0));
  e.store(kFramePosition, frame, code + offsetof(PyCodeObject, co_code_adaptive));
  e.store(kFrameMarks, frame, e.integer(0));
  e.store(kDataStackTop, thread, frame + (slots << kPointerShift));
  link(e, thread, caller, frame);
}
static_assert(kCalledNatively == 0 && FRAME_OWNED_BY_THREAD == 0);

Val isPushed(Emitter& e, Val thread, Val frame) {
  return below(frame, e.load(kDataStackTop, thread));
}

/// Goes to `other` unless the first parameter is an object of the type.
void requireType(Emitter& e, Helper type, Label other) {
  e.when(e.param(1, Rep::Bool), Unknown, [&] { e.jumpIf(equal(e.param(0), 0), other); });
  e.jumpIf(!equal(e.load(kBuiltinType, e.param(0)), external(e, type)), other, Rare);
}

void returnIfMade(Emitter& e) {
  e.when(!equal(e.param(0), TIERUP_UNMADE), Unknown, [&] { e.returnValue(e.param(0)); });
}

/// Runs a function's code in the frame that `start` links, as `run` of frames.h does, and gives the
/// routine's result. `end` is the top of the data stack then.
template <typename Start, typename WithoutRoom>
void runCode(Emitter& e, Val function, Val frame, Val end, const Start& start,
             const WithoutRoom& withoutRoom) {
  const Val thread = e.param(0);
  const Variable result = e.newVariable(Rep::Int);
  const Label noRoom = e.newLabel();
  const Label done = e.newLabel();
  // As StackRoom and mayRunNatively.
  e.jumpIf(!below(end + (kInlineRoom << kPointerShift), e.load(kDataStackLimit, thread)), noRoom,
           Rare);
  e.jumpIf(atMost(e.load(kThreadDepthLeft, thread), kDepthMargin), noRoom, Rare);
  const Val top = e.load(shifted(kCStackTop, runningLayout.threadShift), thread);
  e.jumpIf(!below(top - e.op(Opcode::StackPointer),
                  (top - e.load(shifted(kCStackLimit, runningLayout.threadShift), thread)) >>
                      kStackShareShift),
           noRoom, Rare);
  start();
  e.write(result, e.op(Opcode::CallNative, e.load(kFunctionEntry, function), frame, end));
  e.jumpIf(!below(e.read(result), kLowestObject), done, Usual);
  e.write(result, e.call(Helper::Finish, {thread, frame, e.read(result)}));
  e.jump(done);
  e.place(noRoom);
  e.write(result, withoutRoom());
  e.place(done);
  const Val shared = external(e, Helper::State);
  e.store(kStateResult, shared, e.read(result));
  e.when(!equal(e.load(kFrameEpoch, e.param(1)), e.load(kStateEpoch, shared)), Rare,
         [&] { e.returnValue(e.integer(0)); });
  e.returnValue(e.read(result));
}

}  // namespace

void emitSavePosition(Emitter& e) {
  const Val frame = e.param(0);
  const Val offset = e.param(2);
  e.store(kFramePosition, frame,
          e.param(1) + ((offset >> Place::kUnitShift) * sizeof(_Py_CODEUNIT)));
  e.store(kFrameTop, frame,
          frame + (((offset & Place::kMostHeight) + kFirstLocalSlot) << kPointerShift));
  finishRoutine(e);
}

void emitPushFrame(Emitter& e) {
  e.when(!isPushed(e, e.param(0), e.param(2)), Unknown,
         [&] { push(e, e.param(0), e.param(1), e.param(2), e.param(3)); });
  e.returnValue(e.param(2));
}

void emitUnlink(Emitter& e, Val thread, Val frame) {
  // As `forgetIfProfiled`.
  if (kProfiledFrameOffset != 0) {
    const Val record = thread + kProfiledFrameOffset;
    e.when(equal(e.load(kProfiledFrame, record), frame), Rare, [&] {
      e.store(kProfiledFrame, record, e.load(kFramePrevious, frame));
      e.store(kProfiledChanges, record, e.load(kProfiledChanges, record) + 1);
    });
  }
  e.store(kThreadFrame, thread, e.load(kFramePrevious, frame));
  e.store(kThreadDepthLeft, thread, e.load(kThreadDepthLeft, thread) + 1);
}

void emitPopFrame(Emitter& e) {
  const Val thread = e.param(0);
  const Val frame = e.param(1);
  e.when(isPushed(e, thread, frame), Unknown, [&] {
    const Val code = e.load(kFrameCode, frame);
    const Val count = e.load(kCount, code);
    // The interpreter must hand the frame to its object, or free the code.
    e.when(either(!equal(e.load(kFrameObject, frame), 0), equal(count, 1)), Rare,
           [&] { e.returnValue(e.boolean(false)); });
    e.store(kCount, code, count - 1);
    e.store(kDataStackTop, thread, frame);
    emitUnlink(e, thread, frame);
  });
  e.returnValue(e.boolean(true));
}

void emitCallPython(Emitter& e) {
  const Val thread = e.param(0);
  const Val callee = e.param(2);
  runCode(
      e, e.param(3), callee, callee + (e.param(4) << kPointerShift),
      [&] { push(e, thread, e.param(1), callee, e.param(4)); },
      [&] { return e.call(Helper::CallWithoutRoom, {thread, callee}); });
}

void emitResumeGenerator(Emitter& e) {
  const Val thread = e.param(0);
  const Val caller = e.param(1);
  const Val frame = e.param(2);
  const Val sent = e.param(4);
  // As `resumeFrame` of generators.h.
  const auto start = [&] {
    const Val top = e.load(kFrameTop, frame);
    e.store(Field{Width::I64, memory::kFrames}, top, sent);
    e.store(kFrameTop, frame, top + sizeof(Ref));
    e.store(kGeneratorState, frame, e.integer(FRAME_EXECUTING));
    e.store(kGeneratorOuterHandled, frame, e.load(kThreadHandled, thread));
    e.store(kThreadHandled, thread, frame + kGeneratorHandled.offset);
    e.store(kFrameArrival, frame, e.param(5));
    link(e, thread, caller, frame);
  };
  runCode(e, e.param(3), frame, e.load(kDataStackTop, thread), start,
          [&] { return e.call(Helper::ResumeWithoutRoom, {thread, frame, sent}); });
}

void emitLeaveGenerator(Emitter& e, Val thread, Val frame, Val newState) {
  e.store(kGeneratorState, frame, newState);
  e.store(kThreadHandled, thread, e.load(kGeneratorOuterHandled, frame));
  e.store(kGeneratorOuterHandled, frame, e.integer(0));
  emitUnlink(e, thread, frame);
  e.store(kFramePrevious, frame, e.integer(0));
  e.store(kFrameArrival, frame, e.integer(0));
}

void emitYield(Emitter& e) {
  const Val frame = e.param(1);
  e.store(kFramePosition, frame, e.load(kFramePosition, frame) + sizeof(_Py_CODEUNIT));
  emitLeaveGenerator(e, e.param(0), frame, e.param(2));
  finishRoutine(e);
}

void emitRetain(Emitter& e) {
  const Val value = e.param(0, Rep::Value);
  e.when(e.isType(value, setOf(Leaf::Owned)), Unknown, [&] {
    const Val count = e.load(kCount, e.unbox(value));
    e.when(!less(count, 0), Unknown, [&] { e.store(kCount, e.unbox(value), count + 1); });
  });
  finishRoutine(e);
}

void emitRelease(Emitter& e) {
  const Val value = e.param(0, Rep::Value);
  const Label done = e.newLabel();
  e.jumpIf(!e.isType(value, setOf(Leaf::Owned)), done);
  const Val count = e.load(kCount, e.unbox(value));
  e.jumpIf(less(count, 0), done);
  e.when(atMost(count, e.load(kStateLastCount, external(e, Helper::State))), Rare,
         [&] { e.returnValue(e.call(Helper::Free, {e.unbox(value)})); });
  e.store(kCount, e.unbox(value), count - 1);
  e.place(done);
  e.returnValue(e.boolean(true));
}

void emitOpenInt(Emitter& e) {
  const Val object = e.param(0);
  const Label other = e.newLabel();
  requireType(e, Helper::IntType, other);
  const Val tag = e.load(kIntTag, object);
  e.when(!below(tag, 2 << _PyLong_NON_SIZE_BITS), Rare,
         [&] { e.returnValue(e.call(Helper::WideInt, {object})); });
  e.returnValue((e.integer(1) - (tag & _PyLong_SIGN_MASK)) * e.load(kIntDigit, object));
  e.place(other);
  e.returnValue(e.integer(kNoInt));
}

void emitTestInt(Emitter& e) { e.returnValue(!equal(e.param(2), kNoInt)); }

void emitMakeInt(Emitter& e) {
  const Val number = e.param(1);
  returnIfMade(e);
  e.when(below(number - kLeastSmallInt, kGreatestSmallInt - kLeastSmallInt + 1), Unknown,
         [&] { e.returnValue(external(e, Helper::Zero) + (number * sizeof(PyLongObject))); });
  e.returnValue(e.call(Helper::AllocateInt, {number, e.param(2), e.param(3)}));
}

void emitOpenFloat(Emitter& e) {
  const Label other = e.newLabel();
  requireType(e, Helper::FloatType, other);
  e.returnValue(e.load(kFloatValue, e.param(0)));
  e.place(other);
  e.returnValue(e.number(0));
}

void emitTestFloat(Emitter& e) {
  const Label other = e.newLabel();
  requireType(e, Helper::FloatType, other);
  e.returnValue(e.boolean(true));
  e.place(other);
  e.returnValue(e.boolean(false));
}

void emitMakeFloat(Emitter& e) {
  const Val number = e.param(1, Rep::Float);
  const Val donor = e.param(3);
  const Label fresh = e.newLabel();
  const Label slowly = e.newLabel();
  returnIfMade(e);
  e.jumpIf(!equal(e.load(kStateHasAskedId, external(e, Helper::State)), 0), slowly, Rare);
  e.jumpIf(equal(donor, 0), fresh, Unknown);
  e.jumpIf(!equal(e.load(kCount, donor), 1), fresh, Rare);
  e.jumpIf(!equal(e.load(kBuiltinType, donor), external(e, Helper::FloatType)), fresh, Rare);
  e.store(kFloatValue, donor, number);
  e.store(kCount, donor, e.param(2) + 1);
  e.returnValue(donor);
  e.place(fresh);
  // As `takeSpare`.
  const Val list = external(e, Helper::SpareFloats);
  const Val spare = e.load(kFirstSpare, list);
  e.jumpIf(equal(spare, 0), slowly, Rare);
  e.store(kFirstSpare, list, e.load(kWholeCount, spare));
  e.store(kSpareCount, list, e.load(kSpareCount, list) - 1);
  e.store(kWholeCount, spare, e.param(2));
  e.store(kFloatValue, spare, number);
  e.returnValue(spare);
  e.place(slowly);
  e.returnValue(e.call(Helper::AllocateFloat, {number, e.param(2)}));
}

void emitFieldAt(Emitter& e) { e.returnValue(e.param(0) + e.param(1)); }

void emitKeysOf(Emitter& e) { e.returnValue(e.load(kDictKeys, e.param(0))); }

void emitEntryAt(Emitter& e) {
  const Val keys = e.load(kDictKeys, e.param(0));
  const Val position = e.param(2);
  const Label none = e.newLabel();
  e.jumpIf(!equal(e.load(kKeysKind, keys), DICT_KEYS_UNICODE), none, Rare);
  e.jumpIf(!less(position, e.load(kKeysEntries, keys)), none, Rare);
  const Val entry = keys + offsetof(PyDictKeysObject, dk_indices) +
                    (e.integer(1) << e.load(kKeysLogIndexBytes, keys)) +
                    (position * sizeof(PyDictUnicodeEntry));
  e.jumpIf(!equal(e.load(kEntryKey, entry), e.param(1)), none, Rare);
  e.returnValue(entry + offsetof(PyDictUnicodeEntry, me_value));
  e.place(none);
  e.returnValue(e.call(Helper::FindName, {e.param(0), e.param(1)}));
}

void emitStringsEqual(Emitter& e) {
  const Val left = e.param(0);
  const Val right = e.param(1);
  const Label differ = e.newLabel();
  e.when(equal(left, right), Unknown, [&] { e.returnValue(e.boolean(true)); });
  e.jumpIf(both(hasBits(e.load(kStringState, left), kInternedBits),
                hasBits(e.load(kStringState, right), kInternedBits)),
           differ);
  e.jumpIf(!equal(e.load(kStringLength, left), e.load(kStringLength, right)), differ);
  e.returnValue(e.call(Helper::StringsEqualSlowly, {left, right}));
  e.place(differ);
  e.returnValue(e.boolean(false));
}

}  // namespace tierup::python
