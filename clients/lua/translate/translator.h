// Turns a function's bytecode and profile into its translation CFG.
#pragma once

#include "clients/lua/function.h"

namespace tierup::lua {

/// The `translate` callback of the SDK.
bool translate(Function& function);

}  // namespace tierup::lua
