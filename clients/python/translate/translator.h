// Turns a function's bytecode and profile into its translation CFG.
#pragma once

#include "clients/python/function.h"

namespace tierup::python {

/// The `translate` callback of the SDK.
bool translate(Function& function);
/// Whether native code can give a call's arguments to this function.
bool canBindNatively(const Function& callee);
/// Why a function is not offered for inlining, in words; null if it is.
const char* obstacleToInlining(const Function& callee);

}  // namespace tierup::python
