#include "clients/lua/profile/spare_prototypes.h"

#include <algorithm>
#include <span>

#include "clients/lua/profile/directory.h"
#include "clients/lua/vm/types.h"

namespace tierup::lua {
namespace {

constexpr size_t kMostPrototypes = 64;
constexpr size_t kMostBytes = size_t{128} << 10U;

/// Visits it, and all the objects that it keeps alive.
template <typename Visit>
void forEachPart(Proto* proto, const Visit& visit) {
  const auto visitString = [&](TString* string) {
    if (string != nullptr) {
      visit(obj2gco(string), sizelstring(tsslen(string)));
    }
  };
  visit(obj2gco(proto), sizeof(Proto) + (proto->sizecode * (sizeof(Instruction) + 1)) +
                            (proto->sizek * sizeof(TValue)));
  visitString(proto->source);
  for (const TValue& constant : std::span(proto->k, proto->sizek)) {
    visitString(ttisstring(&constant) ? tsvalue(&constant) : nullptr);
  }
  for (const Upvaldesc& upvalue : std::span(proto->upvalues, proto->sizeupvalues)) {
    visitString(upvalue.name);
  }
  for (const LocVar& local : std::span(proto->locvars, proto->sizelocvars)) {
    visitString(local.varname);
  }
  for (Proto* nested : std::span(proto->p, proto->sizep)) {
    forEachPart(nested, visit);
  }
}

size_t bytesKeptBy(Proto* proto) {
  size_t sum = 0;
  forEachPart(proto, [&](const GCObject*, size_t bytes) { sum += bytes; });
  return sum;
}

}  // namespace

void SparePrototypes::offer(Proto* proto) {
  const bool mayGetTwin = proto->linedefined != 0 && !isFromFile(proto);
  if (!mayGetTwin || std::ranges::find(protos_, proto) != protos_.end()) {
    return;
  }
  if (const size_t bytes = bytesKeptBy(proto); bytes <= kMostBytes) {
    protos_.push_back(proto);
    bytes_ += bytes;
  }
  while (protos_.size() > kMostPrototypes || bytes_ > kMostBytes) {
    bytes_ -= bytesKeptBy(protos_.front());
    protos_.erase(protos_.begin());
  }
}

void SparePrototypes::mark(const global_State* g) {
  if (g->gcemergency != 0 || g->is_memory_watched != 0) {
    protos_.clear();
    bytes_ = 0;
  }
  for (Proto* proto : protos_) {
    if (iswhite(proto)) {
      forEachPart(proto, [](GCObject* part, size_t) { keepAlive(part); });
    }
  }
}

}  // namespace tierup::lua
