#include "hir/reference.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "hir/edit.h"
#include "hir/executor.h"
#include "hir/frames/slot_contents.h"

namespace tierup::hir {
namespace {

/// One run of a graph.
class Run {
 public:
  Run(const Graph& graph, Executor& executor, std::span<const Datum> parameters)
      : graph_(graph), executor_(executor), parameters_(parameters), values_(graph.instrs.size()) {}

  Outcome finish() {
    for (BlockId block = kEntryBlock;;) {
      executor_.burnFuel();
      for (const ValueId id : graph_[block].instrs) {
        if (std::optional<Outcome> outcome = step(id)) {
          return std::move(*outcome);
        }
      }
      const Instr& end = graph_[terminator(graph_, block)];
      const bool isSecond = end.opcode == Opcode::Branch && valueOf(end.operands[0]).bits == 0;
      const BlockId next = graph_[block].successors[isSecond ? 1 : 0];
      const std::vector<Datum> arriving = valuesOf(phiOperandsFrom(graph_, block, next));
      for (size_t i = 0; i < arriving.size(); ++i) {
        define(graph_[next].instrs[i], arriving[i]);
      }
      block = next;
    }
  }

 private:
  [[nodiscard]] Datum valueOf(ValueId id) const { return values_[index(id)]; }
  [[nodiscard]] std::vector<Datum> valuesOf(const std::vector<ValueId>& ids) const {
    std::vector<Datum> values(ids.size());
    std::ranges::transform(ids, values.begin(), [&](ValueId id) { return valueOf(id); });
    return values;
  }

  void define(ValueId id, Datum value) {
    const Instr& instr = graph_[id];
    if (instr.rep == Rep::Value && instr.type != graph_.vm->anyType()) {
      Executor::expect(executor_.isType(value, instr.type),
                       "a `" + std::string(info(instr.opcode).text) + "` outside its type set");
    }
    values_[index(id)] = value;
  }

  std::optional<Outcome> step(ValueId id) {
    const Instr& instr = graph_[id];
    const std::vector<Datum> operands = valuesOf(instr.operands);
    switch (instr.opcode) {
      case Opcode::Phi:
      case Opcode::State:
      case Opcode::Virtual:
      case Opcode::Next:
      case Opcode::Branch:
        return std::nullopt;
      case Opcode::Return:
      case Opcode::TailNative:
        return Outcome{.result = *executor_.execute(instr.opcode, instr.immediates, operands)};
      case Opcode::Param:
        define(id, parameters_[imm::parameter(instr)]);
        return std::nullopt;
      default:
        break;
    }
    const std::optional<Datum> result = execute(instr, operands);
    if (!result) {
      writeSlots(instr.state);
      return Outcome{.kind = Outcome::Kind::Exited,
                     .exitKind = exitKindOf(instr.opcode, instr.immediates),
                     .frames = layoutOf(graph_, instr.state).frames};
    }
    define(id, *result);
    return std::nullopt;
  }

  std::optional<Datum> execute(const Instr& instr, std::span<const Datum> operands) {
    if (instr.opcode == Opcode::CallVm && instr.state != kNoValue) {
      const std::vector<Datum> closures = writeSlots(instr.state);
      return executor_.callVm(imm::helper(instr), operands, layoutOf(graph_, instr.state).frames,
                              closures);
    }
    if (instr.opcode == Opcode::PopFrame) {
      const bool isPopped = executor_.popFrame(layoutOf(graph_, instr.state).frames.back());
      return isPopped ? std::optional(Datum{}) : std::nullopt;
    }
    return executor_.execute(instr.opcode, instr.immediates, operands);
  }

  /// Gives the closures of the inlined frames.
  std::vector<Datum> writeSlots(ValueId state) {
    rebuilt_.clear();
    std::vector<Datum> closures;
    const std::vector<uint32_t>& slots = layoutOf(graph_, state).slots;
    for (size_t i = 0; i < graph_[state].operands.size(); ++i) {
      const Datum value = described(graph_[state].operands[i]);
      if (i >= slots.size()) {
        executor_.execute(Opcode::Retain, {}, {&value, 1});
      } else if (slots[i] >= blob::kClosureSlots) {
        closures.push_back(value);
      } else {
        executor_.execute(Opcode::StoreSlot, {slots[i]}, {&value, 1});
      }
    }
    for (const SlotCopy& copy : layoutOf(graph_, state).copies) {
      const Datum value = *executor_.execute(Opcode::LoadSlot, {copy.from}, {});
      executor_.execute(Opcode::StoreSlot, {copy.to}, {&value, 1});
    }
    return closures;
  }

  /// A value of a state, with its removed objects made.
  Datum described(ValueId id) {
    const Instr& instr = graph_[id];
    if (instr.opcode == Opcode::Box || instr.opcode == Opcode::Rebox) {
      return {described(instr.operands.back()).bits, valueOf(id).tag};
    }
    if (instr.opcode != Opcode::Virtual) {
      return valueOf(id);
    }
    if (!rebuilt_.contains(id)) {
      const Datum object = rebuild(instr);
      rebuilt_[id] = object;
    }
    return rebuilt_[id];
  }

  Datum rebuild(const Instr& instr) {
    std::vector<Datum> results;
    results.reserve(instr.operands.size());
    for (const ValueId operand : instr.operands) {
      results.push_back(described(operand));
    }
    for (const RecipeStep& step : graph_.recipes[imm::recipe(instr)]) {
      std::vector<Datum> operands(step.operands.size());
      std::ranges::transform(step.operands, operands.begin(),
                             [&](uint32_t i) { return results[i]; });
      const std::optional<Datum> result = executor_.execute(step.opcode, step.immediates, operands);
      Executor::expect(result.has_value(), "no memory to rebuild an object at an exit");
      results.push_back(*result);
    }
    return results[instr.operands.size()];
  }

  const Graph& graph_;
  Executor& executor_;
  std::span<const Datum> parameters_;
  std::vector<Datum> values_;
  std::unordered_map<ValueId, Datum> rebuilt_;
};

}  // namespace

Outcome Executor::run(const Graph& graph, std::span<const Datum> parameters) {
  return Run(graph, *this, parameters).finish();
}

Outcome interpret(const Graph& graph, const Machine& machine, std::span<const Datum> parameters) {
  try {
    return Executor(*graph.vm, machine, graph.functions).run(graph, parameters);
  } catch (const Executor::OutOfFuel&) {
    return {.kind = Outcome::Kind::OutOfFuel};
  }
}

}  // namespace tierup::hir
