#include "clients/lua/runtime/routines.h"

#include <functional>

#include "clients/lua/runtime/description.h"
#include "clients/lua/runtime/scalars.h"
#include "clients/lua/vm/bytecode.h"

namespace tierup::lua {
namespace {

using namespace field;
using enum Likelihood;

void finish(Emitter& e) { e.returnValue(e.integer(0)); }

Val slotAfter(Val slot, Val count) { return slot + (count << kSlotShift); }

/// Emits `body(n)` for each n from `from` up to, not including, `end`.
template <typename Body>
void repeat(Emitter& e, Val from, Val end, Likelihood ofAny, const Body& body) {
  e.when(less(from, end), ofAny, [&] {
    const Variable next = e.newVariable(Rep::Int);
    const Label again = e.newLabel();
    e.write(next, from);
    e.place(again);
    body(e.read(next));
    e.write(next, e.read(next) + 1);
    e.jumpIf(less(e.read(next), end), again);
  });
}

/// Stores nil in `slots[from]` up to, not including, `slots[end]`.
void padWithNil(Emitter& e, Val slots, Val from, Val end, Likelihood ofAny = Rare) {
  repeat(e, from, end, ofAny,
         [&](Val n) { e.store(kStackValue, slotAfter(slots, n), singleton(e, Leaf::Nil)); });
}

Val nodeMaskOf(Emitter& e, Val table) {
  return (e.integer(1) << e.load(kTableLogNodes, table)) - 1;
}

Val positionOfInteger(Emitter& e, Val table, Val key) {
  const Val modulus = nodeMaskOf(e, table) | 1;
  const Variable position = e.newVariable(Rep::Int);
  e.write(position, key);
  // The commonest such key is 0.
  e.when(!below(key, modulus), Unknown,
         [&] { e.write(position, key - (e.op(Opcode::UnsignedDiv, key, modulus) * modulus)); });
  return e.read(position);
}

/// Ends the routine with the slot of a key, in the chain that starts at a position.
void searchNodes(Emitter& e, Val table, Val position, Val key, int tag, Val absent) {
  const Variable node = e.newVariable(Rep::Int);
  const Label miss = e.newLabel();
  const Label end = e.newLabel();
  // The first probe is a copy, so that a hit takes no jump.
  const auto probe = [&](Likelihood ofMiss) {
    e.jumpIf(!equal(e.load(kNodeKey, e.read(node)), key), miss, ofMiss);
    e.jumpIf(!equal(e.load(kNodeKeyTag, e.read(node)), tag), miss, Rare);
    e.returnValue(e.read(node));
  };
  e.write(node, e.load(kTableNodes, table) + (position * sizeof(Node)));
  probe(Rare);
  e.place(miss);
  const Val step = e.load(kNodeNext, e.read(node));
  e.jumpIf(equal(step, 0), end);
  e.write(node, e.read(node) + (step * sizeof(Node)));
  probe(Unknown);
  e.place(end);
  e.returnValue(absent);
}

/// The end of a frame with so many registers. Sums that start from it share the shift.
Val frameEnd(Val slots, Val registers) { return slotAfter(slots, registers) + kSlotSize; }

/// The CallInfo for a call. Jumps if Lua would first have to make one, or to grow the stack. That
/// is luaD_precall's own test, so the stack overflows at the same depth.
Val frameForCall(Emitter& e, Val thread, Val caller, Val slots, Val arguments, Val registers,
                 Label slow) {
  const Val frame = e.load(kFrameNext, caller);
  const Val end = slotAfter(frameEnd(slots, registers), arguments);
  e.jumpIf(equal(frame, 0), slow, Rare);
  e.jumpIf(!below(end, e.load(kThreadStackEnd, thread)), slow, Rare);
  return frame;
}

void fillFrame(Emitter& e, Val thread, Val frame, Val slots, Val registers, Val word) {
  e.store(kFrameFunction, frame, slots);
  e.store(kFrameTop, frame, frameEnd(slots, registers));
  e.store(kFrameWord, frame, word);
  e.store(kThreadFrame, thread, frame);
}

/// A Lua function, as four of a routine's parameters.
struct Callee {
  Callee(Emitter& e, int first, bool isVarargUsual)
      : proto(e.param(first)),
        parameters(e.param(first + 1)),
        registers(e.param(first + 2)),
        mayBeVararg(e.param(first + 3, Rep::Bool)),
        expectsVararg(isVarargUsual) {}

