// Turns `retain` and `release` into the few changes of counts that are needed.
//
// A retained value starts out borrowed: the count does not include it yet, and the pass keeps a
// debt. A release cancels a debt if there is one, which also lets a store steal an owned value. A
// phi is borrowed if it is on every edge. The frame states say which values are live, and so when a
// debt must be paid:
// - before the VM runs, all of them;
// - before a release that may free something, enough that each value keeps one counted reference;
// - before an exit, those that its slots do not hold. The rest go into its state, for it to pay.
#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "hir/analysis/aliases.h"
#include "hir/analysis/order.h"
#include "hir/edit.h"
#include "hir/effects.h"
#include "hir/passes/passes.h"

namespace tierup::hir {
namespace {

/// Uncounted references, by the name of their object.
using Debts = std::map<ValueId, uint32_t>;

/// The debts that every edge to a merge must bring. It pays the others.
struct Terms {
  std::vector<ValueId> borrowedPhis;
  Debts kept;

  bool operator==(const Terms&) const = default;
};

class Placement {
 public:
  explicit Placement(Graph& graph)
      : graph_(graph),
        policy_(*graph.vm->referenceCounts),
        order_(graph),
        atEnd_(graph.blocks.size()),
        terms_(graph.blocks.size()) {}

  void run() {
    // Terms only shrink, so this ends.
    while (walk()) {
    }
    isRewriting_ = true;
    walk();
    for (const BlockId block : order_) {
      if (terms_[index(block)]) {
        payOnEdges(block);
      }
    }
    dropRemoved(graph_);
  }

 private:
  [[nodiscard]] bool mayBeCounted(ValueId value) const {
    return graph_[value].rep != Rep::Value || (graph_[value].type & policy_.typeSet()) != 0;
  }

  /// What a VM value and its payload have in common.
  [[nodiscard]] ValueId nameOf(ValueId value) const {
    for (;;) {
      const Instr& instr = graph_[modelValue(graph_, value)];
      const bool isBox = instr.opcode == Opcode::Box && instr.type == policy_.typeSet();
      const bool isPayload =
          instr.opcode == Opcode::Unbox && graph_[instr.operands[0]].type == policy_.typeSet();
      if (!isBox && !isPayload) {
        return modelValue(graph_, value);
      }
      value = instr.operands[0];
    }
  }

  static bool cancel(Debts& debts, ValueId name) {
    const auto found = debts.find(name);
    if (found == debts.end()) {
      return false;
    }
    if (--found->second == 0) {
      debts.erase(found);
    }
    return true;
  }

  // Merges

  /// Takes what the terms ask out of an edge's debts, and drops from them what it cannot give.
  Debts meet(Terms& terms, BlockId from, BlockId to) const {
    Debts debts = *atEnd_[index(from)];
    const size_t edge = predecessorIndex(graph_, from, to);
    std::erase_if(terms.borrowedPhis, [&](ValueId phi) {
      const ValueId operand = graph_[phi].operands[edge];
      return mayBeCounted(operand) && !cancel(debts, nameOf(operand));
    });
    for (auto& [name, count] : terms.kept) {
      count = std::min(count, debts[name]);
      debts[name] -= count;
    }
    std::erase_if(terms.kept, [](const auto& debt) { return debt.second == 0; });
    return debts;
  }

  Terms firstTerms(BlockId block) {
    Terms terms;
    for (const ValueId phi : phis(graph_, block)) {
      if (graph_[phi].rep == Rep::Int || (graph_[phi].rep == Rep::Value && mayBeCounted(phi))) {
        terms.borrowedPhis.push_back(phi);
      }
    }
    Debts left;
    for (const BlockId from : graph_[block].predecessors) {
      left = atEnd_[index(from)] ? meet(terms, from, block) : left;
    }
    std::erase_if(left, [&](const auto& debt) { return graph_[debt.first].block == block; });
    terms.kept = std::move(left);
    return terms;
  }

