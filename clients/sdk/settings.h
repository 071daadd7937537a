// What the environment asks of every VM in the process.
#pragma once

#include <cstdint>
#include <string_view>

namespace tierup::sdk {

enum class Mode : uint8_t { Off, On, Eager };
/// Which code to ask for. With both, first-tier code that stays hot is promoted.
enum class Tier : uint8_t { Both, First, Optimized };

/// When to profile and when to compile.
struct Thresholds {
  uint32_t bursts;
  /// A burst ends after this many hits of its site, or when its window of instructions is spent.
  uint32_t burstHits;
  /// Hits between bursts.
  int32_t gap;
  /// Hits that a continuation waits, for the function's other code to take its runs away.
  int32_t continuationDelay;
  /// Runs of one exit that call for a new region. It doubles with each compile of the site.
  uint32_t hotExit;
};

inline constexpr Thresholds kNormalThresholds{
    .bursts = 12, .burstHits = 32, .gap = 127, .continuationDelay = 4000, .hotExit = 64};
inline constexpr Thresholds kEagerThresholds{
    .bursts = 1, .burstHits = 6, .gap = 0, .continuationDelay = 8, .hotExit = 3};

struct Settings {
  Mode mode;
  Tier tier;
  Thresholds thresholds;
  /// Bytes of linked code per VM, past which the coldest is evicted.
  size_t codeLimit;
  /// Whether the VM waits for each reply, so that code arrives at the same step on every run.
  bool waits;
  bool startsWarm;
  bool writesPerfMap;
  bool records;
  /// Whether a recording has samples of CPU time.
  bool samples;
};

/// Reads the environment on first use.
const Settings& settings();

/// Tells the user, on standard error.
void warn(std::string_view text);
/// Tells the user and ends the process.
[[noreturn]] void fail(std::string_view text);

}  // namespace tierup::sdk
