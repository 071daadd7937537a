// Lua's values as the daemon sees them.
#pragma once

#include <array>
#include <cstdint>

#include "clients/lua/vm/lua_core.h"
#include "clients/sdk/tierup.h"
#include "proto/ops.h"

namespace tierup::lua {

/// Empty and Absent are the nils of table slots; they never reach the stack.
enum class Leaf : uint8_t {
  Nil,
  Empty,
  Absent,
  False,
  True,
  Int,
  Float,
  ShortString,
  LongString,
  Table,
  LuaFunction,
  LightFunction,
  CFunction,
  LightUserdata,
  Userdata,
  Thread,
};

constexpr tierup_type leafType(const char* name, Rep payload, uint64_t tag) {
  return {name, static_cast<uint32_t>(payload), tag, (tag & BIT_ISCOLLECTABLE) != 0};
}

inline constexpr std::array kLeafTypes{
    leafType("nil", Rep::None, LUA_VNIL),
    leafType("empty", Rep::None, LUA_VEMPTY),
    leafType("absent", Rep::None, LUA_VABSTKEY),
    leafType("false", Rep::None, LUA_VFALSE),
    leafType("true", Rep::None, LUA_VTRUE),
    leafType("int", Rep::Int, LUA_VNUMINT),
    leafType("float", Rep::Float, LUA_VNUMFLT),
    leafType("short_string", Rep::Int, ctb(LUA_VSHRSTR)),
    leafType("long_string", Rep::Int, ctb(LUA_VLNGSTR)),
    leafType("table", Rep::Int, ctb(LUA_VTABLE)),
    leafType("lua_function", Rep::Int, ctb(LUA_VLCL)),
    leafType("light_function", Rep::Int, LUA_VLCF),
    leafType("c_function", Rep::Int, ctb(LUA_VCCL)),
    leafType("light_userdata", Rep::Int, LUA_VLIGHTUSERDATA),
    leafType("userdata", Rep::Int, ctb(LUA_VUSERDATA)),
    leafType("thread", Rep::Int, ctb(LUA_VTHREAD)),
};

inline Leaf leafOf(const TValue* value) {
  static constexpr auto kByTag = [] {
    std::array<Leaf, 128> leaves{};
    for (size_t leaf = 0; leaf < kLeafTypes.size(); ++leaf) {
      leaves[kLeafTypes[leaf].tag] = static_cast<Leaf>(leaf);
    }
    return leaves;
  }();
  return kByTag[rawtt(value)];
}

using Types = uint32_t;

template <typename... Leaves>
constexpr Types setOf(Leaves... leaves) {
  return ((Types{1} << static_cast<unsigned>(leaves)) | ...);
}
constexpr bool isSubset(Types types, Types of) { return (types & ~of) == 0; }
constexpr bool contains(Types types, Leaf leaf) { return (types & setOf(leaf)) != 0; }

inline constexpr Types kNil = setOf(Leaf::Nil);
inline constexpr Types kVacant = setOf(Leaf::Nil, Leaf::Empty, Leaf::Absent);
inline constexpr Types kPresent = 0xffffU & ~kVacant;
/// What a register can hold.
inline constexpr Types kAny = kPresent | kNil;
inline constexpr Types kBoolean = setOf(Leaf::False, Leaf::True);
inline constexpr Types kFalsy = setOf(Leaf::Nil, Leaf::False);
inline constexpr Types kInt = setOf(Leaf::Int);
inline constexpr Types kFloat = setOf(Leaf::Float);
inline constexpr Types kNumber = kInt | kFloat;
inline constexpr Types kShortString = setOf(Leaf::ShortString);
inline constexpr Types kString = setOf(Leaf::ShortString, Leaf::LongString);
inline constexpr Types kTable = setOf(Leaf::Table);
inline constexpr Types kLuaFunction = setOf(Leaf::LuaFunction);
inline constexpr Types kCollectable =
    kString | setOf(Leaf::Table, Leaf::LuaFunction, Leaf::CFunction, Leaf::Userdata, Leaf::Thread);

constexpr bool isOneNumberType(Types type) { return type == kInt || type == kFloat; }

/// A value that native code passed as its payload and its tag.
inline TValue makeValue(int64_t payload, int64_t tag) {
  TValue value;
  value.value_.i = payload;
  value.tt_ = static_cast<lu_byte>(tag);
  return value;
}

/// The same type and the same bits: stricter than equality.
inline bool isIdentical(const TValue* a, const TValue* b) {
  const bool hasPayload = !ttisnil(a) && !ttisboolean(a);
  return ttisnil(a) ? ttisnil(b)
                    : rawtt(a) == rawtt(b) && (!hasPayload || a->value_.i == b->value_.i);
}

/// Marks an object, but not what it refers to, just before the collector sweeps.
inline void keepAlive(GCObject* object) {
  if (iswhite(object)) {
    object->marked = (object->marked & ~WHITEBITS) | bitmask(BLACKBIT);
  }
}

}  // namespace tierup::lua
