#include "clients/python/jit.h"

#include "clients/python/profile/journal.h"
#include "clients/python/profile/recipes.h"
#include "clients/python/rest.h"
#include "clients/python/runtime/description.h"
#include "clients/python/runtime/drive.h"
#include "clients/python/translate/translator.h"

namespace tierup::python {
namespace {

constexpr tierup_callbacks kCallbacks{
    .translate = [](void* function) { return translate(*static_cast<Function*>(function)); },
    .slots = [](void*, void* frame) { return frame; },
    .resume = [](void* thread, void* frame, const tierup_exit* exit) -> int64_t {
      return resumeAfterExit(static_cast<PyThreadState*>(thread), static_cast<Frame*>(frame),
                             *exit);
    },
    .distrust =
        [](void* function, uint32_t offset) {
          return static_cast<Function*>(function)
              ->distrusted.insert(Place::fromOffset(offset).pc)
              .second;
        },
    .interrupt = [](void*) { Segment::trapAllFrames(); },
    .list_running =
        [](void*) {
          Segment::forEachFrame([](Frame* f) { tierup_function_running(f->function().handle); });
        },
    .warm_start = &kWarmStart,
    .wake = [](void*) { wakeRestingFunctions(); },
};

}  // namespace

Jit::Jit() : vm_(tierup_vm_new(&kDescription, &kCallbacks, this)), namespaces_(vm_) {
  addHelpers(vm_);
  tierup_set_journal_hooks(vm_, &kJournalHooks);
}

uint32_t Jit::symbolOf(const void* address) {
  uint32_t& symbol = addresses_[address];
  if (symbol == 0) {
    symbol = tierup_symbol_new(vm_, reinterpret_cast<uintptr_t>(address));
  }
  return symbol;
}

void Jit::forgetAddress(const void* address) {
  if (const auto node = addresses_.extract(address)) {
    tierup_symbol_kill_because(vm_, node.mapped(), "an object that the code refers to was freed",
                               nullptr);
  }
}

uint32_t Jit::wordOf(uint64_t value) {
  uint32_t& symbol = words_[value];
  if (symbol == 0) {
    symbol = tierup_symbol_new(vm_, value);
  }
  return symbol;
}

Jit& jit() {
  static auto* instance = new Jit;
  return *instance;
}

}  // namespace tierup::python
