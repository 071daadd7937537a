// The bodies of the helpers that are compiled in place. Each comment gives the parameters.
#pragma once

#include "clients/sdk/emitter.h"

namespace tierup::lua {

/// The opposite of hasNativeStack.
sdk::Val isNativeStackFull(sdk::Emitter& e);

/// The first three are the FrameProtocol of tierup.proto.
void emitSavePosition(sdk::Emitter& e);
void emitPushFrame(sdk::Emitter& e);
void emitRestoreFrame(sdk::Emitter& e);
/// (thread, function's slot, arguments, results wanted, prototype, its parameters, its registers,
/// whether it may take `...`, whether the caller is inlined). With `ExpectsVararg`, it moves such a
/// callee's frame itself.
template <bool ExpectsVararg>
void emitCallLua(sdk::Emitter& e);
/// The same but for the last, with the frame's origin for the wanted results: a tail call from an
/// inlined frame, whose upvalues are closed. Both stacks must have room.
template <bool ExpectsVararg>
void emitTailCallLua(sdk::Emitter& e);
/// (thread, function's slot, arguments, results wanted, its address): the same for a C function.
void emitCallC(sdk::Emitter& e);
/// (thread, function's slot, arguments, results wanted, whether to unwind): `coroutine.yield`. If
/// it comes back, the region must return TIERUP_YIELDED.
void emitYield(sdk::Emitter& e);
/// (thread, function's slot, arguments, results wanted): the same for a value of any type.
void emitCallValue(sdk::Emitter& e);
/// (function's slot, arguments, prototype, its parameters, its registers, whether it may take
/// `...`): gives the region's own frame to a tail call, whose values are in place. Gives the code.
template <bool ExpectsVararg>
void emitReplaceFrame(sdk::Emitter& e);

/// ()
void emitIsCollectionDue(sdk::Emitter& e);
/// (thread)
void emitSkippedAllocation(sdk::Emitter& e);
/// (table, value) and (object, value): luaC_barrierback and luaC_barrier.
void emitBarrierBack(sdk::Emitter& e);
void emitBarrierForward(sdk::Emitter& e);

/// (upvalue): the address of its value, once it is closed.
void emitClosedCell(sdk::Emitter& e);
/// (slot): luaF_closeupval.
void emitCloseUpvalues(sdk::Emitter& e);

/// (table, short string, clue, offset, the slot that stands for an absent key, FieldSearch): the
/// key's slot. The clue is the key's hash, or its slot, or with the offset the address of a cache.
void emitFindField(sdk::Emitter& e);
/// (table, integer, the slot that stands for an absent key): the key's slot in the hash part.
void emitFindInNodes(sdk::Emitter& e);
/// (table, an integer that is no key of it): makes that the key of its main node, and gives the
/// slot, if Lua would do no more than that. Otherwise 0.
void emitClaimNode(sdk::Emitter& e);
/// (table)
void emitArrayOf(sdk::Emitter& e);
/// (table, key): the value of a key of any type.
void emitGetRaw(sdk::Emitter& e);
/// (metatable or 0, key): the value that __index tables give, or Absent if a function would.
void emitGetInherited(sdk::Emitter& e);
/// (metatable or 0, an event up to TM_EQ): whether there is no handler. Storing an event's
/// name in a table writes its flags, so the answer holds until the header class is written.
void emitLacksHandler(sdk::Emitter& e);
/// (table): luaH_getn.
void emitLength(sdk::Emitter& e);
/// (code): the string of one byte, or null if memory is short.
void emitCharacter(sdk::Emitter& e);
/// (value, value): as compareValues.
void emitCompare(sdk::Emitter& e);
/// (float, float): `%`.
void emitFloatModulo(sdk::Emitter& e);

}  // namespace tierup::lua
