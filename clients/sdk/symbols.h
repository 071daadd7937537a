// The values and assumptions that code is bound to, and the code that depends on each.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

namespace tierup::sdk {

struct InstalledRegion;

struct Symbol {
  uint64_t value = 0;
  std::vector<InstalledRegion*> dependents;
};

/// Ids are never reused, so a reply that names a dead symbol cannot be mistaken for a valid one.
class Symbols {
 public:
  uint32_t add(uint64_t value) {
    living_[++lastId_].value = value;
    return lastId_;
  }
  /// Null if the symbol is dead.
  Symbol* find(uint32_t id) {
    const auto found = living_.find(id);
    return found == living_.end() ? nullptr : &found->second;
  }
  [[nodiscard]] uint64_t valueOf(uint32_t id) const {
    const auto found = living_.find(id);
    return found == living_.end() ? 0 : found->second.value;
  }
  [[nodiscard]] bool isAlive(uint32_t id) const { return living_.contains(id); }
  /// Returns the regions that depended on it.
  std::vector<InstalledRegion*> remove(uint32_t id) {
    auto node = living_.extract(id);
    return node.empty() ? std::vector<InstalledRegion*>() : std::move(node.mapped().dependents);
  }

 private:
  std::unordered_map<uint32_t, Symbol> living_;
  uint32_t lastId_ = 0;
};

}  // namespace tierup::sdk
