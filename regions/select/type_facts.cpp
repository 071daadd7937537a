#include "regions/select/type_facts.h"

#include <algorithm>

namespace tierup::selecting {

TypeSet TypeFacts::typeOf(uint32_t slot) const {
  const auto found = std::ranges::lower_bound(facts_, slot, {}, &Fact::first);
  return found != facts_.end() && found->first == slot ? found->second : anyType_;
}

void TypeFacts::assign(uint32_t slot, TypeSet type) {
  const auto found = std::ranges::lower_bound(facts_, slot, {}, &Fact::first);
  if (found == facts_.end() || found->first != slot) {
    if (type != anyType_ && facts_.size() < kMaxFacts) {
      facts_.emplace(found, slot, type);
    }
  } else if (type == anyType_) {
    facts_.erase(found);
  } else {
    found->second = type;
  }
}

bool TypeFacts::narrow(uint32_t slot, TypeSet type) {
  type &= typeOf(slot);
  if (type != 0) {
    assign(slot, type);
  }
  return type != 0;
}

bool TypeFacts::narrow(std::span<const Precondition> guards) {
  return std::ranges::all_of(
      guards, [&](const Precondition& guard) { return narrow(guard.slot, guard.type); });
}

void TypeFacts::forget(uint32_t first, uint32_t end) {
  std::erase_if(facts_, [&](const Fact& fact) { return first <= fact.first && fact.first < end; });
}

void TypeFacts::forgetDeadLocals(const PackedPoint& point, uint32_t locals) {
  std::erase_if(facts_,
                [&](const Fact& fact) { return fact.first < locals && !point.isLive(fact.first); });
}

bool TypeFacts::join(const TypeFacts& other, bool widen) {
  bool changed = false;
  for (auto& [slot, type] : facts_) {
    const TypeSet both = type | other.typeOf(slot);
    if (both != type) {
      type = widen ? anyType_ : both;
      changed = true;
    }
  }
  std::erase_if(facts_, [&](const Fact& fact) { return fact.second == anyType_; });
  return changed;
}

TypeFacts TypeFacts::from(uint32_t base) const {
  TypeFacts shifted(anyType_);
  for (const auto& [slot, type] : facts_) {
    if (slot >= base) {
      shifted.facts_.emplace_back(slot - base, type);
    }
  }
  return shifted;
}

}  // namespace tierup::selecting
