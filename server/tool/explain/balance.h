// Whether the JIT was worth its own work, in a sampled run.
//
// The cost is measured. The gain cannot be, since nothing ran both ways, so it is a range that
// follows from the time in compiled code. The verdict is plain only if the cost lies outside it.
#pragma once

#include <string>
#include <vector>

#include "server/tool/explain/history.h"

namespace tierup::server::explain {

class Balance {
 public:
  enum class Verdict : uint8_t { Wins, Even, Loses };

  explicit Balance(const Times& times);

  [[nodiscard]] Verdict verdict() const;
  /// As a share of the run.
  [[nodiscard]] double cost() const { return shares_[Activity::Jit] + shares_[Activity::Exits]; }
  [[nodiscard]] std::string headline() const;
  /// Sentences.
  [[nodiscard]] std::vector<std::string> details() const;

 private:
  [[nodiscard]] double leastGain() const;
  [[nodiscard]] double mostGain() const;

  Times shares_;
};

}  // namespace tierup::server::explain
