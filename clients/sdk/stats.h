// The counters that TIERUP_STATS reports.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace tierup::sdk {

enum class Stat : uint8_t {
  RegionsInstalled,
  CacheHits,
  NativeEntries,
  SideExits,
  Interrupts,
  Invalidations,
  CompileFailures,
  Requests,
  Recompiles,
  Evictions,
  CodeBytes,
  WarmStarts,
  FirstTier,
  Promotions,
  Suspensions,
  JitNanoseconds,
  Count,
};

/// One VM's counters. They add to the process's totals, also after the VM is gone.
class Stats {
 public:
  Stats();
  ~Stats();
  Stats(const Stats&) = delete;
  Stats& operator=(const Stats&) = delete;

  /// Only the VM's thread adds, so this needs no locked instruction.
  void add(Stat stat, uint64_t amount = 1) {
    auto& counter = counters_[static_cast<size_t>(stat)];
    counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  }
  [[nodiscard]] uint64_t get(size_t stat) const {
    return counters_[stat].load(std::memory_order_relaxed);
  }

 private:
  std::array<std::atomic<uint64_t>, static_cast<size_t>(Stat::Count)> counters_{};
};

/// Writes the totals at exit, if TIERUP_STATS names a file.
void writeStatsAtExit();

}  // namespace tierup::sdk
