// Where paths split and meet.
#include <algorithm>
#include <utility>

#include "hir/analysis/patterns.h"
#include "hir/builder/fold.h"
#include "hir/builder/path.h"

namespace tierup::hir {
namespace {

/// Whether `value` is `original`, or a refined copy of it.
bool derivesFrom(const Graph& graph, ValueId value, ValueId original) {
  const ValueId model = modelValue(graph, value);
  while (value != original && value != model) {
    value = graph[value].operands[0];
  }
  return value == original;
}

}  // namespace

Path Path::fork(ValueId condition, int64_t odds) {
  Path taken = *this;
  if (const std::optional<int64_t> known = literalOf(*graph_, condition)) {
    (*known != 0 ? block_ : taken.block_) = kNoBlock;
    return taken;
  }
  const BlockId source = block_;
  emit(Opcode::Branch, {odds}, {condition});
  for (Path* side : {&taken, this}) {
    side->block_ = addBlock(*graph_);
    addEdge(*graph_, source, side->block_);
  }
  for (const BlockId side : {taken.block_, block_}) {
    (*graph_)[side].weight = edgeWeight(*graph_, source, side);
  }
  return taken;
}

void Path::jump(BlockId target, std::span<const ValueId> phiOperands) {
  addEdge(*graph_, block_, target, phiOperands);
  (*graph_)[target].weight += (*graph_)[block_].weight;
  emit(Opcode::Next);
}

ValueId Path::joinValues(std::vector<ValueId> values) {
  Instr phi = makeInstr(*graph_, Opcode::Phi, {}, std::move(values));
  const auto covers = [&](ValueId original) {
    return std::ranges::all_of(
        phi.operands, [&](ValueId value) { return derivesFrom(*graph_, value, original); });
  };
  ValueId common = phi.operands[0];
  if (!covers(modelValue(*graph_, common))) {
    return addPhi(*graph_, block_, phi.rep, phi.type, std::move(phi.operands));
  }
  // Refined copies of one value need no phi.
  while (!covers(common)) {
    common = (*graph_)[common].operands[0];
  }
  return phi.type == (*graph_)[common].type
             ? common
             : emit(Opcode::Refine, {static_cast<int64_t>(phi.type)}, {common});
}

template <typename MapOf>
SlotMap Path::joinSlots(std::vector<Path>& paths, const MapOf& mapOf) {
  // A slot stays in memory if that is right on every path, and one of them has nothing else.
  SlotMap joined;
  for (const Binding& binding : mapOf(paths[0])) {
    if (std::ranges::all_of(paths, [&](Path& path) { return mapOf(path).find(binding.slot); })) {
      joined.bind({binding.slot, kNoValue, true});
    }
  }
  for (Path& path : paths) {
    for (const Binding& binding : mapOf(path)) {
      if (!binding.isWritten) {
        joined.bind({binding.slot, kNoValue, false});
      }
    }
  }
  for (Binding& binding : joined) {
    std::vector<ValueId> values;
    for (Path& path : paths) {
      const Binding* own = mapOf(path).find(binding.slot);
      values.push_back(own != nullptr ? own->value : path.load(binding.slot));
    }
    binding.value = joinValues(std::move(values));
  }
  return joined;
}

Path Path::join(std::vector<Path> paths) {
  if (paths.size() == 1) {
    return std::move(paths[0]);
  }
  const Path& first = paths[0];
  const auto agree = [&](const auto& partOf) {
    return std::ranges::all_of(paths,
                               [&](const Path& path) { return partOf(path) == partOf(first); });
  };
  Path joined(*first.graph_, addBlock(*first.graph_), *first.activation_);
  joined.depth_ = first.depth_;
  joined.callersAreWritten_ = std::ranges::all_of(paths, &Path::callersAreWritten_);
  joined.slots_ = joined.joinSlots(paths, [](Path& path) -> SlotMap& { return path.slots_; });

  if (agree([](const Path& path) { return path.at_.point; })) {
    joined.at_.point = first.at_.point;
    const bool isSettled = agree([](const Path& path) { return path.at_.slots == path.slots_; }) &&
                           first.at_.slots == first.slots_;
    joined.at_.slots =
        isSettled ? joined.slots_
                  : joined.joinSlots(paths, [](Path& path) -> SlotMap& { return path.at_.slots; });
    if (agree([](const Path& path) { return path.at_.exitState; })) {
      joined.at_.exitState = first.at_.exitState;
    }
  }

  for (const Binding& variable : first.variables_) {
    std::vector<ValueId> values;
    values.reserve(paths.size());
    for (const Path& path : paths) {
      values.push_back(path.read(variable.slot));
    }
    if (std::ranges::count(values, kNoValue) == 0) {
      joined.write(variable.slot, joined.joinValues(std::move(values)));
    }
  }
  for (Path& path : paths) {
    path.jump(joined.block_);
  }
  return joined;
}

/// For a variable that is not written on this path, and so is not read after it.
ValueId Path::placeholder(Rep rep) {
  return rep == Rep::Value ? emit(Opcode::Singleton, {graph_->vm->missingType})
                           : emit(constantOpcode(rep));
}

void Path::closeInto(const LoopHeader& header) {
  std::vector<ValueId> operands;
  for (const Binding& phi : header.slots) {
    operands.push_back(get(phi.slot - activation_->frame.base));
  }
  for (const Binding& phi : header.variables) {
    const ValueId value = read(phi.slot);
    operands.push_back(value != kNoValue ? value : placeholder((*graph_)[phi.value].rep));
  }
  jump(header.block, operands);
}

Path Path::from(Graph& graph, const LoopHeader& header, const Activation& activation) {
  Path path(graph, header.block, activation);
  path.slots_ = header.slots;
  path.variables_ = header.variables;
  return path;
}

}  // namespace tierup::hir
