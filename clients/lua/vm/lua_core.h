// Lua's internal headers, with the hooks.
#pragma once

extern "C" {
#include "lprefix.h"

#include "lua.h"

#include "lauxlib.h"
#include "ldebug.h"
#include "ldo.h"
#include "lfunc.h"
#include "lgc.h"
#include "lobject.h"
#include "lopcodes.h"
#include "lstate.h"
#include "lstring.h"
#include "ltable.h"
#include "ltm.h"
#include "lualib.h"
#include "lvm.h"

/// From lvm.c. True if the loop does not run.
int forprep(lua_State* L, StkId ra);
/// From ltable.c. The key must be absent.
// NOLINTNEXTLINE(readability-identifier-naming): Lua's name
void luaH_newkey(lua_State* L, Table* t, const TValue* key, TValue* value);
}

static_assert(sizeof(StackValue) == 16 && sizeof(TValue) == 16 && sizeof(Node) == 24);
