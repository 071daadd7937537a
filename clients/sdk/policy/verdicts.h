// Remembers bytecode that was made warm and never repaid that, so that it is not profiled again
// each time that it is loaded. All of a process's VMs share these, from any thread.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace tierup::sdk {

/// `code` is a hash. Two codes may take turns at one entry, which only loses a verdict.
class Verdicts {
 public:
  /// How often a new copy must run before it is worth another try: twice what the last one had.
  [[nodiscard]] uint64_t hitsNeeded(uint64_t code) {
    const Entry& entry = entryOf(code);
    return entry.code == code ? 2 * entry.hits : 0;
  }
  /// As tierup_is_vain.
  bool isVain(uint64_t code) {
    constexpr uint32_t kFewestCopies = 16;
    constexpr uint32_t kCopiesPerRetrial = 128;
    Entry& entry = entryOf(code);
    if (entry.code != code || entry.copies < kFewestCopies) {
      return false;
    }
    return ++entry.copies % kCopiesPerRetrial != 0;
  }
  void noteWarm(uint64_t code, uint64_t hits) {
    Entry& entry = entryOf(code);
    entry.copies = entry.code.exchange(code) == code ? entry.copies + 1 : 1;
    entry.hits = hits;
  }
  void noteRepaid(uint64_t code) { entryOf(code).code.compare_exchange_strong(code, 0); }

 private:
  struct Entry {
    std::atomic<uint64_t> code;
    std::atomic<uint64_t> hits;
    std::atomic<uint32_t> copies;
  };

  Entry& entryOf(uint64_t code) { return entries_[code % entries_.size()]; }

  std::array<Entry, 251> entries_{};
};

}  // namespace tierup::sdk
