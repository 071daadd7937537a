// Installed code: linking it in, taking it out, and freeing it when no frame can return to it.
#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <vector>

#include "clients/sdk/code/code_arena.h"
#include "clients/sdk/code/debugger_entry.h"
#include "clients/sdk/code/loaded_code.h"
#include "clients/sdk/function.h"

namespace tierup::sdk {

/// A function's profile version at some moment.
struct FunctionVersion {
  uint32_t function;
  uint32_t version;
};

struct InstalledRegion {
  tierup_vm* vm = nullptr;
  /// Null once retired: nothing enters the region any more, though it may still be running.
  Site* site = nullptr;
  /// In the blob's order, with the versions that the code was compiled from.
  std::vector<FunctionVersion> functions;
  std::vector<uint32_t> symbols;
  std::optional<LoadedCode> code;
  std::optional<DebuggerEntry> debuggerEntry;
  /// The id of the request that it answers.
  uint64_t request = 0;
  std::vector<uint32_t> exitCounts;
  /// Room for the deepest exit's frames, so that an exit allocates nothing.
  std::vector<tierup_frame> exitFrames;
  /// Unlinked to see whether anything still enters it.
  bool isOnProbation = false;

  bool isFirstTier = false;
  /// The session in which its request can be promoted, or 0.
  uint32_t session = 0;
  /// Its optimized code cannot be had.
  bool isFinal = false;
  /// First-tier code counts its hits. These are how many lie between two Hot exits, the count that
  /// has been turned into winnings, and what those have come to.
  int32_t hotHits = 0;
  int32_t countCollected = 0;
  uint32_t instructionsPerHit = 0;
  Duration won{};
  /// Its failed speculations, and how many judgements of them in a row have found it losing.
  uint32_t misses = 0;
  uint32_t losses = 0;
  /// The runs of one exit that cost as much as a recompile.
  uint64_t missesToRepay = 0;
  Duration lastJudged{};
  Duration wonWhenJudged{};
};

class Regions {
 public:
  explicit Regions(tierup_vm& vm);

  /// Loads a reply's code and links it in place of the site's. False if a function or a symbol
  /// died meanwhile. Throws std::system_error if it gets no memory for code, and another
  /// std::exception on a bad blob.
  bool install(Site& site, const Reply& reply, const std::vector<FunctionVersion>& requested);
  /// Links a region that was on probation.
  static void relink(InstalledRegion& region);
  void retire(InstalledRegion& region);
  /// Retires the regions that depend on a symbol, and makes their running frames exit.
  void invalidate(uint32_t symbol);
  /// The same for every region.
  void invalidateAll();
  /// Frees retired code, and evicts cold code, if enough has built up.
  void tidy();
  /// Those that have a site.
  [[nodiscard]] const std::vector<InstalledRegion*>& ofFirstTier() const { return firstTier_; }

 private:
  void interrupt() const;
  void evictColdCode();
  void freeRetiredCode();

  tierup_vm& vm_;
  size_t codeLimit_;
  CodeArena arena_;
  std::list<InstalledRegion> regions_;
  std::vector<InstalledRegion*> firstTier_;
  size_t linkedBytes_ = 0;
  size_t bytesRetiredSinceSweep_ = 0;
};

}  // namespace tierup::sdk
