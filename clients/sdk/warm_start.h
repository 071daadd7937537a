// Starts a process where earlier ones of its program got to.
//
// Each request leaves a note with the daemon. At its first hot site, a later process fetches all
// of its program's notes. A site that has one is not profiled: its note is restored and translated,
// which gives the earlier request again, and so a hit in the cache.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "clients/sdk/function.h"

namespace tierup::sdk {

class WarmStart {
 public:
  static bool isOn(const tierup_vm& vm);

  /// The message that asks for the notes. A program is known by its first hot function.
  std::string recall(uint64_t id, const Function& hot);
  void learn(const Reply& reply);

  /// Whether the site has a note that is still worth a try.
  [[nodiscard]] bool hasNote(const Site& site) const;
  /// False if what the note names is not there, or not yet.
  bool restore(Site& site);
  /// The message that leaves a note for a request, if there can be one. The root comes first.
  static std::optional<std::string> note(const Site& site, const std::vector<Function*>& functions);

 private:
  std::string program_;
  std::unordered_map<std::string, std::string> notes_;
};

}  // namespace tierup::sdk
