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
}

static_assert(LUA_VERSION_RELEASE_NUM == 50404, "the translations mirror Lua 5.4.4's interpreter");
static_assert(sizeof(StackValue) == 16 && sizeof(TValue) == 16 && sizeof(Node) == 24);
