// A site's way from cold to native. Only Policy changes its phase.
//
//   Counting ─ budget ─> Recalling ─ a note ──┐
//                            │                v
//                            └─> Profiling ─> Queued ─ request ─> Asked ─ code ─> Running
//                                   ^           ^──── outage ──────┘               │  ^
//                                   │                                 a hot exit,  v  │ code
//                                   └── invalidated, evicted, ─────── or hot code: Recompiling,
//                                       or it keeps exiting                        Promoting
//
// A failed compile, or too many, leave a site that has no code Abandoned.
#pragma once

#include <cstdint>
#include <optional>

#include "clients/sdk/policy/clock.h"
#include "clients/sdk/tierup.h"

namespace tierup::sdk {

struct Function;
struct InstalledRegion;

enum class Phase : uint8_t {
  Counting,
  /// It waits for the notes of earlier processes.
  Recalling,
  Profiling,
  /// Its request waits for the budget, for room, or for a daemon.
  Queued,
  Asked,
  /// In these three, and no other, it has a region.
  Running,
  Recompiling,
  Promoting,
  Abandoned,
};

/// A site is profiled in bursts with gaps between them, so that a short profile still spans several
/// phases of the program.
struct Bursts {
  uint32_t count = 0;
  /// Hits left in the one in progress.
  uint32_t hitsLeft = 0;
  uint32_t recordedHits = 0;
  /// The profile's version when the latest began, and how many in a row have not changed it.
  uint32_t version = 0;
  uint32_t stale = 0;
};

struct Site {
  Function* function = nullptr;
  uint32_t index = 0;
  uint32_t offset = 0;
  Phase phase = Phase::Counting;
  Bursts bursts;
  /// A continuation has begun to wait for the function's other code to take its runs away.
  bool isDelayed = false;
  uint32_t compiles = 0;
  /// The id of the request whose reply it wants, or 0.
  uint64_t request = 0;
  InstalledRegion* region = nullptr;

  /// Those in the interpreter, and how many make it worth a request.
  uint64_t hits = 0;
  uint64_t hitsToAsk = 0;
  /// What its countdown was last set to.
  int32_t granted = 0;
  /// While it waits: the hits between two looks, and the wall time of the last.
  int32_t patience = 0;
  Duration lastLook{};
  bool mayRest = false;
  /// How many replies the session had had when it last looked for its notes.
  std::optional<uint64_t> repliesSeen;
  /// Its code has repaid its cost, here or in an earlier process.
  bool isProven = false;

  [[nodiscard]] int32_t& countdown() const;
  /// Makes the interpreter, and other regions, enter this code; null for none.
  void patch(tierup_code code);
};

}  // namespace tierup::sdk
