// Removes the phis that only ever hold one model value, even where they feed each other through
// nested loops or through guards.
//
// Each phi starts as unknown, and becomes the one value that its known operands have, or else
// stands for itself. A phi whose type was narrower than that value's becomes a `refine` of it.
#include <algorithm>
#include <vector>

#include "hir/analysis/order.h"
#include "hir/analysis/patterns.h"
#include "hir/edit.h"
#include "hir/passes/passes.h"

namespace tierup::hir {
namespace {

/// The rounds needed grow with the depth of the loop nest.
constexpr int kMaxRounds = 32;

/// Sets the value of each phi, by index. False if that did not settle.
bool findValues(const Graph& graph, const std::vector<ValueId>& allPhis,
                std::vector<ValueId>& values) {
  const auto meetOperands = [&](ValueId phi) {
    ValueId only = kNoValue;
    for (const ValueId operand : graph[phi].operands) {
      const ValueId model = modelValue(graph, operand);
      const ValueId value = graph[model].opcode == Opcode::Phi ? values[index(model)] : model;
      if (value == kNoValue || value == only || model == phi) {
        continue;
      }
      if (only != kNoValue) {
        return phi;
      }
      only = value;
    }
    return only;
  };
  for (int round = 0; round < kMaxRounds; ++round) {
    bool changed = false;
    for (const ValueId phi : allPhis) {
      const ValueId value = meetOperands(phi);
      changed = changed || value != values[index(phi)];
      values[index(phi)] = value;
    }
    if (!changed) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool removeRedundantPhis(Graph& graph, const Options& /*options*/) {
  const BlockOrder order(graph);
  std::vector<ValueId> allPhis;
  for (const BlockId block : order) {
    std::ranges::copy(phis(graph, block), std::back_inserter(allPhis));
  }
  std::vector<ValueId> values(graph.instrs.size(), kNoValue);
  if (!findValues(graph, allPhis, values) ||
      std::ranges::all_of(allPhis, [&](ValueId phi) { return values[index(phi)] == phi; })) {
    return false;
  }
  Replacements replacements;
  for (const BlockId block : order) {
    std::vector<ValueId>& instrs = graph[block].instrs;
    const auto redundant =
        std::ranges::partition(instrs.begin(), instrs.begin() + std::ssize(phis(graph, block)),
                               [&](ValueId phi) { return values[index(phi)] == phi; });
    for (const ValueId phi : redundant) {
      replacePhi(graph, phi, values[index(phi)], replacements);
    }
  }
  replacements.apply(graph);
  return true;
}

}  // namespace tierup::hir
