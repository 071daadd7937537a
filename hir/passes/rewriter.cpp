#include "hir/passes/rewriter.h"

#include <algorithm>
#include <span>

#include "hir/analysis/patterns.h"
#include "hir/effects.h"
#include "hir/evaluate.h"
#include "hir/passes/fold.h"

namespace tierup::hir {

Rewriter::Rewriter(Graph& graph)
    : graph_(graph),
      dominators_(graph),
      table_(graph),
      constantClasses_(constantClasses(*graph.vm)),
      isVisited_(graph.blocks.size()),
      continues_(graph.blocks.size()),
      standIns_(graph.instrs.size(), kNoValue),
      blockStretches_(findStretches(graph)) {}

bool Rewriter::run() {
  for (const BlockId block : dominators_.preorder()) {
    if (isReached(block)) {
      rewriteBlock(block);
    } else {
      // At once, so that the phis of later blocks lose their operands from here.
      endBlockAt(graph_, block, 0, makeInstr(graph_, Opcode::Unreachable));
    }
  }
  std::vector<ValueId>& entry = graph_[kEntryBlock].instrs;
  entry.insert(entry.begin(), constants_.begin(), constants_.end());
  return removeUnreachableBlocks(graph_) || changed_;
}

bool Rewriter::isReached(BlockId block) const {
  return block == kEntryBlock ||
         (continues_[index(dominators_.parent(block))] &&
          std::ranges::any_of(graph_[block].predecessors,
                              [&](BlockId from) { return !dominators_.dominates(block, from); }));
}

void Rewriter::rewriteBlock(BlockId block) {
  scopeEnds_.resize(dominators_.depth(block));
  while (undoLog_.size() > (scopeEnds_.empty() ? 0 : scopeEnds_.back())) {
    standIns_[index(undoLog_.back().first)] = undoLog_.back().second;
    undoLog_.pop_back();
  }
  block_ = block;
  stretch_ = blockStretches_[index(block)];
  isContradiction_ = false;
  const size_t phiCount = phis(graph_, block).size();
  originalInstrs_ = graph_[block].instrs;
  graph_[block].instrs.clear();

  rewritePhis(std::span(originalInstrs_).first(phiCount));
  if (graph_[block].predecessors.size() == 1) {
    const EdgeCondition edge = conditionOf(graph_, graph_[block].predecessors[0], block);
    if (edge.condition != kNoValue) {
      assume(edge.condition, edge.truth);
    }
  }
  ValueId end = kNoValue;
  for (const ValueId id : std::span(originalInstrs_).subspan(phiCount)) {
    if (end == kNoValue && isContradiction_) {
      end = create(graph_, block, makeInstr(graph_, Opcode::Unreachable));
    }
    if (end != kNoValue) {
      remove(graph_, id);
      changed_ = true;
    } else if (rewrite(id) == id && info(graph_[id].opcode).has(op_flags::ENDS)) {
      end = id;
    }
  }
  finishBlock(end);
  scopeEnds_.push_back(undoLog_.size());
}

void Rewriter::rewritePhis(std::span<const ValueId> phis) {
  // Replacing a phi may emit a `refine`, which has to wait until all the phis are placed.
  std::vector<std::pair<ValueId, ValueId>> redundant;
  for (const ValueId phi : phis) {
    if (const ValueId same = samePhi(phi); same != kNoValue) {
      redundant.emplace_back(phi, same);
      continue;
    }
    TypeSet incoming = 0;
    for (const ValueId operand : graph_[phi].operands) {
      incoming |= graph_[operand].type;
    }
    graph_[phi].type &= incoming;
    graph_[block_].instrs.push_back(phi);
    table_.insert(phi);
  }
  enterBlock(block_);
  for (const auto& [phi, same] : redundant) {
    replace(phi, narrowed(same, graph_[phi].type));
  }
}

ValueId Rewriter::samePhi(ValueId phi) {
  ValueId only = kNoValue;
  for (const ValueId operand : graph_[phi].operands) {
    const ValueId model = modelValue(graph_, operand);
    if (model == phi || model == only) {
      continue;
    }
    if (only != kNoValue || isRemoved(graph_, model) || !isVisited(graph_[model].block)) {
      return table_.find(phi);
    }
    only = model;
  }
  return only;
}

void Rewriter::finishBlock(ValueId end) {
  const Opcode opcode = graph_[end].opcode;
  std::vector<BlockId>& successors = graph_[block_].successors;
  while (opcode != Opcode::Next && opcode != Opcode::Branch && !successors.empty()) {
    removeEdge(graph_, block_, successors.back());
  }
  leaveBlock(block_);
  graph_[block_].instrs.push_back(end);
  isVisited_[index(block_)] = true;
  continues_[index(block_)] = !successors.empty();
  for (const BlockId to : successors) {
    const EdgeCondition edge = conditionOf(graph_, block_, to);
    const size_t position = predecessorIndex(graph_, block_, to);
    for (const ValueId phi : phis(graph_, to)) {
      ValueId operand = current(graph_[phi].operands[position]);
      if (operand == edge.condition) {
        operand = boolean(edge.truth);
      }
      graph_[phi].operands[position] = operand;
    }
  }
}

ValueId Rewriter::emit(Opcode opcode, Immediates immediates, std::vector<ValueId> operands,
                       ValueId state) {
  const bool changed = changed_;
  const ValueId result = rewrite(
      create(graph_, block_, makeInstr(graph_, opcode, immediates, std::move(operands), state)));
  changed_ = changed;
  return result;
}

ValueId Rewriter::rewrite(ValueId id) {
  Instr& instr = graph_[id];
  forEachUse(instr, [&](ValueId& use) { use = current(use); });
  if (instr.opcode == Opcode::State) {
    return graph_[block_].instrs.emplace_back(id);
  }
  const TypeSet type = instr.type;
  if (instr.rep == Rep::Value) {
    deriveResult(graph_, instr);
    instr.type &= type;
  }
  ValueId result = fold(*this, id);
  if (result == id) {
    if (info(graph_[id].opcode).has(op_flags::ENDS)) {
      return id;
    }
    result = findOrPlace(id);
  }
  if (result != id) {
    result = result == kNoValue ? kNoValue : narrowed(result, type);
    replace(id, result);
  }
  return result;
}

ValueId Rewriter::findOrPlace(ValueId id) {
  const bool numbered = isNumbered(graph_[id]);
  const bool isRounded = rounds(graph_, graph_[id]);
  if (numbered) {
    const ValueId earlier = table_.find(id);
    if (earlier != kNoValue && dominators_.dominates(graph_[earlier].block, block_) &&
        (!isRounded || valueStretches_.at(earlier) == stretch_)) {
      return earlier;
    }
  }
  if (isRounded) {
    valueStretches_[id] = stretch_;
  } else if (entersVm(graph_[id])) {
    stretch_ = stretchAfter(id);
  }
  if (isConstant(graph_, id)) {
    graph_[id].block = kEntryBlock;
    constants_.push_back(id);
  } else if (const ValueId other = intercept(id); other != id) {
    return other;
  } else {
    graph_[block_].instrs.push_back(id);
    learnFrom(id);
  }
  if (numbered) {
    table_.insert(id);
  }
  return id;
}

bool Rewriter::isNumbered(const Instr& instr) const {
  if (instr.rep == Rep::None || instr.opcode == Opcode::Virtual || instr.opcode == Opcode::Refine ||
      instr.opcode == Opcode::NewBox) {
    return false;
  }
  if (isScalarOp(instr.opcode)) {
    return true;
  }
  const Effects effects = effectsOf(graph_, instr);
  return effects.isRemovable && (effects.reads & ~constantClasses_) == 0;
}

void Rewriter::learnFrom(ValueId id) {
  const Instr& instr = graph_[id];
  if (instr.opcode == Opcode::Guard) {
    assume(instr.operands[0], true);
  } else if (instr.opcode == Opcode::GuardType || instr.opcode == Opcode::Refine) {
    isContradiction_ = isContradiction_ || instr.type == 0;
    standFor(modelValue(graph_, id), id);
  }
}

void Rewriter::assume(ValueId condition, bool truth) {
  forEachImplied(graph_, condition, truth, [&](ValueId id, bool holds) {
    if (const auto known = literalOf(graph_, current(id))) {
      isContradiction_ = isContradiction_ || (*known != 0) != holds;
      return;
    }
    standFor(id, boolean(holds));
    const Instr& test = graph_[id];
    if (test.opcode == Opcode::IsType) {
      narrowed(test.operands[0], holds ? imm::types(test) : ~imm::types(test));
    } else if (test.opcode == Opcode::Eq && holds && !isConstant(graph_, test.operands[0]) &&
               isConstant(graph_, test.operands[1])) {
      standFor(test.operands[0], test.operands[1]);
    }
  });
}

ValueId Rewriter::current(ValueId id) {
  id = replacements_.resolve(id);
  const uint32_t model = index(modelValue(graph_, id));
  return model < standIns_.size() && standIns_[model] != kNoValue ? standIns_[model] : id;
}

ValueId Rewriter::narrowed(ValueId id, TypeSet type) {
  id = current(id);
  if (isSubset(graph_[id].type, type)) {
    return id;
  }
  return emit(Opcode::Refine, {static_cast<int64_t>(graph_[id].type & type)}, {id});
}

void Rewriter::standFor(ValueId id, ValueId better) {
  if (index(id) >= standIns_.size()) {
    standIns_.resize(graph_.instrs.size(), kNoValue);
  }
  undoLog_.emplace_back(id, std::exchange(standIns_[index(id)], better));
}

void Rewriter::replace(ValueId id, ValueId by) {
  // A `refine` is made anew on each walk, which is no progress.
  changed_ = changed_ || graph_[id].opcode != Opcode::Refine;
  remove(graph_, id);
  if (by != kNoValue) {
    replacements_.add(id, by);
  }
}

}  // namespace tierup::hir