  Debts debtsAtStart(BlockId block) {
    const std::vector<BlockId>& predecessors = graph_[block].predecessors;
    if (predecessors.size() <= 1 && phis(graph_, block).empty()) {
      return predecessors.empty() ? Debts() : *atEnd_[index(predecessors[0])];
    }
    std::optional<Terms>& terms = terms_[index(block)];
    if (!terms) {
      terms = firstTerms(block);
    }
    for (const BlockId from : predecessors) {
      if (atEnd_[index(from)] && !order_.isBackEdge(from, block)) {
        meet(*terms, from, block);
      }
    }
    Debts debts = terms->kept;
    for (const ValueId phi : terms->borrowedPhis) {
      ++debts[phi];
    }
    return debts;
  }

  /// Returns whether a back edge changed some terms.
  bool walk() {
    bool changed = false;
    for (const BlockId block : order_) {
      block_ = block;
      debts_ = debtsAtStart(block);
      for (const ValueId id :
           isRewriting_ ? std::exchange(graph_[block].instrs, {}) : graph_[block].instrs) {
        pass(id);
      }
      atEnd_[index(block)] = std::move(debts_);
      for (const BlockId next : graph_[block].successors) {
        if (order_.isBackEdge(block, next)) {
          const Terms before = *terms_[index(next)];
          meet(*terms_[index(next)], block, next);
          changed = changed || before != *terms_[index(next)];
        }
      }
    }
    return changed;
  }

  void payOnEdges(BlockId block) {
    for (const BlockId from : std::vector(graph_[block].predecessors)) {
      debts_ = meet(*terms_[index(block)], from, block);
      std::erase_if(debts_, [](const auto& debt) { return debt.second == 0; });
      if (!debts_.empty()) {
        block_ = graph_[from].successors.size() > 1 ? splitEdge(graph_, from, block) : from;
        const ValueId end = terminator(graph_, block_);
        graph_[block_].instrs.pop_back();
        payDownTo({});
        graph_[block_].instrs.push_back(end);
      }
    }
  }

  // Instructions

  ValueId emit(Opcode opcode, Immediates immediates, std::vector<ValueId> operands,
               ValueId state = kNoValue) {
    return append(graph_, block_,
                  makeInstr(graph_, opcode, immediates, std::move(operands), state));
  }

  ValueId valueOf(ValueId name) {
    return graph_[name].rep == Rep::Value ? name : emit(Opcode::Box, {policy_.type}, {name});
  }

  void payDownTo(const Debts& allowed) {
    for (auto& [name, count] : debts_) {
      const auto limit = allowed.find(name);
      for (; count > (limit == allowed.end() ? 0 : limit->second); --count) {
        if (isRewriting_) {
          emit(Opcode::Call, {policy_.retain}, {valueOf(name)});
        }
      }
    }
    std::erase_if(debts_, [](const auto& debt) { return debt.second == 0; });
  }

  /// How many slots of a state, and fields of its sunk objects, hold each object.
  [[nodiscard]] Debts holdersIn(ValueId state) const {
    Debts holders;
    for (const ValueId value : graph_[state].operands) {
      if (mayBeCounted(value)) {
        addHolder(holders, nameOf(value));
      }
    }
    return holders;
  }

  void addHolder(Debts& holders, ValueId name) const {
    const Instr& object = graph_[name];
    if (++holders[name] > 1 || object.opcode != Opcode::Virtual) {
      return;
    }
    for (const RecipeStep& step : graph_.recipes[imm::recipe(object)]) {
      if (step.opcode == Opcode::Store && isOwningField(policy_, step.immediates)) {
        addHolder(holders, nameOf(object.operands[step.operands[1]]));
      }
    }
  }

  void keepAlive(ValueId state) {
    Debts allowed = holdersIn(state);
    for (auto& [name, count] : allowed) {
      // Whatever keeps a symbol alive has a counted reference.
      count -= graph_[name].opcode == Opcode::Address ? 0 : 1;
    }
    payDownTo(allowed);
  }

