#include "hir/builder/fold.h"

#include <optional>
#include <utility>

#include "hir/analysis/patterns.h"
#include "hir/edit.h"
#include "hir/evaluate.h"
#include "hir/rounding.h"

namespace tierup::hir {
namespace {

std::optional<int64_t> foldScalar(const Graph& graph, const Instr& instr) {
  const std::optional<int64_t> left = literalOf(graph, instr.operands.front());
  const std::optional<int64_t> right = literalOf(graph, instr.operands.back());
  return left && right && isExact(instr.opcode, *left, *right)
             ? evaluate(instr.opcode, *left, *right)
             : std::nullopt;
}

std::optional<int64_t> foldToConstant(const Graph& graph, const Instr& instr) {
  if (isScalarOp(instr.opcode)) {
    return foldScalar(graph, instr);
  }
  if (instr.opcode == Opcode::IsType) {
    const TypeSet type = graph[instr.operands[0]].type;
    const TypeSet passing = type & imm::types(instr);
    if (passing == 0 || passing == type) {
      return passing != 0;
    }
  } else if (instr.opcode == Opcode::TagOf) {
    if (const std::optional<int64_t> leaf = onlyLeaf(graph[instr.operands[0]].type)) {
      return graph.vm->types[static_cast<size_t>(*leaf)].tag;
    }
  }
  return std::nullopt;
}

ValueId foldToValue(const Graph& graph, const Instr& instr) {
  const std::vector<ValueId>& operands = instr.operands;
  switch (instr.opcode) {
    case Opcode::Unbox: {
      const Instr& box = graph[modelValue(graph, operands[0])];
      const bool matches = box.opcode == Opcode::Box && graph[box.operands[0]].rep == instr.rep;
      return matches ? box.operands[0] : kNoValue;
    }
    case Opcode::Select: {
      const std::optional<int64_t> condition = literalOf(graph, operands[0]);
      return condition ? operands[*condition != 0 ? 1 : 2] : kNoValue;
    }
    case Opcode::Both:
    case Opcode::Either:
      for (size_t i = 0; i < 2; ++i) {
        if (const std::optional<int64_t> known = literalOf(graph, operands[i])) {
          const bool decides = (*known != 0) == (instr.opcode == Opcode::Either);
          return operands[decides ? i : 1 - i];
        }
      }
      return kNoValue;
    default:
      return kNoValue;
  }
}

}  // namespace

Opcode constantOpcode(Rep rep) {
  if (rep == Rep::Float) {
    return Opcode::Float;
  }
  return rep == Rep::Bool ? Opcode::Bool : Opcode::Int;
}

ValueId appendFolded(Graph& graph, BlockId block, Instr instr) {
  if (const std::optional<int64_t> bits = foldToConstant(graph, instr)) {
    return append(graph, block, makeInstr(graph, constantOpcode(instr.rep), {*bits}));
  }
  const ValueId earlier = foldToValue(graph, instr);
  return earlier != kNoValue ? earlier : append(graph, block, std::move(instr));
}

}  // namespace tierup::hir
