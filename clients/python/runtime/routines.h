// The bodies of the helpers that are compiled in place. Each comment gives the parameters.
#pragma once

#include "clients/sdk/emitter.h"

namespace tierup::python {

/// The first three are the FrameProtocol of tierup.proto, and the next two its ReferenceCounts.
void emitSavePosition(sdk::Emitter& e);
void emitPushFrame(sdk::Emitter& e);
void emitRestoreFrame(sdk::Emitter& e);
void emitRetain(sdk::Emitter& e);
void emitRelease(sdk::Emitter& e);
/// (thread, caller's frame, callee's frame, its Function, that one's position)
void emitCallPython(sdk::Emitter& e);

/// (old object or 0, number, the float type, the int 0): as `rebox` of objects.h.
void emitRebox(sdk::Emitter& e);
/// (value, the int 0): the bits of `referenceTo` of publish.h.
void emitReference(sdk::Emitter& e);
/// (value, the int or the bool type): the number in a box of that type, or else kNoInt.
void emitIntOf(sdk::Emitter& e);
/// (value, the float type): whether it is a boxed float.
void emitIsFloat(sdk::Emitter& e);
/// (value): the number in a boxed float, or 0 if it is unboxed.
void emitFloatOf(sdk::Emitter& e);

/// (object, offset)
void emitFieldAt(sdk::Emitter& e);
/// (dictionary, name, position): as findName, and quicker if the name's entry is at the position.
void emitEntryAt(sdk::Emitter& e);
/// (string, string)
void emitStringsEqual(sdk::Emitter& e);

}  // namespace tierup::python
