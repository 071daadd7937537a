#include "hir/analysis/aliases.h"

#include <algorithm>

#include "hir/analysis/patterns.h"
#include "hir/edit.h"
#include "hir/effects.h"

namespace tierup::hir {
namespace {

constexpr int64_t kPayloadSize = 8;

bool isPointer(const Graph& graph, ValueId id) {
  const Opcode opcode = graph[id].opcode;
  return opcode == Opcode::Allocate || opcode == Opcode::Address || opcode == Opcode::SlotAddress ||
         projectionOf(graph, id) != nullptr;
}

/// An address without an index that is scaled by a multiple of `size`.
ValueId arrayOf(const Graph& graph, ValueId address, int64_t size) {
  const Instr& sum = graph[address];
  for (size_t i = 0; sum.opcode == Opcode::Add && i < 2; ++i) {
    const Instr& term = graph[sum.operands[i]];
    const auto shift = term.opcode == Opcode::Shl ? literalOf(graph, term.operands[1]) : 0;
    if (shift > 0 && (uint64_t{1} << (*shift % 64)) % size == 0) {
      return sum.operands[1 - i];
    }
  }
  return address;
}

}  // namespace

int64_t sizeOf(const Vm& vm, Width width) {
  switch (width) {
    using enum Width;
    case U8:
    case I8:
      return 1;
    case U16:
    case I16:
      return 2;
    case U32:
    case I32:
      return 4;
    case Value:
      if (const auto* slot = std::get_if<TaggedSlot>(&vm.layout)) {
        return std::max<int64_t>(slot->payloadOffset + kPayloadSize, slot->tagOffset + 1);
      }
      return kPayloadSize;
    default:
      return kPayloadSize;
  }
}

bool overlapsAtSameBase(const Vm& vm, const Location& first, const Location& second) {
  const int64_t distance = wrappingSub(second.offset, first.offset);
  return first.memoryClass == second.memoryClass && distance < sizeOf(vm, first.width) &&
         distance > -sizeOf(vm, second.width);
}

bool areElements(const Graph& graph, const Location& first, const Location& second) {
  const int64_t size = sizeOf(*graph.vm, first.width);
  return first.width == second.width && wrappingSub(first.offset, second.offset) % size == 0 &&
         arrayOf(graph, first.base, size) == arrayOf(graph, second.base, size);
}

const Instr* projectionOf(const Graph& graph, ValueId address) {
  const Instr& instr = graph[address];
  const Instr& call = instr.opcode == Opcode::Phi ? graph[instr.operands[0]] : instr;
  if (!callsHelper(graph, call, HelperRole::Projects)) {
    return nullptr;
  }
  const auto isSameCall = [&](ValueId id) { return areCongruent(graph, graph[id], call); };
  return &call == &instr || std::ranges::all_of(instr.operands, isSameCall) ? &call : nullptr;
}

Aliases::Aliases(const Graph& graph, const BlockOrder& order)
    : graph_(graph), ranks_(graph.instrs.size()) {
  uint32_t rank = 0;
  for (const BlockId block : order) {
    for (const ValueId id : graph[block].instrs) {
      ranks_[index(id)] = ++rank;
    }
  }
}

bool Aliases::mayOverlap(const Location& first, const Location& second) const {
  const Vm& vm = *graph_.vm;
  if (first.memoryClass != second.memoryClass || first.base == second.base) {
    return overlapsAtSameBase(vm, first, second);
  }
  const Instr& firstBase = graph_[first.base];
  const Instr& secondBase = graph_[second.base];
  if (firstBase.opcode == Opcode::SlotAddress && secondBase.opcode == Opcode::SlotAddress) {
    Location moved = second;
    moved.offset =
        wrappingAdd(second.offset,
                    (int64_t{imm::slot(secondBase)} - imm::slot(firstBase)) * slotSize(vm.layout));
    return overlapsAtSameBase(vm, first, moved);
  }
  const ValueId a = anchorOf(first.base);
  const ValueId b = anchorOf(second.base);
  if (a == kNoValue || b == kNoValue) {
    return true;
  }
  const Instr* partA = projectionOf(graph_, a);
  const Instr* partB = projectionOf(graph_, b);
  if (partA == nullptr || partB == nullptr) {
    return partA != partB || !areDifferentObjects(a, b);
  }
  if (areDifferentObjects(partA->operands[0], partB->operands[0])) {
    return false;
  }
  if (imm::helper(*partA) != imm::helper(*partB)) {
    return true;
  }
  if (partA->operands.size() > 1 && alwaysDiffer(graph_, partA->operands[1], partB->operands[1])) {
    return false;
  }
  // The two are the same part or disjoint ones, so offsets from their starts can be compared.
  return a != first.base || b != second.base || overlapsAtSameBase(vm, first, second);
}

ValueId Aliases::anchorOf(ValueId address) const {
  const Instr& instr = graph_[address];
  if (instr.opcode != Opcode::Add) {
    return address;
  }
  for (size_t i = 0; i < 2; ++i) {
    if (isPointer(graph_, instr.operands[i])) {
      return instr.operands[i];
    }
  }
  return kNoValue;
}

bool Aliases::areDifferentObjects(ValueId first, ValueId second) const {
  if (graph_[first].opcode == Opcode::Address && graph_[second].opcode == Opcode::Address) {
    return alwaysDiffer(graph_, first, second);
  }
  return first != second && (isNewerThan(first, second) || isNewerThan(second, first));
}

bool Aliases::isNewerThan(ValueId object, ValueId other) const {
  if (graph_[object].opcode != Opcode::Allocate) {
    return false;
  }
  if (graph_[other].opcode == Opcode::Unbox) {
    other = modelValue(graph_, graph_[other].operands[0]);
  }
  if (graph_[other].opcode == Opcode::Allocate || isConstant(graph_, other)) {
    return other != object;
  }
  const auto rank = [&](ValueId id) { return index(id) < ranks_.size() ? ranks_[index(id)] : 0; };
  return rank(other) != 0 && rank(other) < rank(object);
}

}  // namespace tierup::hir
