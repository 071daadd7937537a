// The instructions of a function whose guards kept failing, and which may speculate no more.
#pragma once

#include <set>

#include "clients/sdk/translation.h"

namespace tierup::sdk {

class Distrusted {
 public:
  [[nodiscard]] bool contains(int pc) const { return instructions_.contains(pc); }
  /// False if it was distrusted already.
  bool add(int pc) { return instructions_.insert(pc).second; }
  /// For `transfer` of tierup_warm_start.
  void transfer(tierup_note* note) { transferSet(note, instructions_); }

 private:
  std::set<int> instructions_;
};

/// The `distrust` of tierup_callbacks, for a Function whose member `distrusted` is a Distrusted.
template <typename Function, IsPlace Place>
bool distrust(void* function, uint32_t offset) {
  return static_cast<Function*>(function)->distrusted.add(Place::fromOffset(offset).pc);
}

}  // namespace tierup::sdk
