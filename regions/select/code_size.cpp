#include "regions/select/code_size.h"

#include <set>

namespace tierup::selecting {

CodeSize::CodeSize(const Vm& vm) : routines_(vm.helpers.size()) {
  for (size_t number = 0; number < vm.helpers.size(); ++number) {
    const Helper& helper = vm.helpers[number];
    // Inlining is what lets an allocation be removed, so it must not look large.
    routines_[number].fill(helper.role == HelperRole::Allocates ? 0
                                                                : ofRoutine(helper, std::nullopt));
    for (int64_t way = 0; helper.role == HelperRole::Projects && way < kWays; ++way) {
      routines_[number][way] = ofRoutine(helper, way);
    }
  }
}

uint32_t CodeSize::ofRoutine(const Helper& helper, std::optional<int64_t> way) const {
  std::vector<std::optional<int64_t>> values(helper.body.size());
  std::set<uint32_t> reachedLabels;
  bool isReached = true;
  uint32_t size = 0;
  for (size_t n = 0; n < helper.body.size(); ++n) {
    const Op& op = helper.body[n];
    const auto operand = [&](size_t position) { return values[op.operands[position]]; };
    isReached =
        isReached || !way || (op.opcode == Opcode::Label && reachedLabels.contains(imm::label(op)));
    if (!isReached) {
      continue;
    }
    if (op.opcode == Opcode::Param && imm::parameter(op) + 1 == helper.parameters.size()) {
      values[n] = way;
    } else if (op.opcode == Opcode::Int && way) {
      values[n] = imm::literal(op);
    } else if (op.opcode == Opcode::Eq && operand(0) && operand(1)) {
      values[n] = operand(0) == operand(1);
    } else if (op.opcode == Opcode::Not && operand(0)) {
      values[n] = operand(0) == 0;
    }
    const bool isDecided = op.opcode == Opcode::JumpIf && operand(0);
    if (op.opcode == Opcode::Jump || (op.opcode == Opcode::JumpIf && operand(0) != 0)) {
      reachedLabels.insert(imm::label(op));
    }
    size += values[n] || isDecided ? 0 : of(op.opcode, op.immediates);
    isReached = isDecided ? operand(0) == 0 : !info(op.opcode).has(op_flags::ENDS);
  }
  return size;
}

uint32_t CodeSize::of(Opcode opcode, std::span<const int64_t> immediates,
                      std::optional<int64_t> way) const {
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
  const int64_t index = way >= 0 && way < kWays ? *way : kWays;
  return own + (imm::helper.isIn(op) ? routines_[imm::helper(op)][index] : 0);
}

}  // namespace tierup::selecting
