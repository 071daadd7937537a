#include "tests/llvm_backend/native_region.h"

#include <fmt/format.h>

#include <stdexcept>

#include "hir/text.h"
#include "hir/verifier.h"

namespace tierup::test {
namespace {

Slot* elementsOf(Object* object) { return object->elements; }

}  // namespace

const Vm& hostVm() {
  static const Vm kVm = [] {
    Vm vm = testVm();
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
      vm.cpuFeatures = {"sse4.2", "avx2", "fma", "bmi", "bmi2"};
    }
    if (__builtin_cpu_supports("avx512f")) {
      vm.cpuFeatures.emplace_back("avx512f");
    }
#endif
    return vm;
  }();
  return kVm;
}

Backend& baselineCompiler() {
  static Backend compiler(testVm());
  return compiler;
}

Backend& hostCompiler() {
  static Backend compiler(hostVm());
  return compiler;
}

hir::Graph parseGraph(std::string_view text, const Vm& vm) {
  hir::Graph graph = hir::parse(vm, text);
  hir::verify(graph);
  return graph;
}

std::string compileText(std::string_view text, Backend& compiler) {
  return compiler.compile(parseGraph(text));
}

const std::vector<void*>& helperAddresses() {
  static const std::vector<void*> kAddresses = [] {
    std::vector<void*> addresses(testVm().helpers.size());
    for (uint32_t helper = 0; helper < addresses.size(); ++helper) {
      addresses[helper] = nativeHelper(helper);
    }
    addresses[static_cast<size_t>(HelperId::ElementsOf)] = reinterpret_cast<void*>(&elementsOf);
    return addresses;
  }();
  return kAddresses;
}

sdk::CodeArena& sharedArena() {
  static sdk::CodeArena arena;
  return arena;
}

NativeRegion::NativeRegion(std::string_view blob, const std::vector<uint64_t>& symbols,
                           sdk::CodeArena& arena)
    : code_(arena, blob, {symbols, helperAddresses(), onExit, this}) {}

hir::Outcome NativeRegion::run(Thread& thread) {
  outcome_ = {};
  const auto entry = reinterpret_cast<RegionCode>(code_.entry());
  const int64_t status = entry(&thread.context, &thread.root, thread.root.slots);
  if (outcome_.kind == hir::Outcome::Kind::Returned) {
    outcome_.result.bits = status;
  } else if (status != kExitStatus || exitContext_ != &thread.context ||
             exitFrame_ != &thread.root) {
    throw std::logic_error("an exit lost the status, the context or the frame");
  }
  return outcome_;
}

int64_t NativeRegion::onExit(void* self, uint32_t exit, const sdk::MachineState& state,
                             void* context, void* frame) {
  NativeRegion& region = *static_cast<NativeRegion*>(self);
  const sdk::ExitSite& site = region.code_.exits()[exit];
  region.exitContext_ = context;
  region.exitFrame_ = frame;
  region.outcome_.kind = hir::Outcome::Kind::Exited;
  region.outcome_.exitKind = site.kind;
  for (const sdk::ExitFrame& each : site.frames) {
    region.outcome_.frames.push_back({each.function, each.offset, each.base, each.word});
  }
  region.rebuiltAll =
      region.code_.writeSlots(exit, state, frame, static_cast<Frame*>(frame)->slots);
  if (region.afterExit) {
    region.afterExit();
  }
  return kExitStatus;
}

std::string describe(const Slot& slot) {
  if (slot.padding != Slot().padding) {
    return "overwritten padding";
  }
  for (const LeafType& leaf : testVm().types) {
    if (leaf.tag == slot.tag) {
      return leaf.payload == Rep::None ? leaf.name : fmt::format("{} {}", leaf.name, slot.payload);
    }
  }
  return fmt::format("unknown tag {}", slot.tag);
}

Slot singletonSlot(Type type) { return {.tag = tagOf(type)}; }

}  // namespace tierup::test
