#include "hir/frames/slot_contents.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "hir/analysis/patterns.h"
#include "hir/edit.h"
#include "hir/frames/raw_writes.h"

namespace tierup::hir {
namespace {

using Part = SlotContents::Part;
using Kind = Part::Kind;

bool lacksPayload(const Graph& graph, const Instr& value) {
  for (TypeSet rest = value.type; rest != 0; rest &= rest - 1) {
    if (graph.vm->types[static_cast<size_t>(std::countr_zero(rest))].payload != Rep::None) {
      return false;
    }
  }
  return value.rep == Rep::Value;
}

/// Absent for a value that has no payload.
std::optional<Part> payloadPart(const Graph& graph, ValueId value) {
  if (lacksPayload(graph, graph[value])) {
    return std::nullopt;
  }
  const ValueId source = payloadSource(graph, value);
  switch (graph[source].opcode) {
    case Opcode::Int:
    case Opcode::Float:
      return Part{Kind::Constant, *literalOf(graph, source)};
    case Opcode::Address:
    case Opcode::Word:
      return Part{Kind::Symbol, imm::symbol(graph[source])};
    default:
      return Part{Kind::PayloadOf, index(source)};
  }
}

Part tagPart(const Graph& graph, ValueId value) {
  value = modelValue(graph, value);
  return graph[value].opcode == Opcode::Rebox ? tagPart(graph, graph[value].operands[0])
                                              : Part{Kind::TagOf, index(value)};
}

std::optional<Part> leafPart(TypeSet type) {
  return std::has_single_bit(type) ? std::optional(Part{Kind::Leaf, std::countr_zero(type)})
                                   : std::nullopt;
}

}  // namespace

bool haveSameContents(const Graph& graph, ValueId first, ValueId second) {
  return modelValue(graph, first) == modelValue(graph, second) ||
         (std::has_single_bit(graph[first].type) && graph[first].type == graph[second].type &&
          payloadPart(graph, first) == payloadPart(graph, second));
}

bool SlotContents::has(uint32_t slot, const std::optional<Part>& part) const {
  return part && std::ranges::binary_search(facts_, Fact{*part, slot});
}

std::vector<uint32_t> SlotContents::slotsWith(const std::optional<Part>& part) const {
  std::vector<uint32_t> slots;
  if (part) {
    for (const Fact& fact : std::ranges::equal_range(facts_, *part, {}, &Fact::part)) {
      slots.push_back(fact.slot);
    }
  }
  return slots;
}

void SlotContents::add(uint32_t slot, const std::optional<Part>& part) {
  if (part && !has(slot, part)) {
    const Fact fact{*part, slot};
    facts_.insert(std::ranges::lower_bound(facts_, fact), fact);
  }
}

bool SlotContents::holdsTag(uint32_t slot, ValueId value) const {
  return has(slot, tagPart(*graph_, value)) || has(slot, leafPart((*graph_)[value].type));
}

bool SlotContents::holds(uint32_t slot, ValueId value) const {
  const std::optional<Part> payload = payloadPart(*graph_, value);
  return holdsTag(slot, value) && (!payload || has(slot, payload));
}

std::vector<uint32_t> SlotContents::slotsHolding(ValueId value) const {
  const std::optional<Part> payload = payloadPart(*graph_, value);
  const bool isValue = (*graph_)[value].rep == Rep::Value;
  if (payload ? payload->kind != Kind::PayloadOf : std::has_single_bit((*graph_)[value].type)) {
    return {};
  }
  std::vector<uint32_t> slots = slotsWith(payload ? *payload : tagPart(*graph_, value));
  std::erase_if(slots, [&](uint32_t slot) { return isValue && !holds(slot, value); });
  return slots;
}

bool SlotContents::needsOnlyPayload(uint32_t slot, ValueId value) const {
  return std::holds_alternative<TaggedSlot>(graph_->vm->layout) && holdsTag(slot, value);
}

void SlotContents::addValue(uint32_t slot, ValueId value) {
  add(slot, payloadPart(*graph_, value));
  add(slot, tagPart(*graph_, value));
  add(slot, leafPart((*graph_)[value].type));
}

void SlotContents::store(uint32_t slot, ValueId value) {
  if (!holds(slot, value)) {
    const bool keepsTag = needsOnlyPayload(slot, value);
    std::erase_if(facts_, [&](const Fact& fact) {
      return fact.slot == slot && !(keepsTag && fact.part.isTag());
    });
  }
  addValue(slot, value);
}

void SlotContents::learnType(ValueId value, TypeSet type) {
  for (const uint32_t slot : slotsWith(tagPart(*graph_, value))) {
    add(slot, leafPart(type));
  }
}

void SlotContents::learnCondition(ValueId condition, bool outcome) {
  forEachImplied(*graph_, condition, outcome, [&](ValueId implied, bool truth) {
    if (const Instr& test = (*graph_)[implied]; test.opcode == Opcode::IsType) {
      const TypeSet passing = truth ? imm::types(test) : ~imm::types(test);
      learnType(test.operands[0], (*graph_)[test.operands[0]].type & passing);
    }
  });
}

void SlotContents::pass(ValueId id) {
  const Instr& instr = (*graph_)[id];
  switch (instr.opcode) {
    case Opcode::LoadSlot:
      addValue(imm::slot(instr), id);
      break;
    case Opcode::StoreSlot:
      store(imm::slot(instr), instr.operands[0]);
      break;
    case Opcode::GuardType:
    case Opcode::Refine:
      learnType(id, instr.type);
      break;
    case Opcode::Guard:
      learnCondition(instr.operands[0], true);
      break;
    case Opcode::CallVm: {
      // The VM may do as it likes with a slot that is not live.
      const std::vector<uint32_t>& live = layoutOf(*graph_, instr.state).slots;
      std::erase_if(facts_,
                    [&](const Fact& fact) { return !std::ranges::binary_search(live, fact.slot); });
      for (size_t i = 0, end = layoutOf(*graph_, instr.state).stackSlots(); i < end; ++i) {
        store(live[i], (*graph_)[instr.state].operands[i]);
      }
      break;
    }
    default:
      break;
  }
  if (const SlotRange lost = overwrittenSlots(*graph_, instr); lost.first < lost.end) {
    std::erase_if(facts_, [&](const Fact& fact) { return lost.contains(fact.slot); });
  }
}

SlotContents SlotContents::along(BlockId from, BlockId to) const {
  const Graph& graph = *graph_;
  SlotContents before = *this;
  if (const EdgeCondition edge = conditionOf(graph, from, to); edge.condition != kNoValue) {
    before.learnCondition(edge.condition, edge.truth);
  }
  const std::span<const ValueId> ownPhis = phis(graph, to);
  if (ownPhis.empty()) {
    return before;
  }
  // What was known of a phi is about its last value; what is known of its operand takes its place.
  SlotContents after = before;
  std::erase_if(after.facts_, [&](const Fact& fact) {
    if (fact.part.kind != Kind::PayloadOf && fact.part.kind != Kind::TagOf) {
      return false;
    }
    const Instr& source = graph[static_cast<ValueId>(fact.part.id)];
    return source.opcode == Opcode::Phi && source.block == to;
  });
  const size_t position = predecessorIndex(graph, from, to);
  for (const ValueId phi : ownPhis) {
    const ValueId operand = graph[phi].operands[position];
    const std::optional<Part> payload = payloadPart(graph, operand);
    for (const uint32_t slot : before.slotsWith(payload)) {
      after.add(slot, payloadPart(graph, phi));
    }
    for (const std::optional<Part>& tag :
         {std::optional(tagPart(graph, operand)), leafPart(graph[operand].type)}) {
      for (const uint32_t slot : before.slotsWith(tag)) {
        after.add(slot, tagPart(graph, phi));
        after.add(slot, leafPart(graph[phi].type));
        after.add(slot, payload ? std::nullopt : payloadPart(graph, phi));
      }
    }
  }
  return after;
}

void SlotContents::intersect(const SlotContents& other) {
  std::erase_if(facts_, [&](const Fact& fact) { return !other.has(fact.slot, fact.part); });
}

std::vector<SlotContents> findSlotContents(const Graph& graph, const BlockOrder& order) {
  std::vector<SlotContents> atStart(graph.blocks.size(), SlotContents(graph));
  std::vector<bool> isReached(graph.blocks.size());
  std::vector<bool> isStale(graph.blocks.size());
  isStale[index(kEntryBlock)] = true;
  // The sets only shrink after a block is first reached, so this ends.
  for (bool again = true; again;) {
    again = false;
    for (const BlockId block : order) {
      if (!isStale[index(block)]) {
        continue;
      }
      isStale[index(block)] = false;
      SlotContents contents = atStart[index(block)];
      for (const ValueId id : graph[block].instrs) {
        contents.pass(id);
      }
      for (const BlockId next : graph[block].successors) {
        SlotContents arriving = contents.along(block, next);
        if (isReached[index(next)]) {
          arriving.intersect(atStart[index(next)]);
        }
        if (!isReached[index(next)] || arriving != atStart[index(next)]) {
          atStart[index(next)] = std::move(arriving);
          isReached[index(next)] = true;
          isStale[index(next)] = true;
          again = again || order.isBackEdge(block, next);
        }
      }
    }
  }
  return atStart;
}

}  // namespace tierup::hir
