#include "first_tier/stack_slots.h"

#include <algorithm>

namespace tierup::first_tier {

uint32_t StackSlots::offsetOf(Value value) {
  uint32_t& offset = offsets_[index(value)];
  const Interval span = lifetimes_.spanOf(value);
  for (uint32_t slot = 0; offset == kUnassigned; ++slot) {
    std::vector<Interval>& tenants =
        slot < tenants_.size() ? tenants_[slot] : tenants_.emplace_back();
    const auto next = std::ranges::lower_bound(tenants, span.from, {}, &Interval::to);
    if (next == tenants.end() || next->from > span.to) {
      tenants.insert(next, span);
      offset = reserved_ + (slot * sizeof(uint64_t));
    }
  }
  return offset;
}

}  // namespace tierup::first_tier
