#include "clients/lua/vm/roster.h"

#include <algorithm>
#include <span>

#include "clients/sdk/transport/thread_state.h"

namespace tierup::lua {
namespace {

constexpr size_t kMostClasses = 512;
constexpr uint8_t kMostDeaths = 64;

bool hasRoomForClass(const global_State* g, uint32_t origin) {
  return g->classes == nullptr || (g->classes->entries.size() < kMostClasses &&
                                   (origin == 0 || g->classes->deathsFrom(origin) < kMostDeaths));
}

void unlist(Proto* proto) {
  if (proto->listed_at != nullptr) {
    *proto->listed_at = proto->next_listed;
    if (proto->next_listed != nullptr) {
      proto->next_listed->listed_at = proto->listed_at;
    }
  }
}

/// The line and the instruction of the innermost Lua frame, if it is near.
uint32_t originIn(const lua_State* L) {
  const CallInfo* ci = isLua(L->ci) ? L->ci : L->ci->previous;
  if (ci == nullptr || !isLua(ci)) {
    return 0;
  }
  const Proto* proto = ci_func(ci)->p;
  return (proto->linedefined << 12U) + (ci->u.l.savedpc - proto->code);
}

}  // namespace

Table* classOf(lua_State* L, Table* metatable) {
  const Node* only = metatable->node;
  const bool isWrapper = metatable->lsizenode == 0 && ttistable(gval(only)) && keyisshrstr(only) &&
                         keystrval(only) == G(L)->tmname[TM_INDEX];
  return isWrapper ? hvalue(gval(only)) : metatable;
}

void moveToList(Proto* proto, Proto*& head) {
  unlist(proto);
  proto->next_listed = head;
  proto->listed_at = &head;
  if (head != nullptr) {
    head->listed_at = &proto->next_listed;
  }
  head = proto;
}

void enrolProto(global_State* g, Proto* proto) {
  // One that is shared with an earlier chunk is there already.
  if (proto->listed_at != nullptr) {
    return;
  }
  tierup_know(g, proto);
  moveToList(proto, g->protos);
  for (Proto* nested : std::span(proto->p, proto->sizep)) {
    enrolProto(g, nested);
  }
}

void enrolClass(global_State* g, Table* table, uint32_t origin) {
  if (hasRoomForClass(g, origin)) {
    sdk::runGuarded([&] {
      g->classes = g->classes != nullptr ? g->classes : new tierup_classes;
      g->classes->entries.push_back({table, origin});
      tierup_know(g, table);
    });
  }
}

// The collector frees the newest first. So a closure goes before its prototype, unless it is that
// of a chunk, which is made first.
void leaveRoster(global_State* g, GCObject* object) {
  if (object->tt == LUA_VPROTO) {
    unlist(gco2p(object));
    if (LClosure* closure = gco2p(object)->closure) {
      closure->p = nullptr;
    }
  } else if (object->tt == LUA_VLCL) {
    if (Proto* proto = gco2lcl(object)->p; proto != nullptr && proto->closure == gco2lcl(object)) {
      proto->closure = nullptr;
    }
  } else if (object->tt == LUA_VTABLE && g->classes != nullptr) {
    auto& entries = g->classes->entries;
    const auto found = std::find_if(entries.rbegin(), entries.rend(), [&](const auto& entry) {
      return entry.table == gco2t(object);
    });
    if (found != entries.rend()) {
      uint8_t& deaths = g->classes->deathsFrom(found->origin);
      deaths += deaths < kMostDeaths ? 1 : 0;
      entries.erase(std::prev(found.base()));
    }
  }
}

}  // namespace tierup::lua

using namespace tierup::lua;

void tierup_metatable_used(lua_State* L, Table* metatable) {
  Table* table = classOf(L, metatable);
  if ((table->marked & TIERUP_KNOWN) == 0) {
    enrolClass(G(L), table, originIn(L));
  }
}
