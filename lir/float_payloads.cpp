#include "lir/float_payloads.h"

namespace tierup::lir {
namespace {

using hir::index;

bool passesPayloadOn(Opcode opcode) {
  return opcode == Opcode::Phi || opcode == Opcode::Select || opcode == Opcode::Refine ||
         opcode == Opcode::GuardType;
}

/// The values whose payload reaches an `unbox` to this Rep.
std::vector<bool> findUnboxedAs(const hir::Graph& graph, Rep rep) {
  std::vector<hir::ValueId> work;
  for (const hir::Instr& instr : graph.instrs) {
    if (instr.block != hir::kNoBlock && instr.opcode == Opcode::Unbox && instr.rep == rep) {
      work.push_back(instr.operands[0]);
    }
  }
  std::vector<bool> reached(graph.instrs.size());
  while (!work.empty()) {
    const hir::ValueId id = work.back();
    work.pop_back();
    const hir::Instr& instr = graph[id];
    if (instr.rep != Rep::Value || reached[index(id)]) {
      continue;
    }
    reached[index(id)] = true;
    if (passesPayloadOn(instr.opcode)) {
      work.insert(work.end(), instr.operands.begin(), instr.operands.end());
    }
  }
  return reached;
}

}  // namespace

std::vector<bool> findFloatPayloads(const hir::Graph& graph) {
  const TypeSet integers = typesWithPayload(*graph.vm, Rep::Int);
  const std::vector<bool> asInteger = findUnboxedAs(graph, Rep::Int);
  std::vector<bool> asFloat = findUnboxedAs(graph, Rep::Float);
  for (size_t i = 0; i < asFloat.size(); ++i) {
    asFloat[i] = (graph.instrs[i].type & integers) == 0 || (asFloat[i] && !asInteger[i]);
  }
  return asFloat;
}

}  // namespace tierup::lir
