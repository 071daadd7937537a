// Two small VMs whose values are one word, and whose inlined frames stay pushed.
//
// The pointer VM is like CPython: it counts references, and has the types `owned`, `borrowed`,
// `missing` and `position`. The NaN VM is like clox: `nil`, `false`, `true`, `int`, `float` and
// `object`. They have the same classes and helpers, which word_vm.cpp lists.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "hir/reference.h"
#include "regions/vm.h"
#include "tests/support/dice.h"

namespace tierup::test {

const Vm& pointerVm();
const Vm& nanVm();
/// The C address of each helper, or null.
std::span<void* const> wordHelpers();

/// The slots of every function's frame. The first two are its header, and the rest are always live.
namespace word_slot {
inline constexpr uint32_t kOffset = 0;
inline constexpr uint32_t kPosition = 1;
/// A `position` or an `int`, four times the iterations that a loop has left.
inline constexpr uint32_t kFuel = 2;
inline constexpr uint32_t kValues = 3;
/// A call's result, and otherwise of the missing type.
inline constexpr uint32_t kResult = 7;
inline constexpr uint32_t kCount = 8;
}  // namespace word_slot

/// Symbols 0 and 1 are objects that never die, of which the first is immortal. Function N's
/// position is symbol kFirstWordPosition + N.
inline constexpr uint32_t kFirstWordPosition = 2;
inline constexpr uint32_t kWordFunctions = 6;

/// All the memory of one run, and what `context` points to. Its helpers behave as badly as a VM
/// may, and note all that a VM could tell of the run.
class WordThread {
 public:
  /// The seed chooses the starting slots, and what the helpers do.
  WordThread(const Vm& vm, uint32_t seed);
  WordThread(const WordThread&) = delete;
  WordThread& operator=(const WordThread&) = delete;

  /// The offsets of `cell_` and `trap_`.
  static constexpr int64_t kCell = 0;
  static constexpr int64_t kTrap = 8;

  [[nodiscard]] hir::Machine machine();
  [[nodiscard]] std::span<uint64_t> frame() { return frame_; }
  /// With the frames, the counts and the order of deaths. Addresses do not show.
  [[nodiscard]] std::string report(const hir::Outcome& outcome);

 private:
  friend struct WordHelpers;

  struct Object {
    int64_t count = 0;
    uint8_t flags = 0;
    /// Its death makes `release` give false.
    bool hasFinalizer = false;
    WordThread* thread = nullptr;
  };

  [[nodiscard]] bool counts() const { return vm_.referenceCounts.has_value(); }
  [[nodiscard]] uint64_t missing() const;
  /// With a reference, if it needs one.
  uint64_t randomValue();
  void giveUp(uint64_t word);
  [[nodiscard]] std::string describe(uint64_t word) const;
  void noteFrame(const uint64_t* frame, int64_t position, int64_t offset);
  void noteHeap();

  uint64_t cell_ = 0;
  uint64_t trap_ = 0;
  const Vm& vm_;
  std::array<uint64_t, word_slot::kCount> frame_{};
  /// Keeps the region's own frame apart from its callees'.
  std::array<Object, 64> objects_;
  std::array<uint64_t, size_t{word_slot::kCount} * kWordFunctions> stack_{};
  size_t objectCount_ = 0;
  /// The inlined frames, outermost first.
  std::vector<uint64_t*> pushed_;
  /// A frame that `pop_frame` refuses.
  const uint64_t* escaped_ = nullptr;
  std::vector<int64_t> symbols_;
  Dice dice_;
  std::string notes_;
};

}  // namespace tierup::test
