#include "clients/sdk/regions.h"

#include <algorithm>

#include "clients/sdk/exits.h"
#include "clients/sdk/perf_map.h"
#include "clients/sdk/vm.h"

namespace tierup::sdk {
namespace {

/// A sweep walks the VM's stacks, so it waits until it has this share of the limit to gain.
constexpr size_t kSweepFraction = 256;

}  // namespace

Regions::Regions(tierup_vm& vm) : vm_(vm), codeLimit_(vm.process.settings.codeLimit) {}

bool Regions::install(Site& site, const Reply& reply,
                      const std::vector<FunctionVersion>& requested) {
  // Built apart, so that a refused blob leaves nothing behind.
  std::list<InstalledRegion> fresh(1);
  InstalledRegion& region = fresh.front();
  region.vm = &vm_;
  for (const uint32_t id : reply.functions) {
    if (vm_.findFunction(id) == nullptr) {
      return false;
    }
    const auto sent = std::ranges::find(requested, id, &FunctionVersion::function);
    region.functions.push_back({id, sent == requested.end() ? 0 : sent->version});
  }
  std::vector<uint64_t> values;
  for (const uint32_t id : reply.symbols) {
    const Symbol* symbol = vm_.symbols.find(id);
    if (symbol == nullptr) {
      return false;
    }
    values.push_back(symbol->value);
  }
  region.symbols = reply.symbols;
  region.code.emplace(arena_, reply.blob,
                      Bindings{values, vm_.helpers, onExit, &region, region.functions.size()});
  const std::string name = site.function->name + " at " + std::to_string(site.offset);
  region.debuggerEntry.emplace(name, region.code->function(), region.code->ehFrame());
  region.exitCounts.resize(region.code->exits().size());
  region.exitFrames.resize(region.code->exits().mostFrames());
  region.request = reply.request;
  region.isFirstTier = reply.isFirstTier;
  if (region.isFirstTier) {
    firstTier_.push_back(&region);
  }
  regions_.splice(regions_.end(), fresh);

  for (const uint32_t id : region.symbols) {
    vm_.symbols.find(id)->dependents.push_back(&region);
  }
  if (site.region != nullptr) {
    retire(*site.region);
  }
  site.region = &region;
  region.site = &site;
  linkedBytes_ += region.code->size();
  relink(region);
  addToPerfMap(region.code->function(), name);
  vm_.journal.noteInstalled(region, reply);
  vm_.stats.add(Stat::RegionsInstalled);
  vm_.stats.add(Stat::FirstTier, reply.isFirstTier ? 1 : 0);
  vm_.stats.add(Stat::CacheHits, reply.fromCache ? 1 : 0);
  vm_.stats.add(Stat::CodeBytes, region.code->size());
  return true;
}

void Regions::relink(InstalledRegion& region) {
  region.isOnProbation = false;
  region.site->patch(reinterpret_cast<tierup_code>(region.code->entry()));
}

void Regions::retire(InstalledRegion& region) {
  region.site->patch(nullptr);
  region.site->region = nullptr;
  region.site = nullptr;
  std::erase(firstTier_, &region);
  linkedBytes_ -= region.code->size();
  bytesRetiredSinceSweep_ += region.code->size();
}

void Regions::invalidate(uint32_t symbol) {
  const std::vector<InstalledRegion*> dependents = vm_.symbols.remove(symbol);
  for (InstalledRegion* region : dependents) {
    if (region->site != nullptr) {
      vm_.policy.onDropped(*region);
      if (!vm_.journal.isShuttingDown()) {
        vm_.journal.noteDropped(*region, symbol);
        vm_.stats.add(Stat::Invalidations);
      }
    }
  }
  if (!dependents.empty()) {
    interrupt();
  }
}

void Regions::invalidateAll() {
  if (linkedBytes_ == 0) {
    return;
  }
  for (InstalledRegion& region : regions_) {
    if (region.site != nullptr) {
      vm_.policy.onDropped(region);
      vm_.stats.add(Stat::Invalidations);
    }
  }
  interrupt();
}

void Regions::interrupt() const {
  if (vm_.callbacks.interrupt != nullptr) {
    vm_.callbacks.interrupt(vm_.user);
  }
}

void Regions::tidy() {
  if (linkedBytes_ > codeLimit_) {
    evictColdCode();
  }
  if (bytesRetiredSinceSweep_ > codeLimit_ / kSweepFraction) {
    freeRetiredCode();
  }
}

// Second chance. Native calls leave no mark of use, so every region is unlinked; one that is
// still wanted is linked again at its site's next hit, and the rest go at the next eviction.
void Regions::evictColdCode() {
  const size_t goal = codeLimit_ - (codeLimit_ / 4);
  for (const bool spareWarmCode : {true, false}) {
    for (InstalledRegion& region : regions_) {
      if (region.site != nullptr && linkedBytes_ > goal &&
          (region.isOnProbation || !spareWarmCode)) {
        vm_.policy.onDropped(region);
        vm_.journal.noteDropped(region, 0);
        vm_.stats.add(Stat::Evictions);
      }
    }
  }
  for (InstalledRegion& region : regions_) {
    if (region.site != nullptr) {
      region.isOnProbation = true;
      region.site->patch(nullptr);
    }
  }
}

// A native frame always has a VM frame of one of its region's functions.
void Regions::freeRetiredCode() {
  bytesRetiredSinceSweep_ = 0;
  for (auto& [id, function] : vm_.functions) {
    function->isRunning = false;
  }
  if (vm_.callbacks.list_running != nullptr) {
    vm_.callbacks.list_running(vm_.user);
  }
  const auto isRunning = [&](const FunctionVersion& entry) {
    const Function* function = vm_.findFunction(entry.function);
    return function != nullptr && function->isRunning;
  };
  regions_.remove_if([&](InstalledRegion& region) {
    if (region.site != nullptr || std::ranges::any_of(region.functions, isRunning)) {
      return false;
    }
    for (const uint32_t id : region.symbols) {
      if (Symbol* symbol = vm_.symbols.find(id)) {
        std::erase(symbol->dependents, &region);
      }
    }
    return true;
  });
}

}  // namespace tierup::sdk
