#include "clients/sdk/exits.h"

#include <algorithm>

#include "clients/sdk/hotness.h"
#include "clients/sdk/settings.h"
#include "clients/sdk/vm.h"

namespace tierup::sdk {
namespace {

constexpr uint32_t kLongestBackOff = 8;
/// The count of an exit that no new region would cure.
constexpr uint32_t kIncurable = UINT32_MAX;

/// The first few recompiles are how a region grows to its working size, so they come quickly.
uint32_t hotCount(const Site& site) {
  const uint32_t stage = std::max(site.compiles, 3U) - 3;
  return settings().thresholds.hotExit << std::min(stage, kLongestBackOff);
}

/// Every recompile must have something new to work with: a profile that grew, or one speculation
/// fewer. Both are finite, so a site cannot be recompiled for the same reason forever.
bool canMakeProgress(const InstalledRegion& region, const ExitSite& exit) {
  tierup_vm& vm = *region.vm;
  Function* innermost = nullptr;
  for (const ExitFrame& frame : exit.frames) {
    const FunctionVersion& compiled = region.functions[frame.function];
    innermost = vm.findFunction(compiled.function);
    // The VM may have run the inlined frames to their ends, and freed the function.
    if (innermost == nullptr) {
      return false;
    }
    if (innermost->version != compiled.version) {
      return true;
    }
  }
  if (vm.callbacks.distrust == nullptr ||
      !vm.callbacks.distrust(innermost->user, exit.frames.back().offset)) {
    return false;
  }
  ++innermost->version;
  innermost->isDirty = true;
  return true;
}

void recompileIfHot(InstalledRegion& region, uint32_t exit) {
  Site* site = region.site;
  uint32_t& count = region.exitCounts[exit];
  if (site == nullptr || site->isPending || count <= hotCount(*site)) {
    return;
  }
  if (site->compiles >= kMaxCompiles || !canMakeProgress(region, region.code->exits()[exit])) {
    count = kIncurable;
  } else if (region.vm->session.request(*site)) {
    count = 0;
  }
}

}  // namespace

int64_t onExit(void* cookie, uint32_t exit, const MachineState& state, void* context, void* frame) {
  auto& region = *static_cast<InstalledRegion*>(cookie);
  tierup_vm& vm = *region.vm;
  const ExitSite& site = region.code->exits()[exit];
  const bool isRebuilt =
      region.code->writeSlots(exit, state, frame, vm.callbacks.slots(context, frame));
  if (vm.journal.isOpen()) [[unlikely]] {
    vm.journal.noteExit(region, exit, frame, vm.callbacks.slots(context, frame));
  }

  const bool isMiss = site.kind == ExitKind::Speculation || site.kind == ExitKind::Unseen;
  vm.stats.add(site.kind == ExitKind::Interrupt ? Stat::Interrupts : Stat::SideExits);
  uint32_t& count = region.exitCounts[exit];
  const bool isCounted = isMiss && count != kIncurable && region.site != nullptr;
  const bool record = isCounted && ++count <= settings().thresholds.hotExit;
  for (size_t i = 0; i < site.frames.size(); ++i) {
    const ExitFrame& from = site.frames[i];
    Function& function = *vm.findFunction(region.functions[from.function].function);
    region.exitFrames[i] = {function.user, from.offset, from.base, from.word};
    if (record) {
      function.openWindow();
    }
  }
  const tierup_exit event{region.exitFrames.data(), site.frames.size(), record, !isRebuilt};
  const int64_t status = vm.callbacks.resume(context, frame, &event);

  if (isCounted || vm.session.isWaiting()) {
    runGuarded([&] {
      vm.session.poll();
      if (isCounted) {
        recompileIfHot(region, exit);
      }
    });
  }
  return status;
}

}  // namespace tierup::sdk
