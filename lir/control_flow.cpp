#include "lir/control_flow.h"

#include <algorithm>

#include "hir/edit.h"
#include "hir/effects.h"

namespace tierup::lir {
namespace {

using hir::BlockId;
using hir::index;
using hir::kBranchScale;
using hir::ValueId;

constexpr int64_t kRareOdds = kBranchScale / 16;

}  // namespace

ControlFlow::ControlFlow(Operands& operands, const PreparedGraph& prepared)
    : operands_(operands),
      out_(operands.out),
      prepared_(prepared),
      graph_(prepared.graph),
      values_(graph_.instrs.size()),
      blocks_(graph_.blocks.size(), kUnreached) {
  reach(hir::kEntryBlock, out_.block());
}

std::optional<BlockId> ControlFlow::enterNextBlock() {
  if (reached_.empty()) {
    return std::nullopt;
  }
  const BlockId block = prepared_.order.blocks()[reached_.top()];
  reached_.pop();
  out_.enter(blocks_[index(block)]);
  return block;
}

Type ControlFlow::bitsType(ValueId id) const {
  const Rep rep = graph_[id].rep;
  return rep == Rep::Value && prepared_.floatPayloads[index(id)] ? Type::Float : typeOf(rep);
}

void ControlFlow::jump(BlockId from, BlockId to) {
  Edge edge = follow(from, to, true);
  if (graph_[to].predecessors.size() > 1) {
    out_.jump(std::move(edge));
  }
}

void ControlFlow::branch(const hir::Instr& instr, Value condition) {
  const std::vector<BlockId>& successors = graph_[instr.block].successors;
  if (const std::optional<int64_t> known = out_.literal(condition)) {
    jump(instr.block, successors[*known != 0 ? 0 : 1]);
    return;
  }
  int64_t taken = imm::odds(instr);
  if (const bool isGuess = taken == kBranchScale / 2; isGuess) {
    taken += callsColdHelper(successors[1]) ? kBranchScale / 2 : 0;
    taken -= callsColdHelper(successors[0]) ? kBranchScale / 2 : 0;
  }
  taken = std::clamp<int64_t>(taken, 1, kBranchScale - 1);
  const auto edgeTo = [&](BlockId to, int64_t odds) {
    Edge edge = follow(instr.block, to, false);
    edge.isRare = odds <= kRareOdds && !leavesLoop(instr.block, to);
    return edge;
  };
  Edge ifTrue = edgeTo(successors[0], taken);
  Edge ifFalse = edgeTo(successors[1], kBranchScale - taken);
  out_.branch(condition, taken, std::move(ifTrue), std::move(ifFalse));
}

Operand ControlFlow::assemble(ValueId id, TypeSet type, const auto& makePart) {
  const auto makeBits = [&] {
    return makePart(bitsType(id),
                    [&](const Operand& value) { return operands_.scalar(value, bitsType(id)); });
  };
  if (graph_[id].rep != Rep::Value) {
    return {makeBits()};
  }
  Operand result{.type = type & graph_[id].type};
  if (operands_.needsWord(result.type)) {
    result.word =
        makePart(Type::Int, [&](const Operand& value) { return operands_.wordOf(value); });
    return result;
  }
  if (operands_.needsPayload(result.type)) {
    result.bits = makeBits();
  }
  if (Operands::needsTag(result.type)) {
    result.tag = makePart(Type::Byte, [](const Operand& value) { return value.tag; });
  }
  return operands_.narrow(result, result.type);
}

Operand ControlFlow::select(ValueId id, Value condition, const Operand& yes, const Operand& no) {
  if (const std::optional<int64_t> known = out_.literal(condition)) {
    return *known != 0 ? yes : no;
  }
  return assemble(id, yes.type | no.type, [&](Type type, const auto& partOf) {
    const Value first = partOf(yes);
    return out_.select(type, condition, first, partOf(no));
  });
}

Operand ControlFlow::addPhis(uint32_t block, ValueId id, TypeSet type) {
  return assemble(id, type, [&](Type part, const auto&) { return out_.addPhi(block, part); });
}

Operand ControlFlow::join(ValueId call, std::span<const Departure> returns) {
  const bool hasResult = graph_[call].rep != Rep::None;
  if (returns.size() == 1) {
    out_.enter(returns[0].block);
    return hasResult ? returns[0].value : Operand{};
  }
  TypeSet type = 0;
  for (const Departure& departure : returns) {
    type |= departure.value.type;
  }
  const uint32_t block = out_.addBlock();
  const Operand result = hasResult ? addPhis(block, call, type) : Operand{};
  for (const Departure& departure : returns) {
    out_.enter(departure.block);
    Edge edge{block};
    feed(result, departure.value, edge);
    out_.jump(std::move(edge));
  }
  out_.enter(block);
  return result;
}

void ControlFlow::feed(const Operand& phis, const Operand& value, Edge& edge) {
  if (phis.word != kNone) {
    edge.arguments.push_back(operands_.wordOf(value));
  }
  if (phis.bits != kNone) {
    edge.arguments.push_back(operands_.scalar(value, out_[phis.bits].type));
  }
  if (phis.tag != kNone && out_[phis.tag].op == Op::Phi) {
    edge.arguments.push_back(value.tag);
  }
}

void ControlFlow::reach(BlockId block, uint32_t lowered) {
  blocks_[index(block)] = lowered;
  reached_.push(prepared_.order.position(block));
}

Edge ControlFlow::follow(BlockId from, BlockId to, bool mayExtend) {
  const bool isMerge = graph_[to].predecessors.size() > 1;
  const bool isFirst = blocks_[index(to)] == kUnreached;
  if (isFirst) {
    reach(to, isMerge || !mayExtend ? out_.addBlock() : out_.block());
  }
  Edge edge{blocks_[index(to)]};
  const size_t position = hir::predecessorIndex(graph_, from, to);
  for (const ValueId id : hir::phis(graph_, to)) {
    const Operand& incoming = values_[index(graph_[id].operands[position])];
    if (isFirst) {
      values_[index(id)] = isMerge ? addPhis(edge.to, id, graph_[id].type) : incoming;
    }
    if (isMerge) {
      feed(values_[index(id)], incoming, edge);
    }
  }
  return edge;
}

bool ControlFlow::callsColdHelper(BlockId block) const {
  return std::ranges::any_of(graph_[block].instrs, [&](ValueId id) {
    const Helper* helper = hir::helperOf(graph_, graph_[id]);
    return helper != nullptr && helper->isCold;
  });
}

bool ControlFlow::leavesLoop(BlockId from, BlockId to) const {
  const hir::Loop* loop = prepared_.loops.innermost(from);
  return loop != nullptr && !prepared_.loops.contains(*loop, to);
}

}  // namespace tierup::lir
