#include "hir/analysis/patterns.h"

#include <algorithm>

#include "hir/edit.h"
#include "hir/effects.h"

namespace tierup::hir {
namespace {

bool isObject(const Instr& instr) {
  return instr.opcode == Opcode::Address || instr.opcode == Opcode::Allocate;
}

bool isPureLeaf(const Instr& instr) {
  return instr.operands.empty() && instr.rep != Rep::None && instr.opcode != Opcode::Virtual &&
         info(instr.opcode).has(op_flags::PURE);
}

}  // namespace

bool isConstant(const Graph& graph, ValueId id) {
  const Instr& instr = graph[id];
  return isPureLeaf(instr.opcode == Opcode::Box ? graph[instr.operands[0]] : instr);
}

ValueId payloadSource(const Graph& graph, ValueId value) {
  for (;;) {
    value = modelValue(graph, value);
    const Opcode opcode = graph[value].opcode;
    if (opcode != Opcode::Box && opcode != Opcode::Unbox && opcode != Opcode::Rebox) {
      return value;
    }
    value = graph[value].operands.back();
  }
}

const Instr* newBoxBehind(const Graph& graph, ValueId value) {
  const Instr* source = &graph[payloadSource(graph, value)];
  return source->opcode == Opcode::NewBox ? source : nullptr;
}

bool isNoNewBox(const Graph& graph, ValueId id) {
  const Opcode opcode = graph[id].opcode;
  return opcode == Opcode::Address || opcode == Opcode::Extern || literalOf(graph, id) == 0;
}

ValueId lastSettle(const Graph& graph, std::span<const ValueId> instrs) {
  const auto last = std::find_if(instrs.rbegin(), instrs.rend(), [&](ValueId id) {
    return !effectsOf(graph, graph[id]).isPure && graph[id].opcode != Opcode::Refine;
  });
  return last != instrs.rend() && graph[*last].opcode == Opcode::Settle ? *last : kNoValue;
}

bool isSpeculatable(const Instr& instr) {
  using enum Opcode;
  return info(instr.opcode).has(op_flags::PURE) && instr.opcode != FloorDiv &&
         instr.opcode != FloorMod && instr.opcode != UnsignedDiv && instr.opcode != IsBox &&
         instr.opcode != OpenBox;
}

bool hasReusableState(const Graph& graph, const Instr& instr) {
  if (!info(instr.opcode).has(op_flags::EXITS) || imm::isConditional(graph[instr.state]) ||
      instr.opcode == Opcode::Release || instr.opcode == Opcode::Drop) {
    return false;
  }
  // A guard on an attempt follows the attempt's effect, unless it fails.
  const Instr* tested = &instr;
  while (tested->opcode == Opcode::Guard || tested->opcode == Opcode::Not ||
         tested->opcode == Opcode::Eq) {
    tested = &graph[tested->operands[0]];
  }
  return tested->opcode != Opcode::Call || helperOf(graph, *tested)->writes == 0;
}

OffsetValue splitOffset(const Graph& graph, ValueId id) {
  const Instr& instr = graph[id];
  if (instr.opcode == Opcode::Add) {
    if (const auto offset = literalOf(graph, instr.operands[1])) {
      return {.base = instr.operands[0], .offset = *offset};
    }
  }
  return {.base = id};
}

bool alwaysDiffer(const Graph& graph, ValueId left, ValueId right) {
  const Instr& first = graph[left];
  const Instr& second = graph[right];
  if (first.opcode == second.opcode &&
      (first.opcode == Opcode::Int || first.opcode == Opcode::Address)) {
    return first.immediates != second.immediates;
  }
  if (isObject(first) && isObject(second)) {
    return left != right;
  }
  if ((isObject(first) && literalOf(graph, right) == 0) ||
      (isObject(second) && literalOf(graph, left) == 0)) {
    return true;
  }
  const OffsetValue a = splitOffset(graph, left);
  const OffsetValue b = splitOffset(graph, right);
  return a.base == b.base && a.offset != b.offset;
}

std::span<const ValueId> decidingOperands(const Graph& graph, const Instr& instr) {
  const std::span<const ValueId> operands = instr.operands;
  return operands.size() > 2 && callsHelper(graph, instr, HelperRole::Projects) ? operands.first(2)
                                                                                : operands;
}

bool isCommutative(Opcode opcode) {
  using enum Opcode;
  // Not `fadd` or `fmul`: the order picks the payload of a NaN.
  return opcode == Add || opcode == Mul || opcode == And || opcode == Or || opcode == Xor ||
         opcode == Eq || opcode == Both || opcode == Either || opcode == AddChecked ||
         opcode == MulChecked;
}

bool areCongruent(const Graph& graph, const Instr& left, const Instr& right) {
  if (left.opcode != right.opcode || left.immediates != right.immediates ||
      (left.opcode == Opcode::Phi && left.block != right.block)) {
    return false;
  }
  if (isCommutative(left.opcode)) {
    return std::ranges::is_permutation(left.operands, right.operands);
  }
  return std::ranges::equal(
      decidingOperands(graph, left), decidingOperands(graph, right),
      [&](ValueId a, ValueId b) { return modelValue(graph, a) == modelValue(graph, b); });
}

EdgeCondition conditionOf(const Graph& graph, BlockId from, BlockId to) {
  const std::vector<BlockId>& successors = graph[from].successors;
  if (successors.size() != 2) {
    return {};
  }
  return {.condition = graph[terminator(graph, from)].operands[0], .truth = successors[0] == to};
}

}  // namespace tierup::hir
