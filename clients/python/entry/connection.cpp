#include "clients/python/entry/connection.h"

#include "clients/python/entry/journal.h"
#include "clients/python/entry/journal_exits.h"
#include "clients/python/entry/recipes.h"
#include "clients/python/entry/sites.h"
#include "clients/python/entry/sleepers.h"
#include "clients/python/profile/program.h"
#include "clients/python/runtime/frames.h"
#include "clients/python/translate/description.h"
#include "clients/python/translate/translator.h"

namespace tierup::python {
namespace {

constexpr tierup_callbacks kCallbacks{
    .translate = [](void* function) { return translate(*static_cast<Function*>(function)); },
    .slots =
        [](void* thread, void* frame) {
          return inlineRoomOf(static_cast<PyThreadState*>(thread), static_cast<PyFrame*>(frame));
        },
    .resume =
        [](void* thread, void* frame, const tierup_exit* exit) {
          return resumeAfterExit(static_cast<PyThreadState*>(thread), static_cast<PyFrame*>(frame),
                                 *exit);
        },
    .distrust =
        [](void* own, uint32_t offset) {
          auto& function = *static_cast<Function*>(own);
          return function.distrusted.add(function.placeAt(offset).pc);
        },
    .interrupt = [](void*) { epochOfLastDrop = ++state.epoch; },
    .list_running = [](void*) { program().listRunning(); },
    .warm_start = &kWarmStart,
    .wake = [](void*) { wakeResting(); },
};

constexpr tierup_costs kCosts{
    .warm = 100'000, .record = 55'000, .exit = 400'000, .hit = 25'000, .gain = 800};

bool makeProgram() try {
  tierup_vm* vm = tierup_vm_new(&kDescription, &kCallbacks, nullptr);
  tierup_set_costs(vm, &kCosts);
  tierup_group_notes(vm, groupOf);
  describeRuntime(vm, linkAt);
  tierup_trust_link(vm);
  tierup_set_journal_hooks(vm, &kJournalHooks);
  new Program(vm);  // NOLINT(bugprone-unused-raii): it outlives the interpreter
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

}  // namespace

bool connect() {
  static const bool isMade = makeProgram();
  return isMade;
}

}  // namespace tierup::python
