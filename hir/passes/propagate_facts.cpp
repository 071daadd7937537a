// Writes what abstract interpretation finds into the graph: narrower types, constants, decided
// conditions, and cheaper ops where ranges allow them.
//
// The control-flow graph does not change: a decided guard or branch gets a constant condition,
// which `simplify` acts on.
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "hir/analysis/abstract_interpreter.h"
#include "hir/analysis/patterns.h"
#include "hir/edit.h"
#include "hir/passes/passes.h"

namespace tierup::hir {
namespace {

/// Every integer up to this magnitude is a double.
constexpr int64_t kExactInDouble = int64_t{1} << 53U;

Opcode uncheckedOf(Opcode opcode) {
  if (opcode == Opcode::AddChecked) {
    return Opcode::Add;
  }
  return opcode == Opcode::SubChecked ? Opcode::Sub : Opcode::Mul;
}

class Propagator {
 public:
  explicit Propagator(Graph& graph) : graph_(graph) {}

  bool run() {
    interpretAbstractly(graph_, [&](ValueId id, const FactScope& facts) { inspect(id, facts); });
    const bool changed = !types_.empty() || !constants_.empty() || !conditions_.empty() ||
                         !rewritten_.empty() || !replacements_.empty();
    for (const auto& [id, type] : types_) {
      graph_[id].type = type;
    }
    for (auto& [id, instr] : rewritten_) {
      overwrite(graph_, id, std::move(instr));
    }
    std::vector<ValueId> added;
    for (auto& [id, constant] : constants_) {
      replacements_.add(id, added.emplace_back(create(graph_, kEntryBlock, std::move(constant))));
    }
    for (const auto& [id, truth] : conditions_) {
      added.push_back(
          create(graph_, kEntryBlock, makeInstr(graph_, Opcode::Bool, {truth ? 1 : 0})));
      graph_[id].operands[0] = added.back();
    }
    std::vector<ValueId>& entry = graph_[kEntryBlock].instrs;
    entry.insert(entry.begin(), added.begin(), added.end());
    replacements_.apply(graph_);
    return changed;
  }

 private:
  void inspect(ValueId id, const FactScope& facts) {
    const Instr& instr = graph_[id];
    const Fact fact = facts.of(id);
    const bool isPure = info(instr.opcode).has(op_flags::PURE) || instr.opcode == Opcode::Phi;
    if (instr.operands.empty()) {
      return;
    }
    if (isPure && fact.constant()) {
      const Opcode opcode = instr.rep == Rep::Bool ? Opcode::Bool : Opcode::Int;
      constants_.emplace_back(id, makeInstr(graph_, opcode, {fact.low}));
    } else if (isPure && fact.symbol != kNoSymbol) {
      constants_.emplace_back(id, makeInstr(graph_, Opcode::Address, {fact.symbol}));
    } else if (instr.opcode == Opcode::Guard || instr.opcode == Opcode::Branch ||
               instr.opcode == Opcode::Select) {
      const auto known = facts.decide(instr.operands[0]);
      if (known && !literalOf(graph_, instr.operands[0])) {
        conditions_.emplace_back(id, *known);
      }
    } else if (instr.opcode == Opcode::Phi) {
      if (instr.rep == Rep::Value && fact.type != instr.type) {
        types_.emplace_back(id, fact.type);
      }
    } else {
      useRanges(id, facts);
    }
  }

  void useRanges(ValueId id, const FactScope& facts) {
    const Instr& instr = graph_[id];
    const ValueId left = instr.operands.front();
    const ValueId right = instr.operands.back();
    switch (instr.opcode) {
      using enum Opcode;
      case AddChecked:
      case SubChecked:
      case MulChecked:
        if (!mayOverflow(instr.opcode, facts.of(left), facts.of(right))) {
          rewrite(id, uncheckedOf(instr.opcode), left, right);
        }
        break;
      case FloorDiv:
        if (facts.of(left).low >= 0 && facts.of(right).low >= 0) {
          rewrite(id, UnsignedDiv, left, right);
        }
        break;
      case FloorMod:
        if (facts.of(left).low >= 0 && facts.of(left).high < facts.of(right).low) {
          replacements_.add(id, left);
        }
        break;
      case And:
        if (const auto mask = facts.of(right).constant();
            mask && std::has_single_bit(static_cast<uint64_t>(*mask) + 1) &&
            facts.of(left).isWithin(0, *mask)) {
          replacements_.add(id, left);
        }
        break;
      case FloatToInt:
        if (const ValueId source = exactInteger(left, facts); source != kNoValue) {
          replacements_.add(id, source);
        }
        break;
      case FEq:
      case FLt:
      case FLe:
        compareAsIntegers(id, exactInteger(left, facts), exactInteger(right, facts));
        break;
      default:
        break;
    }
  }

  /// The integer that a double was converted from without rounding, or kNoValue.
  [[nodiscard]] ValueId exactInteger(ValueId id, const FactScope& facts) const {
    const Instr& instr = graph_[id];
    const bool isExact = instr.opcode == Opcode::IntToFloat &&
                         facts.of(instr.operands[0]).isWithin(-kExactInDouble, kExactInDouble);
    return isExact ? instr.operands[0] : kNoValue;
  }

  void compareAsIntegers(ValueId id, ValueId left, ValueId right) {
    if (left != kNoValue && right != kNoValue) {
      const Opcode opcode = graph_[id].opcode;
      const Opcode order = opcode == Opcode::FLt ? Opcode::Lt : Opcode::Le;
      rewrite(id, opcode == Opcode::FEq ? Opcode::Eq : order, left, right);
    }
  }

  void rewrite(ValueId id, Opcode opcode, ValueId left, ValueId right) {
    rewritten_.emplace_back(id, makeInstr(graph_, opcode, {}, {left, right}));
  }

  Graph& graph_;
  std::vector<std::pair<ValueId, TypeSet>> types_;
  std::vector<std::pair<ValueId, Instr>> constants_;
  std::vector<std::pair<ValueId, bool>> conditions_;
  std::vector<std::pair<ValueId, Instr>> rewritten_;
  Replacements replacements_;
};

}  // namespace

bool propagateFacts(Graph& graph, const Options& /*options*/) { return Propagator(graph).run(); }

}  // namespace tierup::hir
