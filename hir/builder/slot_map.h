// What the builder knows of the VM's slots at one place.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "hir/graph.h"

namespace tierup::hir {

struct Binding {
  uint32_t slot = 0;
  ValueId value = kNoValue;
  /// Memory holds the value too, so an exit must leave the slot alone.
  bool isWritten = false;

  bool operator==(const Binding&) const = default;
};

/// The slots that have SSA values, ascending. Any other slot is in memory, or dead.
class SlotMap {
 public:
  [[nodiscard]] const Binding* find(uint32_t slot) const {
    const auto found = std::ranges::lower_bound(bindings_, slot, {}, &Binding::slot);
    return found != bindings_.end() && found->slot == slot ? &*found : nullptr;
  }

  void bind(const Binding& binding) {
    const auto found = std::ranges::lower_bound(bindings_, binding.slot, {}, &Binding::slot);
    if (found != bindings_.end() && found->slot == binding.slot) {
      *found = binding;
    } else {
      bindings_.insert(found, binding);
    }
  }

  template <typename Predicate>
  void keepIf(const Predicate& isKept) {
    std::erase_if(bindings_, [&](const Binding& binding) { return !isKept(binding.slot); });
  }

  auto begin() { return bindings_.begin(); }
  auto end() { return bindings_.end(); }
  [[nodiscard]] auto begin() const { return bindings_.begin(); }
  [[nodiscard]] auto end() const { return bindings_.end(); }
  bool operator==(const SlotMap&) const = default;

 private:
  std::vector<Binding> bindings_;
};

}  // namespace tierup::hir
