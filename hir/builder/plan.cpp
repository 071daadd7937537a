#include "hir/builder/plan.h"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "hir/analysis/dominators.h"
#include "hir/edit.h"

namespace tierup::hir {

CallSite::CallSite(const Op& op)
    : calleeBase(imm::calleeBase(op)),
      firstResult(imm::firstResult(op)),
      results(imm::resultCount(op)),
      rule(imm::resultRule(op)),
      word(imm::frameWord(op)),
      returnLabel(imm::returnLabel(op)),
      leaveLabel(imm::leaveLabel(op)) {}

std::optional<uint32_t> calleeOf(const RegionBlock& block, uint32_t op) {
  const auto call = std::ranges::find(block.calls, op, &InlinedCall::op);
  return call == block.calls.end() ? std::nullopt : std::optional(call->instance);
}

bool isNextOfferDeclined(const RegionBlock& block, uint32_t op) {
  for (; op < block.body.size(); ++op) {
    const Opcode opcode = block.body[op].opcode;
    if (opcode == Opcode::InlineCall || opcode == Opcode::InlineTail) {
      return !calleeOf(block, op);
    }
  }
  return true;
}

const Successor& successorOf(const RegionBlock& block, int64_t offset) {
  const auto successor = std::ranges::find(block.successors, offset, &Successor::offset);
  if (successor == block.successors.end()) {
    throw std::runtime_error("a block has no successor for `goto " + std::to_string(offset) + '`');
  }
  return *successor;
}

Plan::Plan(const Region& region) : region_(region), continuations_(region.instances.size()) {
  cutIntoPieces();
  findContinuations();
  findOrder();
}

void Plan::cutIntoPieces() {
  const auto add = [&](const Piece& piece) {
    pieces_.push_back(piece);
    return static_cast<uint32_t>(pieces_.size() - 1);
  };
  blocks_.resize(region_.instances.size());
  for (uint32_t instance = 0; instance < region_.instances.size(); ++instance) {
    for (uint32_t block = 0; block < region_.instances[instance].blocks.size(); ++block) {
      BlockPieces& cut = blocks_[instance].emplace_back();
      cut.piece = add({instance, block});
      const Body& body = blockOf(pieces_.back()).body;
      for (uint32_t op = 0; op < body.size(); ++op) {
        if (body[op].opcode == Opcode::Label) {
          cut.labels[imm::label(body[op])] = add({instance, block, op + 1});
        }
      }
    }
  }
}

void Plan::findContinuations() {
  for (const Piece& piece : pieces_) {
    if (piece.firstOp != 0) {
      continue;
    }
    for (const InlinedCall& call : blockOf(piece).calls) {
      const Op& op = blockOf(piece).body[call.op];
      if (op.opcode == Opcode::InlineTail) {
        continuations_[call.instance] = continuations_[piece.instance];
      } else {
        const CallSite site(op);
        continuations_[call.instance] = {site, labelPiece(piece, site.returnLabel),
                                         labelPiece(piece, site.leaveLabel)};
      }
    }
  }
}

std::vector<uint32_t> Plan::targetsOf(const Piece& piece) const {
  const RegionBlock& block = blockOf(piece);
  const std::optional<Continuation>& caller = continuations_[piece.instance];
  std::vector<uint32_t> targets;
  if (piece.firstOp == 0 && block.nextInChain) {
    targets.push_back(blockPiece(piece.instance, *block.nextInChain));
  }
  for (uint32_t position = piece.firstOp; position < block.body.size(); ++position) {
    const Op& op = block.body[position];
    bool ends = info(op.opcode).has(op_flags::ENDS);
    switch (op.opcode) {
      case Opcode::Label:
        ends = true;
        [[fallthrough]];
      case Opcode::Jump:
      case Opcode::JumpIf:
        targets.push_back(labelPiece(piece, imm::label(op)));
        break;
      case Opcode::Goto:
        if (const std::optional<uint32_t> next = successorOf(block, imm::offset(op)).block) {
          targets.push_back(blockPiece(piece.instance, *next));
        }
        break;
      case Opcode::InlineCall:
      case Opcode::InlineTail:
        if (const std::optional<uint32_t> callee = calleeOf(block, position)) {
          targets.push_back(blockPiece(*callee, 0));
          ends = true;
        }
        break;
      case Opcode::InlineReturn:
      case Opcode::InlineLeave:
        if (caller) {
          targets.push_back(op.opcode == Opcode::InlineLeave ? caller->leavePiece
                                                             : caller->returnPiece);
          ends = true;
        }
        break;
      default:
        break;
    }
    if (ends) {
      break;
    }
  }
  return targets;
}

void Plan::findOrder() {
  // A graph of empty blocks lets the ordinary analyses do the work. Block N + 1 is piece N.
  Graph skeleton;
  skeleton.blocks.resize(pieces_.size() + 1);
  addEdge(skeleton, kEntryBlock, BlockId{1});
  for (uint32_t piece = 0; piece < pieces_.size(); ++piece) {
    for (const uint32_t target : targetsOf(pieces_[piece])) {
      addEdge(skeleton, BlockId{piece + 1}, BlockId{target + 1});
    }
  }
  const Dominators dominators(skeleton);
  for (const BlockId block : dominators.order()) {
    if (block != kEntryBlock) {
      order_.push_back(index(block) - 1);
    }
    for (const BlockId target : skeleton[block].successors) {
      if (dominators.order().isBackEdge(block, target)) {
        Piece& header = pieces_[index(target) - 1];
        header.isLoopHeader = true;
        header.isIrreducible = header.isIrreducible || !dominators.dominates(target, block);
      }
    }
  }
}

}  // namespace tierup::hir
