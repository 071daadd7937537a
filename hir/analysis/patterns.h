// Shapes of SSA values that several passes look for.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>

#include "hir/graph.h"

namespace tierup::hir {

/// Two's-complement arithmetic, as the ops do it.
constexpr int64_t wrappingAdd(int64_t left, int64_t right) {
  return static_cast<int64_t>(static_cast<uint64_t>(left) + static_cast<uint64_t>(right));
}
constexpr int64_t wrappingSub(int64_t left, int64_t right) {
  return static_cast<int64_t>(static_cast<uint64_t>(left) - static_cast<uint64_t>(right));
}

constexpr bool isSubset(TypeSet inner, TypeSet outer) { return (inner & ~outer) == 0; }
/// The only leaf type of a set, if it has exactly one.
constexpr std::optional<int64_t> onlyLeaf(TypeSet type) {
  return std::has_single_bit(type) ? std::optional<int64_t>(std::countr_zero(type)) : std::nullopt;
}
inline Rep payloadOf(const Graph& graph, int64_t leaf) {
  return graph.vm->types[static_cast<size_t>(leaf)].payload;
}

/// The bits of an `int`, a `float` or a `bool`.
inline std::optional<int64_t> literalOf(const Graph& graph, ValueId id) {
  const Instr& instr = graph[id];
  if (instr.opcode == Opcode::Float) {
    return imm::floatBits(instr);
  }
  return imm::literal.isIn(instr) ? std::optional(imm::literal(instr)) : std::nullopt;
}

/// Whether the value is the same throughout a run of the region, and needs no other to compute:
/// a pure op with no operand, or a box of one.
bool isConstant(const Graph& graph, ValueId id);

/// The integer or double behind boxing, unboxing and refined copies, or else the model value.
ValueId payloadSource(const Graph& graph, ValueId value);
/// The `new_box` that a pointer or a VM value has its number from, or null.
const Instr* newBoxBehind(const Graph& graph, ValueId value);
/// Whether an integer is a constant that no `new_box` is compared with as an equal.
bool isNoNewBox(const Graph& graph, ValueId id);

/// The `settle` that a `reuse_box` after these instructions would follow, or kNoValue.
ValueId lastSettle(const Graph& graph, std::span<const ValueId> instrs);

/// Whether an instruction can run where it did not before: it is pure and cannot trap.
bool isSpeculatable(const Instr& instr);

/// Marks a `state` that is right only if the guard that uses it fails, such as one that resumes on
/// the other side of a branch.
inline void markConditional(Instr& state) { imm::isConditional.raw(state) = 1; }
/// Whether an instruction exits, with a state that another exit just before it could use as well.
bool hasReusableState(const Graph& graph, const Instr& instr);

/// An integer as `base + offset`, wrapping.
struct OffsetValue {
  ValueId base = kNoValue;
  int64_t offset = 0;
};
OffsetValue splitOffset(const Graph& graph, ValueId id);

/// Whether two integers are never equal, going by their definitions alone.
bool alwaysDiffer(const Graph& graph, ValueId left, ValueId right);

/// The operands that the result depends on: of a projection, only the object and the name.
std::span<const ValueId> decidingOperands(const Graph& graph, const Instr& instr);

bool isCommutative(Opcode opcode);

/// Whether two instructions have the same opcode, immediates and operands. Refined copies count as
/// their model value, the operands of commutative ops in any order, and states not at all.
bool areCongruent(const Graph& graph, const Instr& left, const Instr& right);

/// Calls `visit(condition, truth)` for a condition with a known outcome, and for those that follow
/// from it through `not`, `both` and `either`.
template <typename Visit>
void forEachImplied(const Graph& graph, ValueId condition, bool truth, const Visit& visit,
                    int depth = 5) {
  visit(condition, truth);
  const Opcode opcode = graph[condition].opcode;
  if (depth > 0 && (opcode == Opcode::Not || opcode == (truth ? Opcode::Both : Opcode::Either))) {
    // `visit` may add instructions, so no reference is kept across it.
    const size_t count = graph[condition].operands.size();
    for (size_t i = 0; i < count; ++i) {
      forEachImplied(graph, graph[condition].operands[i], truth != (opcode == Opcode::Not), visit,
                     depth - 1);
    }
  }
}

/// What taking an edge shows: the condition of the branch at its start, if any, and its outcome.
struct EdgeCondition {
  ValueId condition = kNoValue;
  bool truth = false;
};
EdgeCondition conditionOf(const Graph& graph, BlockId from, BlockId to);

}  // namespace tierup::hir
