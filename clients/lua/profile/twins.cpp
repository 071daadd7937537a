#include "clients/lua/profile/twins.h"

#include <algorithm>
#include <span>

#include "clients/lua/library/text.h"
#include "clients/lua/vm/types.h"

namespace tierup::lua {
namespace {

bool isSameText(const TString* a, const TString* b) {
  return a == b || (a != nullptr && b != nullptr && textOf(a) == textOf(b));
}

template <typename Item, typename IsSame = std::equal_to<>>
bool isSamePart(const Proto* a, const Proto* b, Item* Proto::* items, int Proto::* count,
                IsSame isSame = {}) {
  return std::ranges::equal(std::span(a->*items, a->*count), std::span(b->*items, b->*count),
                            isSame);
}

bool areTwins(const Proto* a, const Proto* b) {
  const auto isSameConstant = [](const TValue& x, const TValue& y) {
    return ttislngstring(&x) && ttislngstring(&y) ? isSameText(tsvalue(&x), tsvalue(&y))
                                                  : isIdentical(&x, &y);
  };
  const auto isSameUpvalue = [](const Upvaldesc& x, const Upvaldesc& y) {
    return isSameText(x.name, y.name) && x.instack == y.instack && x.idx == y.idx &&
           x.kind == y.kind;
  };
  const auto isSameLocal = [](const LocVar& x, const LocVar& y) {
    return isSameText(x.varname, y.varname) && x.startpc == y.startpc && x.endpc == y.endpc;
  };
  const auto isSameLine = [](const AbsLineInfo& x, const AbsLineInfo& y) {
    return x.pc == y.pc && x.line == y.line;
  };
  return a->linedefined == b->linedefined && a->lastlinedefined == b->lastlinedefined &&
         a->numparams == b->numparams && a->is_vararg == b->is_vararg &&
         a->maxstacksize == b->maxstacksize && isSamePart(a, b, &Proto::code, &Proto::sizecode) &&
         isSamePart(a, b, &Proto::k, &Proto::sizek, isSameConstant) &&
         isSameText(a->source, b->source) &&
         isSamePart(a, b, &Proto::upvalues, &Proto::sizeupvalues, isSameUpvalue) &&
         isSamePart(a, b, &Proto::locvars, &Proto::sizelocvars, isSameLocal) &&
         isSamePart(a, b, &Proto::lineinfo, &Proto::sizelineinfo) &&
         isSamePart(a, b, &Proto::abslineinfo, &Proto::sizeabslineinfo, isSameLine) &&
         isSamePart(a, b, &Proto::p, &Proto::sizep, areTwins);
}

}  // namespace

// The chunk's own prototype is left alone, since it seldom outlives its one call.
void shareTwins(lua_State* L, Directory& directory, LClosure* chunk) {
  for (Proto*& nested : std::span(chunk->p->p, chunk->p->sizep)) {
    if (Proto* twin = directory.findRecent(
            nested->linedefined, [&](const Proto* other) { return areTwins(nested, other); })) {
      nested = twin;
      luaC_objbarrier(L, chunk->p, twin);
    }
  }
}

}  // namespace tierup::lua
