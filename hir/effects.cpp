#include "hir/effects.h"

namespace tierup::hir {
namespace {

constexpr ClassSet kAllClasses = ~ClassSet{0};

ClassSet classesWith(const Vm& vm, bool MemoryClass::* property) {
  ClassSet classes = 0;
  for (size_t i = 0; i < vm.classes.size(); ++i) {
    if (vm.classes[i].*property) {
      classes |= ClassSet{1} << i;
    }
  }
  return classes;
}

Effects callEffects(const Vm& vm, uint32_t number) {
  const Helper& helper = vm.helpers[number];
  // A helper with no result is there for an effect, whether or not a memory class describes it.
  const bool isQuery = helper.writes == 0 && helper.result != Rep::None &&
                       helper.role != HelperRole::Barrier && !changesFrames(vm, number);
  return {.reads = helper.reads,
          .writes = helper.writes,
          .isRemovable = isQuery && (helper.reads & volatileClasses(vm)) == 0};
}

}  // namespace

bool changesFrames(const Vm& vm, uint32_t helper) {
  const FrameProtocol& frames = vm.frames;
  return helper == frames.savePosition || helper == frames.pushFrame ||
         helper == frames.popFrame.value_or(frames.restoreFrame);
}

ClassSet constantClasses(const Vm& vm) { return classesWith(vm, &MemoryClass::isConstant); }
ClassSet volatileClasses(const Vm& vm) { return classesWith(vm, &MemoryClass::isVolatile); }

Effects effectsOf(const Graph& graph, const Instr& instr) {
  const OpInfo& row = info(instr.opcode);
  if (row.has(op_flags::PURE)) {
    return {.isPure = true, .isRemovable = true};
  }
  const Vm& vm = *graph.vm;
  if (entersVm(instr)) {
    return {.reads = kAllClasses, .writes = ~constantClasses(vm), .mayLeave = true};
  }
  switch (instr.opcode) {
    case Opcode::Phi:
    case Opcode::Refine:
    case Opcode::NewBox:
      return {.isRemovable = true};
    case Opcode::Load: {
      const auto memoryClass = imm::memoryClass(instr);
      return {.reads = ClassSet{1} << memoryClass,
              .isRemovable = !vm.classes[memoryClass].isVolatile};
    }
    case Opcode::Store:
      return {.writes = ClassSet{1} << imm::memoryClass(instr)};
    case Opcode::LoadSlot:
      // A store of any class may have gone through `slot_address`.
      return {.reads = kAllClasses, .isRemovable = true};
    case Opcode::Call:
      return callEffects(vm, imm::helper(instr));
    case Opcode::Allocate: {
      const Helper& helper = *helperOf(graph, instr);
      return {.reads = helper.reads, .writes = helper.writes, .mayLeave = true};
    }
    case Opcode::Drop:
      return {};
    case Opcode::Return:
    case Opcode::TailNative:
      return {.mayLeave = true};
    default:
      return {.mayLeave = row.has(op_flags::EXITS)};
  }
}

}  // namespace tierup::hir
