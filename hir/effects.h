// What an instruction does besides giving its result. Passes ask here instead of listing opcodes.
#pragma once

#include <cstddef>

#include "hir/graph.h"

namespace tierup::hir {

struct Effects {
  /// The memory classes that the instruction itself reads and writes, exits aside.
  ClassSet reads = 0;
  ClassSet writes = 0;
  /// The result depends on the immediates and operands alone, and nothing else happens.
  bool isPure = false;
  /// It may leave the region, after which the VM can read all memory.
  bool mayLeave = false;
  /// It can be removed if nothing uses its result.
  bool isRemovable = false;
};

/// The helper that an instruction calls, or null.
inline const Helper* helperOf(const Graph& graph, const Instr& instr) {
  return imm::helper.isIn(instr) ? &graph.vm->helpers[imm::helper(instr)] : nullptr;
}

inline bool callsHelper(const Graph& graph, const Instr& instr, HelperRole role) {
  const Helper* helper = helperOf(graph, instr);
  return helper != nullptr && helper->role == role;
}

/// Whether the VM itself runs, and may collect or look at anything.
inline bool entersVm(const Instr& instr) {
  return instr.opcode == Opcode::CallVm || instr.opcode == Opcode::CallNative;
}

/// Whether a helper is one of the FrameProtocol's, which change memory that belongs to no class.
bool changesFrames(const Vm& vm, uint32_t helper);

inline bool changesCounts(const Instr& instr) {
  return instr.opcode == Opcode::Retain || instr.opcode == Opcode::Release ||
         instr.opcode == Opcode::Drop;
}

ClassSet constantClasses(const Vm& vm);
ClassSet volatileClasses(const Vm& vm);

Effects effectsOf(const Graph& graph, const Instr& instr);

}  // namespace tierup::hir
