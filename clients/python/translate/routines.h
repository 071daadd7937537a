// The helpers that are written in micro-ops, and compiled in place of each call.
#pragma once

#include "clients/python/translate/description.h"

namespace tierup::python {

// FrameProtocol of tierup.proto.
void emitSavePosition(Emitter& e);
void emitPushFrame(Emitter& e);
void emitPopFrame(Emitter& e);
/// (thread, caller's frame, callee's frame, its Function, its size in slots): calls the function
/// whose parameters are in place. Gives the result; or 0 if it raised, or the caller's epoch is
/// over. State::result has it in any case.
void emitCallPython(Emitter& e);
/// Unlinks the frame of a generator that yields or ends.
void emitLeaveGenerator(Emitter& e, Val thread, Val frame, Val newState);
/// (thread, caller's frame, generator's frame, its Function, the reference that is sent, Arrival):
/// the same for a generator that can be resumed.
void emitResumeGenerator(Emitter& e);
/// Suspends a generator whose position is saved. The third parameter is its new state.
void emitYield(Emitter& e);
/// As `unlink` of frames.h.
void emitUnlink(Emitter& e, Val thread, Val frame);

// ReferenceCounts and Box of tierup.proto.
void emitRetain(Emitter& e);
void emitRelease(Emitter& e);
void emitOpenInt(Emitter& e);
void emitTestInt(Emitter& e);
void emitMakeInt(Emitter& e);
void emitOpenFloat(Emitter& e);
void emitTestFloat(Emitter& e);
void emitMakeFloat(Emitter& e);

/// (object, offset): the address there. Different offsets do not overlap.
void emitFieldAt(Emitter& e);
/// (dictionary): its table.
void emitKeysOf(Emitter& e);
/// (dictionary, name, a guess at its position): as `findName`.
void emitEntryAt(Emitter& e);
void emitStringsEqual(Emitter& e);
/// These look in the first place that a key could have, and leave the rest to the helper in C.
void emitProbeDictForString(Emitter& e);
void emitProbeDictForInt(Emitter& e);
void emitProbeSetForString(Emitter& e);
void emitProbeSetForInt(Emitter& e);

}  // namespace tierup::python
