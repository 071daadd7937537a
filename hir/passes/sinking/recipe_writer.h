// Writes the `virtual` that replays an allocation and stores into it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hir/analysis/aliases.h"
#include "hir/graph.h"

namespace tierup::hir {

class RecipeWriter {
 public:
  explicit RecipeWriter(const Instr& allocation);

  /// Stores in the part that a call like `projection` gives, or in the object if that is null. The
  /// location's base is not used.
  void store(const Instr* projection, const Location& location, ValueId value);
  /// Takes more references to the object, as a value of this leaf type.
  void retain(uint32_t leaf, uint32_t times);
  /// Adds the recipe to the graph. The instruction is for the caller to place.
  Instr finish(Graph& graph);

 private:
  /// Until `finish` knows the number of operands, this bit marks the number of a step.
  static constexpr uint32_t kStep = 1U << 31U;

  uint32_t addStep(Opcode opcode, const Immediates& immediates, std::vector<uint32_t> steps,
                   std::span<const ValueId> values);

  Recipe recipe_;
  std::vector<ValueId> operands_;
};

}  // namespace tierup::hir
