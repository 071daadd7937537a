#include "clients/lua/profile/field_sites.h"

#include <algorithm>
#include <span>
#include <utility>

#include "clients/lua/library/nodes.h"

namespace tierup::lua {
namespace {

bool hasConstantName(Instruction i) {
  const OpCode op = GET_OPCODE(i);
  return op == OP_GETFIELD || op == OP_SETFIELD || op == OP_GETTABUP || op == OP_SETTABUP ||
         (op == OP_SELF && TESTARG_k(i));
}

/// Unlike a shape, it does not depend on the seed of the hash, and so neither does the code.
uint32_t summaryOfKeys(const Table* table) {
  constexpr int kMostNodes = 32;
  uint64_t sum = sizenode(table) > kMostNodes ? reinterpret_cast<uintptr_t>(table) : 0;
  for (const Node& node : std::span(table->node, sum == 0 ? sizenode(table) : 0)) {
    sum += keyisshrstr(&node) || keyisdead(&node) ? XXH64_avalanche(keyival(&node)) : 0;
  }
  return static_cast<uint32_t>(XXH64_avalanche(sum));
}

}  // namespace

FieldSites::FieldSites(const Proto* proto) {
  for (int pc = 0; pc < proto->sizecode; ++pc) {
    if (hasConstantName(proto->code[pc])) {
      sites_.push_back({pc});
    }
  }
  sites_.shrink_to_fit();
  caches_.resize(sites_.size() + 1);
}

size_t FieldSites::cacheOf(int pc) const {
  const auto site = std::ranges::lower_bound(sites_, pc, {}, &Site::pc);
  return site != sites_.end() && site->pc == pc ? site - sites_.begin() + 1 : 0;
}

bool FieldSites::record(int pc, uint64_t count, const Table* table, bool hasKey) {
  // A miss costs about what this many hits save.
  constexpr uint64_t kHitsForMiss = 8;
  constexpr uint16_t kFewestChanges = 5;
  const size_t cache = cacheOf(pc);
  if (cache == 0 || !hasShape(table)) {
    return true;
  }
  Site& site = sites_[cache - 1];
  const uint32_t keys = summaryOfKeys(table);
  site.changes += std::exchange(site.keys[hasKey ? 1 : 0], keys) != keys ? 1 : 0;
  return site.changes >= kFewestChanges && site.changes * kHitsForMiss > count;
}

}  // namespace tierup::lua
