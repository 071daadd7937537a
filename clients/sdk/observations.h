// Writes what a VM has seen at one instruction to a recording: see `describe_profile` and
// `describe_exit` in tierup_journal.h.
#pragma once

#include <string>
#include <utility>

#include "clients/sdk/tierup_journal.h"

namespace tierup::sdk {

class Observations {
 public:
  Observations(tierup_entry* entry, uint32_t offset) : entry_(entry), offset_(offset) {}

  void add(tierup_aspect aspect, const std::string& text) const {
    tierup_entry_observation(entry_, offset_, aspect, text.c_str());
  }
  void addIf(bool condition, tierup_aspect aspect, const char* text) const {
    if (condition) {
      add(aspect, text);
    }
  }
  /// `obstacle` is why it is not inlined; null if it can be.
  void addCallee(const std::string& name, const char* obstacle) const {
    add(TIERUP_ASPECT_TARGET, name);
    if (obstacle != nullptr) {
      add(TIERUP_ASPECT_NOT_INLINED, name + " is not inlined: " + obstacle);
    }
  }
  /// Follows the targets that have an entry.
  void addOtherTargets(const tierup_distribution& targets) const {
    addIf(targets.other != 0 && targets.counts[TIERUP_DISTRIBUTION_SIZE - 1] != 0,
          TIERUP_ASPECT_TARGET, "others");
  }
  void addIfDistrusted(bool isDistrusted) const {
    addIf(isDistrusted, TIERUP_ASPECT_COST,
          "is no longer specialised, because its guards kept failing");
  }

 private:
  tierup_entry* entry_;
  uint32_t offset_;
};

struct ExitCause {
  tierup_reason reason = TIERUP_REASON_UNKNOWN;
  std::string text;

  static ExitCause stated(std::string text) { return {TIERUP_REASON_STATED, std::move(text)}; }
  void writeTo(tierup_entry* entry) const { tierup_entry_cause(entry, reason, text.c_str()); }
};

}  // namespace tierup::sdk
