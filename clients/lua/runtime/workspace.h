// The part of a state's JIT that native code and its helpers read and write.
#pragma once

#include <array>
#include <cstdint>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {
class PatternCache;
class PresizingAudit;
}  // namespace tierup::lua

struct tierup_jit {
  static constexpr int kMostOperands = 12;

  /// By type. The JIT keeps them alive.
  std::array<TString*, LUA_NUMTYPES> typeNames{};
  /// What `next` found, and where in a few tables' nodes.
  TValue nextKey{};
  TValue nextValue{};
  std::array<uint32_t, 16> nextHints{};
  /// Those of `..` or of `string.format`, or the results of a search.
  std::array<TValue, kMostOperands> operands{};
  /// Strings of one byte, or null. The JIT does not keep them alive.
  std::array<TString*, 256> characters{};
  /// The spare nodes that templates may give before the audit sees a table.
  int64_t nodesToNextSample = 0;
  tierup::lua::PresizingAudit* presizingAudit = nullptr;
  tierup::lua::PatternCache* patternCache = nullptr;
};
