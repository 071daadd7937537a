// The C API, but for bodies and profiles, which body.cpp and function.cpp define.
#include <pthread.h>
#include <sys/stat.h>
#include <unwind.h>

#include "clients/sdk/mistakes.h"
#include "clients/sdk/settings.h"
#include "clients/sdk/tierup.h"
#include "clients/sdk/transport/ipc/detach.h"
#include "clients/sdk/transport/ipc/environment.h"
#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/sdk_note.h"
#include "clients/sdk/transport/reaper.h"
#include "clients/sdk/vm.h"

using namespace tierup::sdk;

namespace {

/// Entries into native code between two looks for replies.
constexpr uint32_t kEntriesPerPoll = 64;
/// Hits between two looks at whether the program still traps floating-point exceptions.
constexpr int32_t kHitsWhileTrapping = 4096;

[[gnu::used, gnu::section(".note.tierup"), gnu::aligned(4)]] constexpr tierup::ipc::SdkNote kNote;

/// Once for the process, before the program has had its way with it.
void start() {
  tierup::ipc::freezeEnvironment();
  writeStatsAtExit();
  if (settings().mode != Mode::Off) {
    startRelayBeforeReaperForks();
    // The unwinder sets itself up on first use. That must not be in the sampler's signal handler,
    // and a static copy must be ready when the host's own unwinder calls it for one of our frames.
    _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
  }
}

/// Never destroyed: a VM may be closed by an exit handler.
Process& process() {
  static auto* instance = new Process{settings(), systemClock(), dialRelay};
  return *instance;
}

}  // namespace

bool tierup_init() {
  // A host's ThreadSanitizer sees this order threads, unlike the guard of a static.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { runGuarded(start); });
  return settings().mode != Mode::Off;
}

bool tierup_is_eager() { return settings().mode == Mode::Eager; }

bool tierup_has_budget() {
  bool isEnforced = false;
  runGuarded([&] { isEnforced = process().budget.isEnforced(); });
  return isEnforced;
}

void tierup_before_spawn() {
  // A VM that watches `posix_spawn` also reports the start of the relay itself.
  if (!tierup::ipc::isDetaching() && tierup_init()) {
    holdRelayIfReaper();
  }
}

int32_t tierup_warmup(int32_t usual) {
  constexpr int32_t kEager = 4;
  if (settings().mode == Mode::On) {
    return usual;
  }
  return settings().mode == Mode::Off ? INT32_MAX : kEager;
}

int32_t tierup_admit(uint64_t code, uint64_t hits) {
  int32_t wait = INT32_MAX;
  runGuarded([&] { wait = admit(process(), code, hits); });
  return wait;
}

bool tierup_is_vain(uint64_t code) {
  bool isVain = false;
  runGuarded([&] { isVain = process().budget.isEnforced() && process().verdicts.isVain(code); });
  return isVain;
}

void tierup_add_savings(uint32_t nanoseconds) {
  runGuarded([&] { process().budget.credit(Duration(nanoseconds)); });
}

tierup_vm* tierup_vm_new(const tierup_description* description, const tierup_callbacks* callbacks,
                         void* user) {
  const KeepThreadState keep;
  static constexpr tierup_description kNone{};
  auto* vm = new tierup_vm{process(), description != nullptr ? *description : kNone, {}, user};
  if (description == nullptr || callbacks == nullptr) {
    noteMistake(*vm, "tierup_vm_new",
                description == nullptr ? "`description` is null" : "`callbacks` is null");
  } else if (const std::string member = nullMemberOf(*callbacks); !member.empty()) {
    noteMistake(*vm, "the callbacks", "`" + member + "` is null");
  } else {
    vm->callbacks = *callbacks;
  }
  return vm;
}

void tierup_vm_free(tierup_vm* vm) {
  const KeepThreadState keep;
  delete vm;
}

const char* tierup_last_error(const tierup_vm* vm) {
  const std::string& error = vm->session.lastError();
  return error.empty() ? nullptr : error.c_str();
}

