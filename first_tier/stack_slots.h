// Gives each value that needs one a word of the native frame.
#pragma once

#include <cstdint>
#include <vector>

#include "first_tier/lifetimes.h"

namespace tierup::first_tier {

class StackSlots {
 public:
  /// The slots start `reserved` bytes above the stack pointer.
  StackSlots(const Lifetimes& lifetimes, size_t values, uint32_t reserved)
      : lifetimes_(lifetimes), reserved_(reserved), offsets_(values, kUnassigned) {}

  /// In bytes, and the same for all of the value's life.
  uint32_t offsetOf(Value value);
  [[nodiscard]] uint32_t end() const {
    return reserved_ + static_cast<uint32_t>(tenants_.size() * sizeof(uint64_t));
  }

 private:
  static constexpr uint32_t kUnassigned = UINT32_MAX;

  const Lifetimes& lifetimes_;
  uint32_t reserved_;
  std::vector<uint32_t> offsets_;
  /// For each slot, when it is in use, ascending.
  std::vector<std::vector<Interval>> tenants_;
};

}  // namespace tierup::first_tier