  Val proto;
  Val parameters;
  Val registers;
  Val mayBeVararg;
  bool expectsVararg;
};

struct Entry {
  Val code;
  Val slots;
};

Entry usualEntry(Emitter& e, Val slots, Val arguments, const Callee& callee) {
  padWithNil(e, slots + kSlotSize, arguments, callee.parameters);
  e.when(callee.mayBeVararg, Unknown,
         [&] { e.store(kThreadTop, e.context(), slotAfter(slots, arguments + 1)); });
  return {e.load(kProtoEntry, callee.proto), slots};
}

/// What enterVararg does, where its counts may be constants and its jump is predicted by the site.
Entry movedEntry(Emitter& e, Val frame, Val slots, Val arguments, const Callee& callee,
                 Label refused) {
  e.jumpIf(equal(e.load(kProtoIsVararg, callee.proto), 0), refused);
  e.jumpIf(less(arguments, callee.parameters), refused, Rare);
  const Val sites = e.load(kProtoSites, callee.proto);
  e.jumpIf(equal(sites, 0), refused, Rare);
  const Val code = e.load(shifted(kSiteCode, sizeof(tierup_site)), sites);
  e.jumpIf(equal(code, 0), refused, Rare);
  const Val moved = slotAfter(slots, arguments + 1);
  const Val end = frameEnd(moved, callee.registers);
  e.jumpIf(!below(end, e.load(kThreadStackEnd, e.context())), refused, Rare);
  e.store(kPushedExtraArguments, frame, arguments - callee.parameters);
  e.store(kFrameFunction, frame, moved);
  e.store(kFrameTop, frame, end);
  e.store(kStackValue, moved, e.load(kStackValue, slots));
  repeat(e, e.integer(1), callee.parameters + 1, Unknown, [&](Val n) {
    e.store(kStackValue, slotAfter(moved, n), e.load(kStackValue, slotAfter(slots, n)));
    e.store(kStackValue, slotAfter(slots, n), singleton(e, Leaf::Nil));
  });
  return {code, moved};
}

/// Readies the arguments of a frame that is filled in.
Entry prepareEntry(Emitter& e, Val frame, Val slots, Val arguments, const Callee& callee) {
  if (!callee.expectsVararg) {
    return usualEntry(e, slots, arguments, callee);
  }
  const Variable code = e.newVariable(Rep::Int);
  const Variable start = e.newVariable(Rep::Int);
  const Label refused = e.newLabel();
  const Label done = e.newLabel();
  const auto choose = [&](const Entry& entry) {
    e.write(code, entry.code);
    e.write(start, entry.slots);
  };
  choose(movedEntry(e, frame, slots, arguments, callee, refused));
  e.jump(done);
  e.place(refused);
  choose(usualEntry(e, slots, arguments, callee));
  e.place(done);
  return {e.read(code), e.read(start)};
}

Entry reuseFrame(Emitter& e, Val frame, Val slots, Val arguments, const Callee& callee) {
  e.store(kFrameFunction, frame, slots);
  e.store(kFrameTop, frame, frameEnd(slots, callee.registers));
  e.store(kFrameStatus, frame, e.load(kFrameStatus, frame) | CIST_TAIL);
  return prepareEntry(e, frame, slots, arguments, callee);
}

/// Pushes the frame of a C function, for a routine whose parameters start as CallC's.
Val pushFrameOfC(Emitter& e, Label slow) {
  const Val thread = e.param(0);
  const Val slots = e.param(1);
  const Val arguments = e.param(2);
  const Val frame = frameForCall(e, thread, e.load(kThreadFrame, thread), slots, arguments,
                                 e.integer(LUA_MINSTACK), slow);
  e.store(kThreadTop, thread, slotAfter(slots, arguments + 1));
  fillFrame(e, thread, frame, slots, arguments + LUA_MINSTACK,
            (e.param(3) & UINT16_MAX) | (CIST_C << kStatusShift));
  return frame;
}

Val runFrame(Emitter& e, Val frame, const Entry& entry) {
  e.store(kFrameTrap, frame, e.integer(0));
  return e.op(Opcode::CallNative, entry.code, frame, entry.slots);
}

/// Whether a frame has given the results that are wanted, if that is not all of them.
Val hasResults(Emitter& e, Val status, Val wanted) {
  return !less(status, e.select(less(wanted, 0), e.integer(0), wanted) + TIERUP_RESULTS);
}

void setTopAfterResults(Emitter& e, Val thread, Val frame, Val count) {
  e.store(kThreadTop, thread, slotAfter(e.load(kFrameFunction, frame), count));
}

/// Lua counts the call of a metamethod or an iterator as a C call. `words` is a constant.
template <typename Combine>
void countHandlers(Emitter& e, Val thread, Val words, const Combine& combine) {
  const Val handlers = (words >> kHandlerShift) & kMostInlinedFrames;
  e.when(!equal(handlers, 0), Unknown, [&] {
    e.store(kThreadPushedCCalls, thread, combine(e.load(kThreadPushedCCalls, thread), handlers));
  });
}

template <typename Mark>
void emitBarrier(Emitter& e, const Mark& mark) {
  const Val object = e.param(0);
  const Val value = e.param(1, Rep::Value);
  const Label done = e.newLabel();
  e.jumpIf(!e.isType(value, kCollectable), done);
  e.jumpIf(!hasBits(e.load(kMarks, object), bitmask(BLACKBIT)), done);
  e.jumpIf(!hasBits(e.load(kMarks, e.unbox(value)), WHITEBITS), done, Usual);
  mark(object, e.unbox(value));
  e.place(done);
  finish(e);
}

}  // namespace

Val isNativeStackFull(Emitter& e) {
  return below(e.op(Opcode::StackPointer), e.load(kThreadStackLimit, e.context()));
}

void emitSavePosition(Emitter& e) {
  const Val nextPc = (e.param(2) >> Place::kPcShift) + 1;
  e.store(kFrameSavedPc, e.param(0), e.param(1) + (nextPc * sizeof(Instruction)));
  finish(e);
}

void emitPushFrame(Emitter& e) {
  const Val thread = e.param(0);
  const Val caller = e.param(1);
  const Variable frame = e.newVariable(Rep::Int);
  e.write(frame, e.load(kFrameNext, caller));
  e.when(equal(e.read(frame), 0), Rare,
         [&] { e.write(frame, call(e, Helper::ExtendFrames, {thread, caller})); });
  fillFrame(e, thread, e.read(frame), e.param(2), e.param(3), e.param(4));
  const Val extraArguments = (e.param(4) >> kExtraArgumentsShift) - 1;
  e.when(!less(extraArguments, 0), Unknown,
         [&] { e.store(kPushedExtraArguments, e.read(frame), extraArguments); });
  countHandlers(e, thread, e.param(4), std::plus());
  e.returnValue(e.read(frame));
}

void emitRestoreFrame(Emitter& e) {
  e.store(kThreadFrame, e.param(0), e.param(1));
  countHandlers(e, e.param(0), e.param(2), std::minus());
  finish(e);
}

template <bool ExpectsVararg>
void emitReplaceFrame(Emitter& e) {
  e.returnValue(reuseFrame(e, e.frame(), e.param(0), e.param(1), Callee(e, 2, ExpectsVararg)).code);
}

template <bool ExpectsVararg>
void emitCallLua(Emitter& e) {
  const Val thread = e.param(0);
  const Val slots = e.param(1);
  const Val arguments = e.param(2);
  const Val wanted = e.param(3);
  const Callee callee(e, 4, ExpectsVararg);
  const Val isInlined = e.param(8, Rep::Bool);
  const Label slow = e.newLabel();
  const Val caller = e.select(isInlined, e.load(kThreadFrame, thread), e.frame());
  const Val frame = frameForCall(e, thread, caller, slots, arguments, callee.registers, slow);
  e.jumpIf(isNativeStackFull(e), slow, Rare);
  fillFrame(e, thread, frame, slots, callee.registers, wanted & UINT16_MAX);
  const Val status = runFrame(e, frame, prepareEntry(e, frame, slots, arguments, callee));
  const Label done = e.newLabel();
  e.when(!hasResults(e, status, wanted), Rare, [&] {
    // Finding the frame again saves a register during the call.
    call(e, Helper::FinishCall,
         {thread, e.select(isInlined, frame, e.load(kFrameNext, e.frame())), status});
    e.jump(done);
  });
  e.when(less(wanted, 0), Unknown, [&] {
    setTopAfterResults(e, thread, e.load(kThreadFrame, thread), status - TIERUP_RESULTS);
  });
  // RestoreFrame follows a call from an inlined frame.
  e.when(!isInlined, Unknown, [&] { e.store(kThreadFrame, thread, caller); });
  e.place(done);
  finish(e);
  e.place(slow);
  call(e, Helper::CallSlowly, {thread, slots, arguments, wanted});
  finish(e);
}

template <bool ExpectsVararg>
void emitTailCallLua(Emitter& e) {
  const Val thread = e.param(0);
  const Val arguments = e.param(2);
  const Val origin = e.param(3);
  const Val frame = e.load(kThreadFrame, thread);
  repeat(e, e.integer(0), arguments + 1, Usual, [&](Val n) {
    e.store(kStackValue, slotAfter(origin, n), e.load(kStackValue, slotAfter(e.param(1), n)));
  });
  const Callee callee(e, 4, ExpectsVararg);
  const Val status = runFrame(e, frame, reuseFrame(e, frame, origin, arguments, callee));
  const Val wanted = e.load(kFrameWanted, frame);
  e.when(!hasResults(e, status, wanted), Rare, [&] {
    call(e, Helper::FinishCall, {thread, frame, status});
    finish(e);
  });
  // An exit takes a metamethod's result from the top.
  setTopAfterResults(e, thread, frame, e.select(less(wanted, 0), status - TIERUP_RESULTS, wanted));
  finish(e);
}

template void emitReplaceFrame<false>(Emitter& e);
template void emitReplaceFrame<true>(Emitter& e);
template void emitCallLua<false>(Emitter& e);
template void emitCallLua<true>(Emitter& e);
template void emitTailCallLua<false>(Emitter& e);
template void emitTailCallLua<true>(Emitter& e);

void emitCallC(Emitter& e) {
  const Val thread = e.param(0);
  const Val slots = e.param(1);
  const Val arguments = e.param(2);
  const Val wanted = e.param(3);
  const Label slow = e.newLabel();
  const Label unusual = e.newLabel();
  const Val frame = pushFrameOfC(e, slow);
  // It takes only the thread, and gives an `int`.
  const Val count = e.op(Opcode::CallNative, e.param(4), frame, slots) & UINT32_MAX;
  // It may have set a hook, or marked a slot to be closed.
  e.jumpIf(!equal(e.load(kThreadHooks, thread), 0), unusual, Rare);
  e.jumpIf(!equal(e.load(kFrameWanted, frame), wanted), unusual, Rare);
  const Val to = e.load(kFrameFunction, frame);
  const Val from = e.load(kThreadTop, thread) - (count << kSlotShift);
  const Val taken = e.select(less(wanted, 0), count, wanted);
  const auto copy = [&](Val n) {
    e.store(kStackValue, slotAfter(to, n), e.load(kStackValue, slotAfter(from, n)));
  };
  const Label copied = e.newLabel();
  e.when(equal(wanted, 0), Unknown, [&] { e.jump(copied); });
  e.when(equal(wanted, 1), Unknown, [&] {
    e.jumpIf(equal(count, 0), unusual, Rare);
    copy(e.integer(0));
    e.jump(copied);
  });
  repeat(e, e.integer(0), e.select(less(count, taken), count, taken), Usual, copy);
  padWithNil(e, to, count, taken, Unknown);
  e.place(copied);
  e.store(kThreadTop, thread, slotAfter(to, taken));
  e.store(kThreadFrame, thread, e.load(kFramePrevious, frame));
  finish(e);
  e.place(unusual);
  call(e, Helper::EndCall, {thread, frame, count});
  finish(e);
  e.place(slow);
  call(e, Helper::CallSlowly, {thread, slots, arguments, wanted});
  finish(e);
}

void emitYield(Emitter& e) {
  const Val thread = e.param(0);
  const Label slow = e.newLabel();
  // The upper half counts the calls that cannot be yielded across.
  e.jumpIf(!below(e.load(kThreadPushedCCalls, thread), UINT16_MAX + 1), slow, Rare);
  const Val frame = pushFrameOfC(e, slow);
  e.store(kFrameContinuation, frame, e.integer(0));
  e.store(kFrameYielded, frame, e.param(2));
  e.store(kThreadStatus, thread, e.integer(LUA_YIELD));
  e.when(e.param(4, Rep::Bool), Unknown,
         [&] { call(e, Helper::Unwind, {thread, e.integer(LUA_YIELD)}); });
  finish(e);
  e.place(slow);
  call(e, Helper::CallSlowly, {thread, e.param(1), e.param(2), e.param(3)});
  finish(e);
}

void emitCallValue(Emitter& e) {
  const Val thread = e.param(0);
  e.store(kThreadTop, thread, slotAfter(e.param(1), e.param(2) + 1));
  const Val frame = call(e, Helper::StartCall, {thread, e.param(1), e.param(3)});
  e.when(!equal(frame, 0), Rare, [&] { call(e, Helper::RunFrame, {thread, frame}); });
  finish(e);
}

void emitIsCollectionDue(Emitter& e) {
  const Val globals = e.load(kThreadGlobals, e.context());
  e.when(less(e.integer(0), e.load(kGlobalDebt, globals)), Rare,
         [&] { e.returnValue(equal(e.load(kGlobalStopped, globals), 0)); });
  e.returnValue(e.boolean(false));
}

// One byte of debt, and no more memory in use: a loop that waits for a collection gets one, and a
// loop that only computes is seldom stopped for one.
void emitSkippedAllocation(Emitter& e) {
  const Val globals = e.load(kThreadGlobals, e.param(0));
  e.store(kGlobalDebt, globals, e.load(kGlobalDebt, globals) + 1);
  e.store(kGlobalPaidBytes, globals, e.load(kGlobalPaidBytes, globals) - 1);
  finish(e);
}

void emitBarrierBack(Emitter& e) {
  emitBarrier(e, [&](Val table, Val) { call(e, Helper::MarkBack, {e.context(), table}); });
}

void emitBarrierForward(Emitter& e) {
  emitBarrier(e, [&](Val object, Val value) {
    call(e, Helper::MarkForward, {e.context(), object, value});
  });
}

void emitClosedCell(Emitter& e) { e.returnValue(e.param(0) + offsetof(UpVal, u.value)); }

void emitCloseUpvalues(Emitter& e) {
  const Val highest = e.load(kThreadOpenUpvalues, e.context());
  e.when(!equal(highest, 0), Usual, [&] {
    e.when(!below(e.load(kUpvalueCell, highest), e.param(0)), Unknown,
           [&] { call(e, Helper::CloseSlowly, {e.context(), e.param(0)}); });
  });
  finish(e);
}

void emitFindField(Emitter& e) {
  const Val table = e.param(0);
  const Val key = e.param(1);
  const Val clue = e.param(2);
  const Val absent = e.param(4);
  const auto is = [&](FieldSearch search) { return equal(e.param(5), Emitter::raw(search)); };
  e.when(is(FieldSearch::Settled), Unknown, [&] { e.returnValue(clue); });
  e.when(is(FieldSearch::Probe), Unknown, [&] {
    searchNodes(e, table, clue & nodeMaskOf(e, table), key, ctb(LUA_VSHRSTR), absent);
  });
  const Val cache = clue + e.param(3);
  const Val shape = e.load(kTableShape, table);
  const auto tryPresent = [&](Likelihood likelihood) {
    e.when(equal(shape, e.load(kCachedShape, cache)), likelihood,
           [&] { e.returnValue(e.load(kTableNodes, table) + e.load(kCachedOffset, cache)); });
  };
  e.when(is(FieldSearch::Present), Unknown, [&] { tryPresent(Usual); });
  e.when(is(FieldSearch::Either), Unknown, [&] { tryPresent(Unknown); });
  e.when(!is(FieldSearch::Present), Unknown, [&] {
    e.when(equal(shape, e.load(kCachedShapeWithout, cache)), Usual, [&] { e.returnValue(absent); });
  });
  e.returnValue(call(e, Helper::FindAndCache, {table, key, cache}));
}

void emitFindInNodes(Emitter& e) {
  const Val table = e.param(0);
  const Val key = e.param(1);
  searchNodes(e, table, positionOfInteger(e, table, key), key, LUA_VNUMINT, e.param(2));
}

void emitClaimNode(Emitter& e) {
  const Val table = e.param(0);
  const Val key = e.param(1);
  const Val nodes = e.load(kTableNodes, table);
  const Val node = nodes + (positionOfInteger(e, table, key) * sizeof(Node));
  const Label refused = e.newLabel();
  e.jumpIf(!e.isType(e.load(kEntryValue, node), kVacant), refused);
  e.jumpIf(equal(e.load(kTableShape, table), 0), refused, Rare);
  // A name is part of the shape, even with no value.
  e.jumpIf(equal(e.load(kNodeKeyTag, node), ctb(LUA_VSHRSTR)), refused, Rare);
  e.jumpIf(hasBits(e.load(kTableFlags, table), TIERUP_WATCHED), refused, Rare);
  e.jumpIf(!equal(e.load(kNodePresized, nodes), 0), refused, Rare);
  e.store(kNodeKey, node, key);
  e.store(kNodeKeyTag, node, e.integer(LUA_VNUMINT));
  e.returnValue(node);
  e.place(refused);
  e.returnValue(e.integer(0));
}

void emitArrayOf(Emitter& e) { e.returnValue(e.load(kTableArray, e.param(0))); }

void emitGetRaw(Emitter& e) {
  e.returnValue(
      e.load(kAnyValue, call(e, Helper::FindEntry, {e.param(0), e.param(1, Rep::Value)})));
}

void emitGetInherited(Emitter& e) {
  const Val slot =
      call(e, Helper::FindInherited, {e.context(), e.param(0), e.param(1, Rep::Value)});
  e.when(equal(slot, 0), Rare, [&] { e.returnValue(singleton(e, Leaf::Absent)); });
  const Val value = e.load(kAnyValue, slot);
  e.returnValue(e.select(e.isType(value, kVacant), singleton(e, Leaf::Nil), value));
}

void emitLacksHandler(Emitter& e) {
  const Val metatable = e.param(0);
  e.when(equal(metatable, 0), Unknown, [&] { e.returnValue(e.boolean(true)); });
  e.when(!hasBits(e.load(kTableFlags, metatable) >> e.param(1), 1), Rare, [&] {
    e.returnValue(!call(e, Helper::HasHandler, {e.context(), metatable, e.param(1)}));
  });
  e.returnValue(e.boolean(true));
}

// The cases in which luaH_getn answers `alimit` and changes nothing.
void emitLength(Emitter& e) {
  const Val table = e.param(0);
  const Val limit = e.load(kTableLimit, table);
  const Val end = slotAfter(e.load(kTableArray, table), limit);
  const Label slow = e.newLabel();
  const Label isWholeArray = e.newLabel();
  e.when(!equal(limit, 0), Usual, [&] {
    e.jumpIf(e.isType(e.load(shifted(kElementValue, -kSlotSize), end), kVacant), slow, Rare);
  });
  e.jumpIf(!hasBits(e.load(kTableFlags, table), BITRAS), isWholeArray);
  e.jumpIf(equal(limit & (limit - 1), 0), isWholeArray, Rare);
  e.jumpIf(!e.isType(e.load(kElementValue, end), kVacant), slow, Rare);
  e.returnValue(limit);
  e.place(isWholeArray);
  e.jumpIf(!equal(e.load(kTableShape, table), 0), slow, Rare);
  e.returnValue(limit);
  e.place(slow);
  e.returnValue(call(e, Helper::FindBorder, {table}));
}

void emitCharacter(Emitter& e) {
  const Val known = e.load(kJitCharacters, loadJit(e) + (e.param(0) * sizeof(TString*)));
  e.when(equal(known, 0), Rare,
         [&] { e.returnValue(call(e, Helper::NewCharacter, {e.context(), e.param(0)})); });
  e.returnValue(known);
}

void emitCompare(Emitter& e) {
  const Val left = e.param(0, Rep::Value);
  const Val right = e.param(1, Rep::Value);
  const auto answer = [&](Comparison comparison) {
    e.returnValue(e.integer(Emitter::raw(comparison)));
  };
  const Label slow = e.newLabel();
  const Label different = e.newLabel();
  const Label same = e.newLabel();
  e.when(!equal(e.op(Opcode::TagOf, left), e.op(Opcode::TagOf, right)), Unknown, [&] {
    e.jumpIf(both(e.isType(left, kNumber), e.isType(right, kNumber)), slow, Rare);
    e.jump(different);
  });
  e.jumpIf(e.isType(left, kVacant | kBoolean), same);
  e.jumpIf(e.isType(left, kFloat), slow, Rare);
  e.jumpIf(equal(e.unbox(left), e.unbox(right)), same);
  e.jumpIf(e.isType(left, setOf(Leaf::LongString, Leaf::Userdata)), slow, Rare);
  e.jumpIf(!e.isType(left, kTable), different);
  for (const Val table : {left, right}) {
    const Val metatable = e.load(kTableMetatable, e.unbox(table));
    e.jumpIf(!call(e, Helper::LacksHandler, {metatable, e.integer(TM_EQ)}), slow, Rare);
  }
  e.place(different);
  answer(Comparison::Different);
  e.place(same);
  answer(Comparison::Equal);
  e.place(slow);
  e.returnValue(call(e, Helper::CompareSlowly, {e.context(), left, right}));
}

// Code that also runs on Lua 5.1 does its bit operations with `%`. On whole numbers it is exact.
void emitFloatModulo(Emitter& e) {
  const Val dividend = e.param(0, Rep::Float);
  const Val divisor = e.param(1, Rep::Float);
  const Label slow = e.newLabel();
  const auto wholeFrom = [&](int64_t least, Val number) {
    constexpr int64_t kExactLimit = int64_t{1} << 53;
    const Val whole = e.op(Opcode::FloatToInt, number);
    e.jumpIf(!below(whole - least, kExactLimit), slow, Rare);
    e.jumpIf(!e.op(Opcode::FEq, e.op(Opcode::IntToFloat, whole), number), slow, Rare);
    return whole;
  };
  const Val x = wholeFrom(0, dividend);
  const Val y = wholeFrom(1, divisor);
  // A zero keeps its sign.
  e.when(equal(x, 0), Rare, [&] { e.returnValue(dividend); });
  e.when(equal(y & (y - 1), 0), Unknown,
         [&] { e.returnValue(e.op(Opcode::IntToFloat, x & (y - 1))); });
  e.returnValue(e.op(Opcode::IntToFloat, e.op(Opcode::FloorMod, x, y)));
  e.place(slow);
  e.returnValue(call(e, Helper::FloatModuloSlowly, {dividend, divisor}));
}

}  // namespace tierup::lua