tierup_body* tierup_current_body(tierup_vm* vm) { return &vm->body; }

void tierup_add_helper(tierup_vm* vm, const tierup_helper* helper) {
  if (helper->name == nullptr || helper->parameters == nullptr) {
    noteMistake(*vm, "helper " + std::to_string(vm->helpers.size()),
                helper->name == nullptr ? "`name` is null" : "`parameters` is null");
    return;
  }
  const auto complain = [&](const std::string& problem) {
    noteMistake(*vm, "the helper \"" + std::string(helper->name) + "\"", problem);
  };
  if (const auto& misfit = vm->body.misfit) {
    complain(misfit->op + ": " + misfit->problem);
  } else if (helper->address == nullptr && vm->body.words.empty()) {
    complain("it has neither a C function nor a body");
  }
  encodeHelper(vm->additions.helpers, *helper, vm->body.words);
  vm->helpers.push_back(helper->address);
  vm->linkWatch.onHelperAdded(*helper);
  vm->body.startNext();
}

void tierup_set_costs(tierup_vm* vm, const tierup_costs* costs) { vm->policy.costs = *costs; }

void tierup_group_notes(tierup_vm* vm, uint64_t (*groupOf)(void* function)) {
  vm->warmStart.bookOf = groupOf;
}

void tierup_use_pointer_slots(tierup_vm* vm, uint32_t tagMask, uint32_t immortalOffset,
                              uint32_t immortalMask) {
  vm->additions.layout = tierup::PointerSlot{tagMask, immortalOffset, immortalMask};
}

void tierup_use_nan_boxes(tierup_vm* vm, uint64_t boxMask, const tierup_nan_pattern* patterns) {
  if (patterns == nullptr) {
    return noteMistake(*vm, "tierup_use_nan_boxes", "`patterns` is null");
  }
  tierup::NanBox box{boxMask};
  for (const tierup_nan_pattern& pattern : std::span(patterns, vm->description.type_count)) {
    box.patterns.push_back({pattern.bits, pattern.payload_bits, pattern.is_signed});
  }
  vm->additions.layout = std::move(box);
}

void tierup_keep_inlined_frames(tierup_vm* vm, uint32_t popFrame) {
  vm->additions.popFrame = popFrame;
}

void tierup_limit_inlining(tierup_vm* vm, uint32_t frames) { vm->additions.maxInlined = frames; }

void tierup_allow_reloads(tierup_vm* vm) { vm->additions.allowsReloads = true; }

void tierup_trust_link(tierup_vm* vm) { vm->linkWatch.turnOff(); }

void tierup_add_box(tierup_vm* vm, const tierup_box* box) { vm->additions.boxes.push_back(*box); }

void tierup_own_class(tierup_vm* vm, uint32_t memoryClass) {
  if (memoryClass < std::min<size_t>(vm->description.class_count, UINT64_WIDTH)) {
    vm->additions.owningClasses |= uint64_t{1} << memoryClass;
  } else {
    noteMistake(*vm, "tierup_own_class", "there is no memory class " + std::to_string(memoryClass));
  }
}

void tierup_releases_backwards(tierup_vm* vm, uint32_t helper) {
  vm->additions.backwardAllocators.push_back(helper);
}

uint32_t tierup_symbol_new(tierup_vm* vm, uint64_t value) { return vm->symbols.add(value); }

void tierup_symbol_kill(tierup_vm* vm, uint32_t symbol) { vm->regions.invalidate(symbol); }

bool tierup_symbol_is_alive(const tierup_vm* vm, uint32_t symbol) {
  return vm->symbols.isAlive(symbol);
}

uint64_t tierup_symbol_value(const tierup_vm* vm, uint32_t symbol) {
  return vm->symbols.valueOf(symbol);
}

tierup_function* tierup_function_new(tierup_vm* vm, void* user, uint32_t instructions,
                                     uint32_t entrySite, tierup_code* entryCell) {
  const KeepThreadState keep;
  const uint32_t id = ++vm->lastFunction;
  auto function = std::make_unique<Function>(*vm, user, id, instructions);
  function->entrySite = entrySite;
  function->entryCell = entryCell;
  function->interpretedEntry = entryCell != nullptr ? *entryCell : nullptr;
  vm->policy.onWarm(*function);
  return vm->functions.emplace(id, std::move(function)).first->second.get();
}

