#include "hir/builder/tidy.h"

#include <vector>

#include "hir/analysis/order.h"
#include "hir/edit.h"
#include "hir/effects.h"

namespace tierup::hir {
namespace {

/// The one operand that is not the phi itself or a refined copy of it, if there is just one.
ValueId soleInput(const Graph& graph, Replacements& replacements, ValueId phi) {
  ValueId sole = kNoValue;
  for (const ValueId operand : graph[phi].operands) {
    const ValueId input = replacements.resolve(operand);
    ValueId model = modelValue(graph, input);
    while (replacements.resolve(model) != model) {
      model = modelValue(graph, replacements.resolve(model));
    }
    if (model != phi && input != sole) {
      if (sole != kNoValue) {
        return kNoValue;
      }
      sole = input;
    }
  }
  return sole;
}

void removeTrivialPhis(Graph& graph) {
  const BlockOrder order(graph);
  Replacements replacements;
  // An inner loop's phi goes in one round, and the phi of the loop around it in the next.
  for (bool changed = true; changed;) {
    changed = false;
    for (const BlockId block : order) {
      for (const ValueId phi : phis(graph, block)) {
        const ValueId input =
            replacements.resolve(phi) == phi ? soleInput(graph, replacements, phi) : kNoValue;
        if (input != kNoValue) {
          replacements.add(phi, input);
          changed = true;
        }
      }
    }
  }
  replacements.apply(graph);
}

void removeUnused(Graph& graph) {
  std::vector<bool> isUsed(graph.instrs.size());
  std::vector<ValueId> work;
  const auto use = [&](ValueId id) {
    if (!isUsed[index(id)]) {
      isUsed[index(id)] = true;
      work.push_back(id);
    }
  };
  for (uint32_t i = 0; i < graph.instrs.size(); ++i) {
    if (!isRemoved(graph, ValueId{i}) && !effectsOf(graph, graph.instrs[i]).isRemovable) {
      use(ValueId{i});
    }
  }
  while (!work.empty()) {
    const ValueId id = work.back();
    work.pop_back();
    forEachUse(graph[id], use);
  }
  for (uint32_t i = 0; i < graph.instrs.size(); ++i) {
    if (!isUsed[i]) {
      remove(graph, ValueId{i});
    }
  }
  dropRemoved(graph);
}

}  // namespace

void tidy(Graph& graph) {
  removeUnreachableBlocks(graph);
  removeTrivialPhis(graph);
  removeUnused(graph);
}

}  // namespace tierup::hir
