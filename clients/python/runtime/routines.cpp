#include "clients/python/runtime/routines.h"

#include "clients/python/runtime/description.h"

namespace tierup::python {
namespace {

using namespace field;
using enum Likelihood;

void finish(Emitter& e) { e.returnValue(e.integer(0)); }

Val fitsSmallInt(Val number) {
  return below(number + _PY_NSMALLNEGINTS, _PY_NSMALLNEGINTS + _PY_NSMALLPOSINTS);
}

/// Gives the new frame's depth.
Val openFrame(Emitter& e, Val caller, Val frame) {
  const Val depth = e.load(kFrameDepth, caller) + 1;
  e.store(kFrameCaller, frame, caller);
  e.store(kFrameShown, frame, e.integer(0));
  e.store(kFrameDepthAndTrap, frame, depth & UINT32_MAX);
  return depth;
}

}  // namespace

void emitSavePosition(Emitter& e) {
  e.store(kFramePosition, e.param(0), e.param(1) + e.param(2));
  finish(e);
}

void emitPushFrame(Emitter& e) {
  openFrame(e, e.param(1), e.param(2));
  e.returnValue(e.param(2));
}

void emitRestoreFrame(Emitter& e) {
  const Val shown = e.load(kFrameShown, e.param(1));
  const Label done = e.newLabel();
  e.jumpIf(equal(shown, 0), done);
  e.jumpIf(equal(e.load(kThreadFrame, e.param(0)), shown), done);
  e.call(Helper::UnlinkInlined, {e.param(0), e.param(1)});
  e.place(done);
  finish(e);
}

void emitCallPython(Emitter& e) {
  const Val thread = e.param(0);
  const Val frame = e.param(2);
  const Val depth = openFrame(e, e.param(1), frame);
  e.store(kFramePosition, frame, e.param(4));
  const Variable status = e.newVariable(Rep::Int);
  const Label slow = e.newLabel();
  e.write(status, e.integer(-1));
  // As hasRoom.
  constexpr auto kOffsetMask = static_cast<int64_t>(Segment::kBytes - 1);
  e.jumpIf(!less(depth + Segment::kDepthMargin, e.load(kThreadDepthLimit, thread)), slow, Rare);
  e.jumpIf(!below(frame & kOffsetMask, Segment::kUsableBytes), slow, Rare);
  e.jumpIf(below(e.op(Opcode::StackPointer), e.load(kSegmentStackLimit, frame & ~kOffsetMask)),
           slow, Rare);
  e.write(status, e.op(Opcode::CallNative, e.load(kFunctionEntry, e.param(3)), frame, frame));
  e.jumpIf(!equal(e.read(status), kReturned), slow, Rare);
  finish(e);
  e.place(slow);
  e.call(Helper::FinishCall, {thread, e.param(1), frame, e.read(status)});
  finish(e);
}

void emitRetain(Emitter& e) {
  const Val value = e.param(0, Rep::Value);
  e.when(e.isType(value, kObject), Unknown, [&] {
    const Val count = e.load(kCount, e.unbox(value));
    e.when(!less(count, 0), Unknown, [&] { e.store(kCount, e.unbox(value), count + 1); });
  });
  finish(e);
}

void emitRelease(Emitter& e) {
  const Val value = e.param(0, Rep::Value);
  const Label done = e.newLabel();
  e.jumpIf(!e.isType(value, kObject), done);
  const Val count = e.load(kCount, e.unbox(value));
  e.jumpIf(less(count, 0), done);
  e.store(kCount, e.unbox(value), count - 1);
  e.jumpIf(!equal(count, 1), done, Usual);
  e.returnValue(e.call(Helper::Free, {e.unbox(value)}));
  e.place(done);
  e.returnValue(e.boolean(true));
}

void emitRebox(Emitter& e) {
  const Val old = e.param(0);
  const Val value = e.param(1, Rep::Value);
  const Label slow = e.newLabel();
  e.when(e.isType(value, kFloat), Unknown, [&] {
    e.jumpIf(equal(old, 0), slow);
    e.jumpIf(!equal(e.load(kCount, old), 1), slow, Rare);
    e.jumpIf(!equal(e.load(kBuiltinType, old), e.param(2)), slow, Rare);
    e.store(kFloatValue, old, e.unbox(value, Rep::Float));
    e.returnValue(old);
  });
  const Val number = e.unbox(value);
  e.jumpIf(!fitsSmallInt(number), slow);
  e.when(!equal(old, 0), Unknown, [&] { e.jumpIf(!less(e.load(kCount, old), 0), slow, Rare); });
  e.returnValue(e.param(3) + (number * sizeof(PyLongObject)));
  e.place(slow);
  e.returnValue(e.call(Helper::ReboxSlowly, {old, value}));
}

void emitReference(Emitter& e) {
  const Val value = e.param(0, Rep::Value);
  const Val bits = e.unbox(value);
  e.when(e.isType(value, kObject), Unknown,
         [&] { e.returnValue(bits | (e.load(kObjectFlags, bits) & _Py_IMMORTAL_FLAGS)); });
  e.when(e.isType(value, kNull), Unknown, [&] { e.returnValue(e.integer(PyStackRef_NULL_BITS)); });
  e.when(both(e.isType(value, kInt), fitsSmallInt(bits)), Unknown,
         [&] { e.returnValue(e.param(1) + (bits * sizeof(PyLongObject)) + Py_TAG_REFCNT); });
  e.returnValue(e.call(Helper::ReferenceSlowly, {value}));
}

void emitIntOf(Emitter& e) {
  const Val value = e.param(0, Rep::Value);
  const Label none = e.newLabel();
  e.jumpIf(!e.isType(value, kObject), none);
  const Val object = e.unbox(value);
  e.jumpIf(!equal(e.load(kBuiltinType, object), e.param(1)), none, Rare);
  const Val tag = e.load(kIntTag, object);
  e.when(!below(tag, 2 << _PyLong_NON_SIZE_BITS), Rare,
         [&] { e.returnValue(e.call(Helper::WideInt, {object})); });
  const Val digit = e.load(kIntDigit, object);
  e.returnValue((e.integer(1) - (tag & _PyLong_SIGN_MASK)) * digit);
  e.place(none);
  e.returnValue(e.integer(kNoInt));
}

void emitIsFloat(Emitter& e) {
  const Val value = e.param(0, Rep::Value);
  e.when(!e.isType(value, kObject), Unknown, [&] { e.returnValue(e.boolean(false)); });
  e.returnValue(equal(e.load(kBuiltinType, e.unbox(value)), e.param(1)));
}

void emitFloatOf(Emitter& e) {
  const Val value = e.param(0, Rep::Value);
  e.when(!e.isType(value, kObject), Unknown, [&] { e.returnValue(e.number(0)); });
  e.returnValue(e.load(kFloatValue, e.unbox(value)));
}

void emitFieldAt(Emitter& e) { e.returnValue(e.param(0) + e.param(1)); }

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
