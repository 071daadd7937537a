// A function's accesses to fields with constant names: their inline caches, and whether their
// tables' keys change too often for one.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "clients/lua/runtime/field_cache.h"

namespace tierup::lua {

class FieldSites {
 public:
  explicit FieldSites(const Proto* proto);

  /// The first is for the `__index` of metatables that hold nothing else.
  [[nodiscard]] const FieldCache* caches() const { return caches_.data(); }
  /// 0 if the instruction has none.
  [[nodiscard]] size_t cacheOf(int pc) const;
  [[nodiscard]] size_t bytes() const {
    return caches_.size() * (sizeof(FieldCache) + sizeof(Site));
  }
  /// For an instruction's `count`th recorded run. Whether a cache would miss too often.
  bool record(int pc, uint64_t count, const Table* table, bool hasKey);

 private:
  struct Site {
    int pc;
    /// Stand for the keys of the last table that lacked the key, and of the last that had it.
    std::array<uint32_t, 2> keys{};
    uint16_t changes = 0;
  };

  std::vector<Site> sites_;
  std::vector<FieldCache> caches_;
};

}  // namespace tierup::lua
