#include "hir/builder/tidy.h"

#include "hir/analysis/order.h"
#include "hir/edit.h"
#include "hir/passes/passes.h"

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

/// Unlike the optimizer's pass, this keeps the guarded copy that entered the loop, and with it the
/// type, so it leaves no `refine` inside.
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

}  // namespace

void tidy(Graph& graph) {
  removeUnreachableBlocks(graph);
  removeTrivialPhis(graph);
  removeDeadCode(graph, {});
}

}  // namespace tierup::hir
