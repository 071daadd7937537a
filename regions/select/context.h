// The inputs of a selection, and what is derived from them once however often it is needed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "regions/options.h"
#include "regions/profile.h"
#include "regions/select/body_scan.h"
#include "regions/select/cfg.h"
#include "regions/select/code_size.h"

namespace tierup::selecting {

class Context {
 public:
  Context(const Vm& vm, const Profile& profile, const RegionOptions& options)
      : vm_(vm), profile_(profile), options_(options), codeSize_(vm) {}

  [[nodiscard]] const Vm& vm() const { return vm_; }
  [[nodiscard]] const Profile& profile() const { return profile_; }
  [[nodiscard]] const RegionOptions& options() const { return options_; }
  [[nodiscard]] TypeFacts noFacts() const { return TypeFacts(vm_.anyType()); }

  /// Null if the profile has no such function.
  const Function* find(uint32_t id);
  const Cfg& cfgOf(const Function& function);

  [[nodiscard]] BodyScan scan(const Cfg& cfg, uint32_t node, const TypeFacts& facts, bool isInlined,
                              std::optional<uint32_t> hidden) const {
    return scanBody(vm_, codeSize_, *cfg.function, cfg.nodes[node], facts, isInlined, hidden);
  }

  /// With no type known but the node's guards, so that it cannot grow once the node is admitted.
  uint64_t sizeOf(const Cfg& cfg, uint32_t node, bool isInlined);

 private:
  const Vm& vm_;
  const Profile& profile_;
  const RegionOptions& options_;
  CodeSize codeSize_;
  std::map<uint32_t, Function> functions_;
  std::map<uint32_t, Cfg> cfgs_;
  std::map<std::pair<const Node*, bool>, uint64_t> sizes_;
};

}  // namespace tierup::selecting
