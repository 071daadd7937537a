#include "clients/sdk/function.h"

#include <algorithm>
#include <new>
#include <span>

#include "clients/sdk/vm.h"

namespace tierup::sdk {

int32_t& Site::countdown() const { return function->sites[index].countdown; }

void Site::patch(tierup_code code) {
  function->sites[index].code = code;
  granted = countdown() = 0;
  function->expectedCall.reset();
  if (index == function->entrySite && function->entryCell != nullptr) {
    *function->entryCell = code != nullptr ? code : function->interpretedEntry;
  }
}

// calloc leaves the tables of a long function's cold parts unmapped.
Function::Function(tierup_vm& owner, void* userData, uint32_t number, uint32_t instructionCount)
    : tierup_function{
          static_cast<tierup_site*>(std::calloc(instructionCount, sizeof(tierup_site))),
          static_cast<tierup_profile*>(std::calloc(instructionCount, sizeof(tierup_profile))),
          number, 0, 0},
      vm(owner),
      user(userData),
      instructions(instructionCount) {
  if (sites == nullptr || profile == nullptr) {
    std::free(sites);
    std::free(profile);
    throw std::bad_alloc();
  }
}

Function::~Function() {
  std::free(sites);
  std::free(profile);
}

Site& Function::siteAt(uint32_t index, uint32_t offset) {
  vm.journal.noteSource(*this);
  return reachedSites.try_emplace(index, Site{this, index, offset}).first->second;
}

void Function::openWindow(int32_t most) {
  const auto usual = static_cast<int32_t>(std::clamp(6 * instructions, 400U, 4000U));
  window = std::max(window, std::min(usual, most));
}

Function::Size Function::size() const {
  uint64_t seen = 0;
  uint64_t runs = 0;
  uint64_t hottest = 1;
  for (const tierup_profile& each : std::span(profile, instructions)) {
    seen += each.count != 0 ? 1 : 0;
    runs += each.count;
    hottest = std::max<uint64_t>(hottest, each.count);
  }
  return {seen, runs / hottest};
}

uint64_t Function::fingerprint() const {
  if (fingerprint_ == 0) {
    fingerprint_ = vm.callbacks.warm_start->fingerprint(user);
  }
  return fingerprint_;
}

}  // namespace tierup::sdk

namespace {

/// Counts saturate. The first one is news.
void bump(tierup_function* function, uint16_t& count) {
  function->version += count == 0 ? 1 : 0;
  count += count < UINT16_MAX ? 1 : 0;
}

}  // namespace

tierup_profile* tierup_record(tierup_function* function, uint32_t instruction) {
  if (function->window <= 0) {
    return nullptr;
  }
  --function->window;
  auto& own = *static_cast<tierup::sdk::Function*>(function);
  ++own.records;
  own.vm.policy.onRecord();
  tierup_profile* profile = &function->profile[instruction];
  function->version += profile->count++ == 0 ? 1 : 0;
  return profile;
}

void tierup_observe(tierup_function* function, tierup_distribution* distribution, uint32_t key) {
  for (size_t i = 0; i < TIERUP_DISTRIBUTION_SIZE; ++i) {
    if (distribution->counts[i] == 0 || distribution->keys[i] == key) {
      distribution->keys[i] = key;
      bump(function, distribution->counts[i]);
      return;
    }
  }
  tierup_observe_other(function, distribution);
}

void tierup_observe_other(tierup_function* function, tierup_distribution* distribution) {
  bump(function, distribution->other);
}

void tierup_observe_bits(tierup_function* function, uint32_t* set, uint32_t bits) {
  function->version += (bits & ~*set) != 0 ? 1 : 0;
  *set |= bits;
}
