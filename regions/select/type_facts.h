// What is known of the types in a frame's slots.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "regions/profile.h"

namespace tierup::selecting {

/// Sparse and bounded, so that its cost does not grow with the frame: forgetting is always safe.
class TypeFacts {
 public:
  using Fact = std::pair<uint32_t, TypeSet>;

  explicit TypeFacts(TypeSet anyType) : anyType_(anyType) {}

  [[nodiscard]] TypeSet typeOf(uint32_t slot) const;
  /// Ascending by slot; none is for any type.
  [[nodiscard]] const std::vector<Fact>& facts() const { return facts_; }

  void assign(uint32_t slot, TypeSet type);
  /// False if no type is left, which changes nothing.
  bool narrow(uint32_t slot, TypeSet type);
  /// False if one of the guards must fail.
  bool narrow(std::span<const Precondition> guards);
  /// From `first` up to, not including, `end`.
  void forget(uint32_t first, uint32_t end);
  void forgetDeadLocals(const PackedPoint& point, uint32_t locals);
  void clear() { facts_.clear(); }

  /// Keeps what holds for both, and tells whether that changed anything. With `widen`, a slot
  /// whose type grows is forgotten.
  bool join(const TypeFacts& other, bool widen = false);

  /// As a frame sees them whose local 0 is the slot `base`.
  [[nodiscard]] TypeFacts from(uint32_t base) const;

 private:
  static constexpr size_t kMaxFacts = 256;

  TypeSet anyType_;
  std::vector<Fact> facts_;
};

}  // namespace tierup::selecting
