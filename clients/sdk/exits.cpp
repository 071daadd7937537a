#include "clients/sdk/exits.h"

#include "clients/sdk/vm.h"

namespace tierup::sdk {

int64_t onExit(void* cookie, uint32_t exit, const MachineState& state, void* context, void* frame) {
  auto& region = *static_cast<InstalledRegion*>(cookie);
  tierup_vm& vm = *region.vm;
  const ExitSite& site = region.code->exits()[exit];
  const bool isRebuilt =
      region.code->writeSlots(exit, state, frame, vm.callbacks.slots(context, frame));
  if (vm.journal.isOpen()) [[unlikely]] {
    vm.journal.noteExit(region, exit, context, frame);
  }

  const bool isMiss = site.kind == ExitKind::Speculation || site.kind == ExitKind::Unseen;
  const bool isHot = site.kind == ExitKind::Hot;
  if (isHot) {
    vm.policy.onHot(region);
  } else {
    vm.stats.add(site.kind == ExitKind::Interrupt ? Stat::Interrupts : Stat::SideExits);
    vm.session.noteExit();
  }
  const int32_t window = isMiss ? vm.policy.onMiss(region, exit) : 0;
  for (size_t i = 0; i < site.frames.size(); ++i) {
    const ExitFrame& from = site.frames[i];
    Function& function = *vm.findFunction(region.functions[from.function].function);
    region.exitFrames[i] = {function.user, from.offset, from.base, from.word};
    function.openWindow(window);
  }
  const tierup_exit event{region.exitFrames.data(), site.frames.size(), window > 0, !isRebuilt,
                          region.code->closures()};
  const int64_t status = vm.callbacks.resume(context, frame, &event);

  if (isMiss || isHot || vm.session.isWaiting()) {
    runGuarded([&] {
      vm.session.poll();
      if (isMiss) {
        vm.policy.afterMiss(region, exit);
      } else if (isHot) {
        vm.policy.afterHot(region);
        vm.policy.wakeIfDue();
      }
    });
  }
  return status;
}

}  // namespace tierup::sdk
