#include "regions/select/code_size.h"

namespace tierup::selecting {

CodeSize::CodeSize(const Vm& vm) : routines_(vm.helpers.size()) {
  for (size_t helper = 0; helper < vm.helpers.size(); ++helper) {
    for (const Op& op : vm.helpers[helper].body) {
      routines_[helper] += of(op.opcode, op.immediates);
    }
  }
}

uint32_t CodeSize::of(Opcode opcode, std::span<const int64_t> immediates) const {
  switch (opcode) {
    case Opcode::Int:
    case Opcode::Float:
    case Opcode::Bool:
    case Opcode::Context:
    case Opcode::Frame:
    case Opcode::Param:
    case Opcode::Box:
    case Opcode::Singleton:
    case Opcode::Unbox:
    case Opcode::Refine:
    case Opcode::Known:
    case Opcode::Retain:
    case Opcode::Settle:
    case Opcode::PopFrame:
    case Opcode::ReuseBox:
      return 0;
    case Opcode::Release:
    case Opcode::Drop:
    case Opcode::JumpIf:
    case Opcode::InlineCall:
    case Opcode::InlineTail:
      return 1;
    default:
      break;
  }
  const OpInfo& row = info(opcode);
  if (row.has(op_flags::BODY)) {
    return 0;
  }
  const uint32_t own = row.has(op_flags::EXITS) ? 2 : 1;
  const OpHead op{opcode, immediates};
  return own + (imm::helper.isIn(op) ? routines_[imm::helper(op)] : 0);
}

}  // namespace tierup::selecting
