// Turns a function's bytecode and profile into its translation CFG.
#pragma once

#include "clients/lua/profile/function.h"

namespace tierup::lua {

/// The `translate` callback of the SDK.
bool translate(Function& function);
/// Why a function is not offered for inlining, in words; null if it is.
const char* obstacleToInlining(const Proto* proto);

}  // namespace tierup::lua
