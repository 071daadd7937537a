#include "hir/passes/sinking/recipe_writer.h"

#include <algorithm>
#include <utility>

#include "hir/edit.h"

namespace tierup::hir {
namespace {

/// How many of the latest recipes are searched for an equal one.
constexpr size_t kSharingWindow = 8;

}  // namespace

RecipeWriter::RecipeWriter(const Instr& allocation) {
  addStep(Opcode::Allocate, allocation.immediates, {}, allocation.operands);
}

void RecipeWriter::store(const Instr* projection, const Location& location, ValueId value) {
  uint32_t base = kStep;
  if (projection != nullptr) {
    base = addStep(Opcode::Call, projection->immediates, {base},
                   std::span(projection->operands).subspan(1));
  }
  addStep(Opcode::Store, location.immediates(), {base}, {&value, 1});
}

void RecipeWriter::retain(uint32_t leaf, uint32_t times) {
  const uint32_t value = times == 0 ? 0 : addStep(Opcode::Box, {leaf}, {kStep}, {});
  for (; times > 0; --times) {
    addStep(Opcode::Retain, {}, {value}, {});
  }
}

uint32_t RecipeWriter::addStep(Opcode opcode, const Immediates& immediates,
                               std::vector<uint32_t> steps, std::span<const ValueId> values) {
  for (const ValueId value : values) {
    steps.push_back(static_cast<uint32_t>(operands_.size()));
    operands_.push_back(value);
  }
  recipe_.push_back({.opcode = opcode, .immediates = immediates, .operands = std::move(steps)});
  return kStep | static_cast<uint32_t>(recipe_.size() - 1);
}

Instr RecipeWriter::finish(Graph& graph) {
  for (RecipeStep& step : recipe_) {
    for (uint32_t& operand : step.operands) {
      if (operand >= kStep) {
        operand = operand - kStep + static_cast<uint32_t>(operands_.size());
      }
    }
  }
  std::vector<Recipe>& recipes = graph.recipes;
  const auto latest = static_cast<ptrdiff_t>(std::min(recipes.size(), kSharingWindow));
  const int64_t number =
      std::find(recipes.end() - latest, recipes.end(), recipe_) - recipes.begin();
  if (number == std::ssize(recipes)) {
    recipes.push_back(std::move(recipe_));
  }
  return makeInstr(graph, Opcode::Virtual, {number}, std::move(operands_));
}

}  // namespace tierup::hir
