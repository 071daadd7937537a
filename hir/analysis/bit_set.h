// A set of small numbers, with a size that is fixed when it is made.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace tierup::hir {

/// Both sides of a set operation must have the same size.
class BitSet {
 public:
  BitSet() = default;
  explicit BitSet(size_t size) : words_((size + kWordBits - 1) / kWordBits) {}

  [[nodiscard]] bool contains(size_t bit) const {
    return (words_[bit / kWordBits] & mask(bit)) != 0;
  }
  void insert(size_t bit) { words_[bit / kWordBits] |= mask(bit); }
  void erase(size_t bit) { words_[bit / kWordBits] &= ~mask(bit); }

  BitSet& operator|=(const BitSet& other) {
    return combine(other, [](uint64_t a, uint64_t b) { return a | b; });
  }
  BitSet& operator&=(const BitSet& other) {
    return combine(other, [](uint64_t a, uint64_t b) { return a & b; });
  }
  BitSet& operator-=(const BitSet& other) {
    return combine(other, [](uint64_t a, uint64_t b) { return a & ~b; });
  }
  bool operator==(const BitSet&) const = default;

  /// Calls `visit` with each member, ascending.
  template <typename Visit>
  void forEach(const Visit& visit) const {
    for (size_t i = 0; i < words_.size(); ++i) {
      for (uint64_t word = words_[i]; word != 0; word &= word - 1) {
        visit((i * kWordBits) + static_cast<size_t>(std::countr_zero(word)));
      }
    }
  }

 private:
  static constexpr size_t kWordBits = 64;
  static uint64_t mask(size_t bit) { return uint64_t{1} << (bit % kWordBits); }

  template <typename Operation>
  BitSet& combine(const BitSet& other, const Operation& operation) {
    for (size_t i = 0; i < words_.size(); ++i) {
      words_[i] = operation(words_[i], other.words_[i]);
    }
    return *this;
  }

  std::vector<uint64_t> words_;
};

}  // namespace tierup::hir
