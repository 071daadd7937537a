// What the JIT may spend in a process: a small share of the CPU time that the program has had, and
// what native code has won.
//
// A step is paid for once it is done, so the balance can fall below zero by that one step. All of a
// process's VMs share one budget, from any thread.
#pragma once

#include <atomic>
#include <cstdint>

#include "clients/sdk/policy/clock.h"

namespace tierup::sdk {

class Budget {
 public:
  /// One that is not enforced allows everything.
  Budget(const Clock& clock, bool isEnforced) : clock_(clock), isEnforced_(isEnforced) {}

  [[nodiscard]] bool isEnforced() const { return isEnforced_; }
  /// Whether the balance is at least this.
  bool has(Duration amount);
  void spend(Duration amount) { balance_ -= amount.count(); }
  void credit(Duration amount) { balance_ += amount.count(); }
  /// Some of its code has repaid its cost in an earlier process, so it earns more from now on.
  void noteProof() { isProven_ = true; }

 private:
  void earn();

  const Clock& clock_;
  const bool isEnforced_;
  std::atomic<bool> isProven_ = false;
  std::atomic<int64_t> balance_ = 0;
  /// The CPU time that has earned its share, and the wall time at which to look at it again.
  std::atomic<int64_t> earnedUntil_ = 0;
  std::atomic<int64_t> nextEarning_ = 0;
};

/// The balance that a function needs before it is profiled. It falls as the function runs, so that
/// a short budget goes to the hottest, and a function that may never repay waits for a large one.
Duration balanceToStart(uint64_t hits);

}  // namespace tierup::sdk
