// One run of a random region, by any means, and a report to compare with another run's:
//
//   Trial expected(region, input);
//   Trial actual(region, input);
//   // Install the code with actual.symbols(), and call it with actual.thread()'s context, root and
//   // root.slots. Describe what it did as an Outcome.
//   CHECK(actual.report(outcome) == expected.report(expected.interpret(graph)));
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "hir/reference.h"
#include "regions/region.h"
#include "tests/support/dice.h"
#include "tests/support/test_vm.h"

namespace tierup::test {

/// Each `observe` is recorded. It then behaves as badly as a VM may: it fills dead slots with junk,
/// changes the heap, and now and then edits live locals and sets the trap.
class Trial {
 public:
  /// The seed chooses the starting locals and heap, and what `observe` does.
  Trial(const Region& region, uint32_t seed);

  Thread& thread() { return thread_; }
  [[nodiscard]] std::span<const int64_t> symbols() const { return symbols_; }

  /// With the reference interpreter.
  hir::Outcome interpret(const hir::Graph& graph);
  /// The region's micro-ops themselves.
  hir::Outcome interpretRegion();
  /// After an exit, goes on with the micro-ops. An exit that came early, as a loop's guard may,
  /// then gives the same report as a run that never took it.
  hir::Outcome resume(const hir::Outcome& outcome);

  /// All that the VM could tell of the run: what each `observe` saw, the outcome, the live slots
  /// and the reachable heap. Addresses do not show.
  [[nodiscard]] std::string report(const hir::Outcome& outcome) const;

 private:
  Slot randomValue();
  Slot valueFor(uint32_t local);
  int64_t observe(int64_t range);
  [[nodiscard]] std::vector<uint32_t> liveSlots(std::span<const hir::FrameLayout> frames) const;
  [[nodiscard]] std::string snapshot(std::span<const hir::FrameLayout> frames) const;

  const Region& region_;
  Dice dice_;
  Thread thread_;
  Slot closedCell_;
  std::vector<int64_t> symbols_;
  std::string observations_;
};

/// The lines of two reports around their first difference, or "" if they are equal.
std::string difference(const std::string& actual, const std::string& expected);

}  // namespace tierup::test