void tierup_function_admitted(tierup_function* function, uint64_t code, uint64_t hits) {
  auto& admitted = *static_cast<Function*>(function);
  admitted.code = code;
  admitted.hits = hits;
  admitted.vm.process.verdicts.noteWarm(code, hits);
}

void tierup_expect_call(tierup_function* callee, uint32_t site) {
  auto& expected = *static_cast<Function*>(callee);
  expected.vm.policy.onExpectedCall(expected, site);
}

void tierup_function_free(tierup_function* function) {
  auto& dying = *static_cast<Function*>(function);
  tierup_vm& vm = dying.vm;
  for (auto& [index, site] : dying.reachedSites) {
    if (site.region != nullptr) {
      vm.regions.retire(*site.region);
    }
  }
  runGuarded([&] { vm.session.forget(dying); });
  vm.functions.erase(uint32_t{dying.id});
}

void tierup_function_running(tierup_function* function) {
  static_cast<Function*>(function)->isRunning = true;
}

tierup_action tierup_site_reached(tierup_function* function, uint32_t site, uint32_t offset,
                                  bool isContinuation) {
  auto& reached = *static_cast<Function*>(function);
  tierup_vm& vm = reached.vm;
  tierup_site& state = function->sites[site];
  const int32_t lateHits = -1 - std::min(std::exchange(state.countdown, 0), -1);
  tierup_action action = TIERUP_RUN;
  if (state.code == nullptr || ++vm.entriesSincePoll >= kEntriesPerPoll) {
    vm.entriesSincePoll = 0;
    action = TIERUP_INTERPRET;
    runGuarded([&] {
      // Native code may try an operation that the interpreter would have tested for first.
      if (trapsFloatExceptions()) {
        vm.regions.invalidateAll();
        state.countdown = kHitsWhileTrapping;
        return;
      }
      vm.session.poll();
      vm.regions.tidy();
      vm.policy.wakeIfDue();
      action = state.code != nullptr
                   ? TIERUP_RUN
                   : vm.policy.onHit(reached.siteAt(site, offset), lateHits, isContinuation);
    });
  }
  vm.stats.add(Stat::NativeEntries, action == TIERUP_RUN ? 1 : 0);
  return action;
}

bool tierup_is_stalled(const tierup_vm* vm) { return vm->session.isStalled(); }

bool tierup_may_rest(const tierup_function* function, uint32_t site) {
  const auto& sites = static_cast<const Function*>(function)->reachedSites;
  const auto found = sites.find(site);
  return found != sites.end() && found->second.mayRest;
}

void tierup_add_translation(tierup_vm* vm, const tierup_translation* translation) {
  if (const auto& misfit = vm->body.misfit) {
    noteMistake(*vm, "a translation",
                misfit->op + " at offset " +
                    std::to_string(misfit->offset.value_or(translation->offset)) + ": " +
                    misfit->problem);
  }
  vm->encoder.addTranslation(*translation, vm->body.words);
  vm->body.startNext();
}

void tierup_add_point(tierup_vm* vm, uint32_t offset, const uint8_t* live, size_t liveBytes,
                      uint32_t stackDepth) {
  vm->encoder.addPoint(offset, {live, liveBytes}, stackDepth);
}

bool tierup_is_file(const char* path) {
  const tierup::ipc::KeepErrno keep;
  struct stat status{};
  return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

void tierup_end_function(tierup_vm* vm, const tierup_shape* shape) {
  if (shape->name == nullptr || shape->position == 0) {
    return noteMistake(*vm, "tierup_end_function",
                       shape->name == nullptr ? "`name` is null" : "`position` is no symbol");
  }
  vm->body.symbols.push_back(shape->position);
  vm->encoder.setShape(*shape);
}