  ValueId withDebts(ValueId state) {
    if (debts_.empty()) {
      return state;
    }
    // Exits with one state share their code.
    const auto [entry, isNew] = indebted_.try_emplace({block_, state, debts_});
    if (isNew) {
      Instr copy = graph_[state];
      for (const auto& [name, count] : debts_) {
        copy.operands.insert(copy.operands.end(), count, valueOf(name));
      }
      entry->second = append(graph_, block_, std::move(copy));
    }
    return entry->second;
  }

  /// For a value that may or may not be counted, with a debt on its payload: giving it up cancels
  /// that debt in the first case, and does nothing in the second, so no count need go down.
  bool cancelIfCounted(ValueId value) {
    const auto found = std::ranges::find_if(debts_, [&](const auto& debt) {
      const Instr& name = graph_[debt.first];
      return name.opcode == Opcode::Unbox &&
             modelValue(graph_, name.operands[0]) == modelValue(graph_, value);
    });
    if (found == debts_.end()) {
      return false;
    }
    const ValueId payload = found->first;
    cancel(debts_, payload);
    if (isRewriting_) {
      const ValueId isCounted =
          emit(Opcode::IsType, {static_cast<int64_t>(policy_.typeSet())}, {value});
      const ValueId nothing = emit(Opcode::Singleton, {graph_.vm->missingType}, {});
      emit(Opcode::Call, {policy_.retain},
           {emit(Opcode::Select, {}, {isCounted, nothing, valueOf(payload)})});
    }
    return true;
  }

  void release(const std::vector<ValueId>& values, ValueId state, bool mayExit) {
    std::vector<ValueId> owned;
    for (const ValueId value : values) {
      if (mayBeCounted(value) && !cancel(debts_, nameOf(value)) && !cancelIfCounted(value)) {
        owned.push_back(value);
      }
    }
    if (owned.empty()) {
      return;
    }
    keepAlive(state);
    if (!isRewriting_) {
      return;
    }
    ValueId goesOn = emit(Opcode::Bool, {1}, {});
    for (const ValueId value : owned) {
      goesOn = emit(Opcode::Both, {}, {goesOn, emit(Opcode::Call, {policy_.release}, {value})});
    }
    if (mayExit) {
      emit(Opcode::Guard, {static_cast<int64_t>(ExitKind::Speculation)}, {goesOn},
           withDebts(state));
    }
  }

  void pass(ValueId id) {
    const Opcode opcode = graph_[id].opcode;
    const ValueId state = graph_[id].state;
    if (opcode == Opcode::Retain) {
      if (const ValueId value = graph_[id].operands[0]; mayBeCounted(value)) {
        ++debts_[nameOf(value)];
      }
    } else if (opcode == Opcode::Release || opcode == Opcode::Drop) {
      release(std::vector(graph_[id].operands), state, opcode == Opcode::Release);
    } else if (opcode == Opcode::Settle) {
      keepAlive(state);
    } else {
      passOther(id);
      return;
    }
    if (isRewriting_) {
      remove(graph_, id);
    }
  }

  void passOther(ValueId id) {
    if (info(graph_[id].opcode).has(op_flags::EXITS)) {
      payDownTo(debts_.empty() ? Debts() : holdersIn(graph_[id].state));
      if (isRewriting_) {
        const ValueId state = withDebts(graph_[id].state);
        graph_[id].state = state;
      }
    } else if (!debts_.empty() && effectsOf(graph_, graph_[id]).mayLeave) {
      payDownTo({});
    }
    if (isRewriting_) {
      graph_[block_].instrs.push_back(id);
    }
  }

  Graph& graph_;
  const ReferenceCounts& policy_;
  const BlockOrder order_;
  std::vector<std::optional<Debts>> atEnd_;
  std::vector<std::optional<Terms>> terms_;
  std::map<std::tuple<BlockId, ValueId, Debts>, ValueId> indebted_;
  bool isRewriting_ = false;
  BlockId block_ = kNoBlock;
  Debts debts_;
};

}  // namespace

bool placeReferences(Graph& graph, const Options& /*options*/) {
  if (graph.vm->referenceCounts) {
    Placement(graph).run();
  }
  return graph.vm->referenceCounts.has_value();
}

}  // namespace tierup::hir
