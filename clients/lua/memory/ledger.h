// What the JITs of a process hold outside Lua's heaps, against what they may hold: a few megabytes,
// and a share of those heaps.
//
// It counts all that the client and the SDK get from `new`. The rest is entered by hand.
#pragma once

#include <cstddef>

namespace tierup::lua::ledger {

/// Bytes that do not come from `new`, for as long as it lives.
class Charge {
 public:
  explicit Charge(size_t bytes);
  ~Charge();
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;

 private:
  size_t bytes_;
};

/// What one state's heap adds to the allowance, for as long as it lives.
class Credit {
 public:
  Credit() = default;
  ~Credit();
  Credit(const Credit&) = delete;
  Credit& operator=(const Credit&) = delete;

  void updatePeak(size_t bytes);

 private:
  size_t peak_ = 0;
};

/// Whether this much more would stay within a percentage of the allowance.
bool hasRoomFor(size_t bytes, int percent = 100);
/// The same, if nothing else were held.
bool couldHold(size_t bytes, int percent);

}  // namespace tierup::lua::ledger
