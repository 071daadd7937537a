#include "llvm_backend/control_flow.h"

#include <algorithm>

#include "hir/effects.h"

namespace tierup::backend {
namespace {

using hir::BlockId;
using hir::index;
using hir::ValueId;
using llvm::BasicBlock;

/// The scale of `branch`'s odds.
constexpr int64_t kAlways = 65536;

}  // namespace

ControlFlow::ControlFlow(Emitter& emitter, const PreparedGraph& prepared)
    : emitter_(emitter),
      ir_(emitter.ir),
      prepared_(prepared),
      graph_(prepared.graph),
      values_(graph_.instrs.size()),
      blocks_(graph_.blocks.size()) {
  reach(hir::kEntryBlock, ir_.GetInsertBlock());
}

std::optional<BlockId> ControlFlow::enterNextBlock() {
  if (reached_.empty()) {
    return std::nullopt;
  }
  const BlockId block = prepared_.order.blocks()[reached_.top()];
  reached_.pop();
  emitter_.enter(blocks_[index(block)]);
  return block;
}

llvm::Type* ControlFlow::bitsType(ValueId id) {
  const Rep rep = graph_[id].rep;
  const bool isFloat = rep == Rep::Value && prepared_.floatPayloads[index(id)];
  return emitter_.typeOf(isFloat ? Rep::Float : rep);
}

void ControlFlow::jump(BlockId from, BlockId to) {
  BasicBlock* block = follow(from, to, ir_.GetInsertBlock());
  if (graph_[to].predecessors.size() > 1) {
    ir_.CreateBr(block);
  }
}

void ControlFlow::branch(const hir::Instr& instr, llvm::Value* condition) {
  const std::vector<BlockId>& successors = graph_[instr.block].successors;
  if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(condition)) {
    jump(instr.block, successors[constant->isOne() ? 0 : 1]);
    return;
  }
  int64_t taken = imm::odds(instr);
  if (const bool isGuess = taken == kAlways / 2; isGuess) {
    taken += callsColdHelper(successors[1]) ? kAlways / 2 : 0;
    taken -= callsColdHelper(successors[0]) ? kAlways / 2 : 0;
  }
  taken = std::clamp<int64_t>(taken, 1, kAlways - 1);
  BasicBlock* ifTrue = follow(instr.block, successors[0], nullptr);
  BasicBlock* ifFalse = follow(instr.block, successors[1], nullptr);
  emitter_.branch(condition, ifTrue, ifFalse, taken, kAlways - taken);
}

Operand ControlFlow::select(ValueId id, llvm::Value* condition, const Operand& yes,
                            const Operand& no) {
  if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(condition)) {
    return constant->isOne() ? yes : no;
  }
  if (const TypeSet type = (yes.type | no.type) & graph_[id].type; emitter_.needsWord(type)) {
    llvm::Value* first = emitter_.wordOf(yes);
    return {.type = type, .word = ir_.CreateSelect(condition, first, emitter_.wordOf(no))};
  }
  const auto bits = [&](llvm::Type* type) {
    llvm::Value* first = emitter_.scalar(yes, type);
    return ir_.CreateSelect(condition, first, emitter_.scalar(no, type));
  };
  return assemble(id, yes.type | no.type, bits,
                  [&] { return ir_.CreateSelect(condition, yes.tag, no.tag); });
}

Operand ControlFlow::join(ValueId call, std::span<const Departure> returns) {
  const bool hasResult = graph_[call].rep != Rep::None;
  if (returns.size() == 1) {
    emitter_.enter(returns[0].block);
    return hasResult ? returns[0].value : Operand{};
  }
  TypeSet type = 0;
  for (const Departure& departure : returns) {
    type |= departure.value.type;
  }
  BasicBlock* block = emitter_.addBlock();
  const Operand result = hasResult ? addPhis(block, call, type) : Operand{};
  for (const Departure& departure : returns) {
    ir_.SetInsertPoint(departure.block);
    feed(result, departure.value);
    ir_.CreateBr(block);
  }
  emitter_.enter(block);
  return result;
}

Operand ControlFlow::assemble(ValueId id, TypeSet type,
                              llvm::function_ref<llvm::Value*(llvm::Type*)> makeBits,
                              llvm::function_ref<llvm::Value*()> makeTag) {
  if (graph_[id].rep != Rep::Value) {
    return {makeBits(bitsType(id))};
  }
  type &= graph_[id].type;
  return emitter_.narrow({.bits = emitter_.needsPayload(type) ? makeBits(bitsType(id)) : nullptr,
                          .tag = Emitter::needsTag(type) ? makeTag() : nullptr,
                          .type = type},
                         type);
}

Operand ControlFlow::addPhis(BasicBlock* block, ValueId id, TypeSet type) {
  const auto phi = [&](llvm::Type* partType) -> llvm::Value* {
    return llvm::PHINode::Create(partType, 2, "", block);
  };
  if (emitter_.needsWord(type & graph_[id].type)) {
    return {.type = type & graph_[id].type, .word = phi(ir_.getInt64Ty())};
  }
  return assemble(id, type, phi, [&] { return phi(ir_.getInt8Ty()); });
}

void ControlFlow::feed(const Operand& phis, const Operand& value) {
  if (phis.word != nullptr) {
    llvm::cast<llvm::PHINode>(phis.word)->addIncoming(emitter_.wordOf(value), ir_.GetInsertBlock());
  }
  if (auto* bits = llvm::dyn_cast_if_present<llvm::PHINode>(phis.bits)) {
    bits->addIncoming(emitter_.scalar(value, bits->getType()), ir_.GetInsertBlock());
  }
  if (auto* tag = llvm::dyn_cast_if_present<llvm::PHINode>(phis.tag)) {
    tag->addIncoming(value.tag, ir_.GetInsertBlock());
  }
}

void ControlFlow::reach(BlockId block, BasicBlock* lowered) {
  blocks_[index(block)] = lowered;
  reached_.push(prepared_.order.position(block));
}

BasicBlock* ControlFlow::follow(BlockId from, BlockId to, BasicBlock* extensible) {
  const std::vector<BlockId>& predecessors = graph_[to].predecessors;
  const bool isMerge = predecessors.size() > 1;
  const bool isFirst = blocks_[index(to)] == nullptr;
  if (isFirst) {
    reach(to, isMerge || extensible == nullptr ? emitter_.addBlock() : extensible);
  }
  BasicBlock* block = blocks_[index(to)];
  const auto edge = std::ranges::find(predecessors, from) - predecessors.begin();
  for (const ValueId id : graph_[to].instrs) {
    const hir::Instr& phi = graph_[id];
    if (phi.opcode != Opcode::Phi) {
      break;
    }
    const Operand& incoming = values_[index(phi.operands[edge])];
    if (isFirst) {
      values_[index(id)] = isMerge ? addPhis(block, id, phi.type) : incoming;
    }
    if (isMerge) {
      feed(values_[index(id)], incoming);
    }
  }
  return block;
}

bool ControlFlow::callsColdHelper(BlockId block) const {
  return std::ranges::any_of(graph_[block].instrs, [&](ValueId id) {
    const Helper* helper = hir::helperOf(graph_, graph_[id]);
    return helper != nullptr && helper->isCold;
  });
}

}  // namespace tierup::backend
