// What the SDK keeps for a function that got warm.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "clients/sdk/messages.h"
#include "clients/sdk/policy/site.h"
#include "clients/sdk/tierup.h"

namespace tierup::sdk {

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
