// A program that generates code often loads the same text many times. Prototypes never change, and
// no program can tell two that are alike apart. So the copies share one, with its profile and code.
#pragma once

#include "clients/lua/profile/directory.h"
#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

/// For a chunk that was just loaded, and is not from a file: replaces its functions by the living
/// ones that are the same in all respects. Its prototypes must not be in the roster yet.
void shareTwins(lua_State* L, Directory& directory, LClosure* chunk);

}  // namespace tierup::lua
