#include "clients/lua/runtime/table_template.h"

#include <algorithm>
#include <bit>
#include <span>

#include "clients/lua/vm/bytecode.h"
#include "clients/lua/vm/types.h"

namespace tierup::lua {
namespace {

/// The size of the hash part that an OP_NEWTABLE's B asks for.
size_t nodesFor(int b) { return b == 0 ? 0 : size_t{1} << (b - 1); }

/// The constant keys that are stored first in the table in a register, whichever way control goes.
/// Stopping at any other store keeps integer keys where Lua would put them.
std::vector<TString*> leadingKeys(const Proto* proto, int start, size_t most) {
  const int table = GETARG_A(proto->code[start]);
  std::vector<TString*> keys;
  int joinsAt = 0;
  for (int pc = start + 2; pc < proto->sizecode && keys.size() < most; ++pc) {
    const Instruction i = proto->code[pc];
    const OpCode op = GET_OPCODE(i);
    const RegisterUse use = registerUseOf(proto, pc);
    if (op == OP_SETFIELD && GETARG_A(i) == table && pc >= joinsAt) {
      TString* key = tsvalue(&proto->k[GETARG_B(i)]);
      if (std::ranges::find(keys, key) == keys.end()) {
        keys.push_back(key);
      }
      continue;
    }
    const bool onlyKeepsAlive = GETARG_A(i) > table && (op == OP_CALL || op == OP_NEWTABLE ||
                                                        op == OP_CLOSURE || op == OP_CONCAT);
    const bool fillsArray = op == OP_SETLIST && GETARG_B(i) != 0;
    const Successors successors = successorsOf(proto, pc);
    const bool leaves = successors.jump >= 0 ? successors.jump <= pc : successors.next < 0;
    if (use.writes[table] || (use.reads[table] && !onlyKeepsAlive && !fillsArray) || leaves) {
      break;
    }
    joinsAt = std::max(joinsAt, successors.jump);
  }
  return keys;
}

}  // namespace

TableTemplate::TableTemplate(lua_State* L, const Proto* proto, int pc,
                             const std::vector<TString*>& usualKeys) {
  const Instruction i = proto->code[pc];
  elements = GETARG_C(i) + (GETARG_Ax(proto->code[pc + 1]) * (MAXARG_C + 1));
  const size_t ownNodes = nodesFor(GETARG_B(i));
  keys = leadingKeys(proto, pc, ownNodes);
  for (TString* key : usualKeys) {
    if (std::ranges::find(keys, key) == keys.end()) {
      keys.push_back(key);
      ++laterCount;
    }
  }
  if (ownNodes == 0 && keys.empty()) {
    return;
  }
  const auto presized = static_cast<lu_byte>(laterCount != 0 ? GETARG_B(i) + 1 : 0);
  nodes.assign(std::bit_ceil(std::max(ownNodes, keys.size())),
               Node{.u = {.tt_ = LUA_VEMPTY, .presized = presized}});
  firstNode = nodes.data();
  logNodes = std::countr_zero(nodes.size());
  spareNodes = nodes.size() - ownNodes;

  // Lua places the keys itself, in a table that has room for them and is in no collector's list.
  Table table{.lsizenode = logNodes, .node = nodes.data(), .shape = tierup_empty_shape(logNodes)};
  TValue placeholder = makeValue(0, LUA_VTRUE);
  for (TString* key : keys) {
    TValue name;
    setsvalue(L, &name, key);
    luaH_newkey(L, &table, &name, &placeholder);
  }
  for (Node& node : nodes) {
    setempty(gval(&node));
  }
  shape = table.shape;
}

size_t nodesInLua(const Table* table) {
  const size_t used = std::ranges::count_if(std::span(table->node, sizenode(table)),
                                            [](const Node& node) { return !isempty(gval(&node)); });
  return std::max(used != 0 ? std::bit_ceil(used) : 0, nodesFor(table->node->u.presized - 1));
}

}  // namespace tierup::lua

// Where Lua puts any other kind of key, and so the order of `next` and the result of `#`, depends
// on how full the table is. So it first gets the nodes that it would have had in Lua.
void tierup_undo_presizing(lua_State* L, Table* table) {
  luaH_resize(L, table, 0, tierup::lua::nodesInLua(table));
}
