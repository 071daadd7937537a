// What the SDK keeps for a function that got warm.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <vector>

#include "clients/sdk/messages.h"
#include "clients/sdk/tierup.h"

namespace tierup::sdk {

struct Function;
struct InstalledRegion;

/// A site's way from cold, through profiled and requested, to native.
struct Site {
  Function* function = nullptr;
  uint32_t index = 0;
  uint32_t offset = 0;
  uint32_t bursts = 0;
  /// Hits left in the burst in progress.
  uint32_t burstHits = 0;
  uint32_t compiles = 0;
  /// Hits to wait before the next look for a reply, or for room to send a request.
  int32_t patience = 0;
  /// How often its note from an earlier process has been tried.
  uint32_t noteTries = 0;
  /// The VM's `looksForReplies` when this site last found no room for its request.
  uint32_t looksSeen = 0;
  bool mayRest = false;
  bool isPending = false;
  bool isDelayed = false;
  InstalledRegion* region = nullptr;

  [[nodiscard]] int32_t& countdown() const;
  /// Makes the interpreter, and other regions, enter this code; null for none.
  void patch(tierup_code code) const;
};

struct Function : tierup_function {
  Function(tierup_vm& owner, void* userData, uint32_t number, uint32_t instructionCount);
  ~Function();
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;

  Site& siteAt(uint32_t index, uint32_t offset);
  /// Allows about as many instructions to be recorded as a few runs of the function take.
  void openWindow();
  /// Only if the VM starts warm.
  [[nodiscard]] uint64_t fingerprint() const;

  tierup_vm& vm;
  void* user;
  uint32_t instructions;
  uint32_t entrySite = 0;
  tierup_code* entryCell = nullptr;
  tierup_code interpretedEntry = nullptr;
  std::map<uint32_t, Site> reachedSites;

  /// The session that `sent` is true of, or 0.
  uint32_t session = 0;
  SentFunction sent;
  std::string name;
  /// Those that the sent translations mention.
  std::vector<uint32_t> symbols;
  std::vector<uint32_t> callees;
  /// Something was recorded since the function was sent.
  bool isDirty = true;
  bool isRunning = false;
  /// What the journal has of it.
  struct {
    bool hasSource = false;
    uint32_t version = 0;
    uint32_t slots = 0;
  } journaled;

 private:
  mutable uint64_t fingerprint_ = 0;
};

}  // namespace tierup::sdk
