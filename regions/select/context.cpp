#include "regions/select/context.h"

namespace tierup::selecting {

const Function* Context::find(uint32_t id) {
  const PackedFunction* packed = profile_.find(id);
  if (packed == nullptr) {
    return nullptr;
  }
  const auto [entry, isNew] = functions_.try_emplace(id);
  if (isNew) {
    entry->second = packed->unpack();
  }
  return &entry->second;
}

const Cfg& Context::cfgOf(const Function& function) {
  const auto [entry, isNew] = cfgs_.try_emplace(function.id);
  if (isNew) {
    entry->second = buildCfg(vm_, function, options_);
  }
  return entry->second;
}

uint64_t Context::sizeOf(const Cfg& cfg, uint32_t node, bool isInlined) {
  const auto [entry, isNew] = sizes_.try_emplace({&cfg.nodes[node], isInlined});
  if (isNew) {
    TypeFacts facts = noFacts();
    facts.narrow(cfg.nodes[node].guards);
    entry->second = scan(cfg, node, facts, isInlined, std::nullopt).size;
  }
  return entry->second;
}

}  // namespace tierup::selecting
