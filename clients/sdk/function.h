// What the SDK keeps for a function that got warm.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "clients/sdk/messages.h"
#include "clients/sdk/policy/site.h"
#include "clients/sdk/tierup.h"

namespace tierup::sdk {

/// How many are sent with a request, nearest first.
inline constexpr size_t kMaxCallees = 48;

struct Function : tierup_function {
  Function(tierup_vm& owner, void* userData, uint32_t number, uint32_t instructionCount);
  ~Function();
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;

  Site& siteAt(uint32_t index, uint32_t offset);
  /// Allows about as many instructions to be recorded as a few runs of the function take.
  void openWindow(int32_t most = INT32_MAX);
  struct Size {
    /// The instructions that have run.
    uint64_t seen = 0;
    /// About how many run for each call, or turn of its hottest loop.
    uint64_t perHit = 0;
  };
  [[nodiscard]] Size size() const;
  /// Only if the VM starts warm.
  [[nodiscard]] uint64_t fingerprint() const;

  tierup_vm& vm;
  void* user;
  uint32_t instructions;
  uint32_t entrySite = 0;
  tierup_code* entryCell = nullptr;
  tierup_code interpretedEntry = nullptr;
  std::map<uint32_t, Site> reachedSites;

  /// As given to tierup_function_admitted; 0 if it was not.
  uint64_t code = 0;
  /// Its calls and iterations in the interpreter, and those that the budget has made an advance on.
  uint64_t hits = 0;
  uint64_t hitsAdvanced = 0;
  /// A site that is due early, so that one call is recorded, and the countdown that it had.
  struct ExpectedCall {
    uint32_t site;
    int32_t countdown;
  };
  std::optional<ExpectedCall> expectedCall;

  /// The session that `sent` is true of, or 0.
  uint32_t session = 0;
  SentFunction sent;
  std::string name;
  /// Those that the sent translations mention.
  std::vector<uint32_t> symbols;
  std::vector<uint32_t> callees;
  /// Instructions recorded, and what that and the version were when it was sent.
  uint64_t records = 0;
  uint64_t sentRecords = 0;
  uint32_t sentVersion = 0;
  bool isRunning = false;
  struct Note {
    uint64_t book = 0;
    bool isLookedUp = false;
    /// The one that was found, while it is still worth a try.
    std::shared_ptr<const std::string> unrestored;
    uint32_t tries = 0;
    bool isRestored = false;
    /// Those that the restored one names.
    std::vector<uint32_t> callees;
    /// The function's `records` and `version` when it was restored or left.
    std::optional<std::pair<uint64_t, uint32_t>> state;
  } note;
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
