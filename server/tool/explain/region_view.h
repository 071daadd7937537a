// A request's region, op by op, in terms of the program's source.
#pragma once

#include <vector>

#include "server/tool/explain/history.h"

namespace tierup::server::explain {

/// An op that can run.
struct Step {
  const Op* op = nullptr;
  Spot spot;
  uint32_t instance = 0;
  uint32_t block = 0;
  /// Its position in the body.
  uint32_t index = 0;
  /// Estimated runs, on the scale of the blocks' weights.
  double weight = 0;
};

class RegionView {
 public:
  explicit RegionView(const Compile& compile);
  RegionView(const RegionView&) = delete;
  RegionView& operator=(const RegionView&) = delete;

  [[nodiscard]] const Compile& compile() const { return compile_; }
  [[nodiscard]] const Region& region() const { return region_; }
  /// Ascending by instance, block and index.
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  /// The client's id.
  [[nodiscard]] uint32_t functionOf(uint32_t instance) const;
  [[nodiscard]] Spot spotOf(const InlineDecision& decision) const;
  /// The calls that an instance was inlined through, innermost first.
  [[nodiscard]] const std::vector<Spot>& callsTo(uint32_t instance) const {
    return calls_[instance];
  }

 private:
  void addSteps(uint32_t instance, uint32_t number);

  const Compile& compile_;
  Region region_;
  std::vector<Step> steps_;
  std::vector<std::vector<Spot>> calls_;
};

}  // namespace tierup::server::explain
