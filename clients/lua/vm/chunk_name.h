#pragma once

#include <string>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

/// What a daemon may know of where a function came from: its file, or `[chunk]`. Lua's own name for
/// any other chunk is its text, or whatever string the program chose.
std::string publicChunkName(const Proto* proto);

}  // namespace tierup::lua
