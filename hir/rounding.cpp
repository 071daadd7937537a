#include "hir/rounding.h"

#include <bit>
#include <cfenv>
#include <cmath>
#include <optional>
#include <utility>

#include "hir/analysis/order.h"
#include "hir/effects.h"
#include "hir/evaluate.h"

namespace tierup::hir {
namespace {

bool rounds(Opcode opcode) {
  using enum Opcode;
  return opcode == FAdd || opcode == FSub || opcode == FMul || opcode == FDiv || opcode == FSqrt ||
         opcode == IntToFloat;
}

bool isDenormal(int64_t bits) {
  return std::fpclassify(std::bit_cast<double>(bits)) == FP_SUBNORMAL;
}

Stretch stretchFrom(BlockId block) { return -1 - Stretch{index(block)}; }

}  // namespace

bool rounds(const Graph& graph, const Instr& instr) {
  return rounds(instr.opcode) || (instr.opcode == Opcode::Call && instr.rep == Rep::Float &&
                                  helperOf(graph, instr)->reads == 0);
}

bool isExact(Opcode opcode, int64_t left, int64_t right) {
  if (!rounds(opcode)) {
    return true;
  }
  std::fenv_t saved;
  std::fegetenv(&saved);
  std::fesetenv(FE_DFL_ENV);
  const std::optional<int64_t> usual = evaluate(opcode, left, right);
  // That also keeps out a new NaN, whose sign is the processor's choice.
  const bool isQuiet = std::fetestexcept(FE_ALL_EXCEPT) == 0;
  // Even an exact result can differ: in the sign of a zero sum, or where denormals count as 0.
  std::fesetround(FE_DOWNWARD);
  const bool isSame = evaluate(opcode, left, right) == usual;
  const bool hasDenormal =
      isDenormal(usual.value_or(0)) ||
      (opcode != Opcode::IntToFloat && (isDenormal(left) || isDenormal(right)));
  std::fesetenv(&saved);
  return isQuiet && isSame && !hasDenormal;
}

// Each round supposes that the remaining loops call nothing, and finds those that do.
std::vector<Stretch> findStretches(const Graph& graph) {
  const BlockOrder order(graph);
  std::vector<Stretch> atStart(graph.blocks.size());
  std::vector<bool> startsOne(graph.blocks.size());
  std::vector<bool> isReached;
  startsOne[index(kEntryBlock)] = true;
  for (bool isSettled = false; !std::exchange(isSettled, true);) {
    isReached.assign(graph.blocks.size(), false);
    for (const BlockId block : order) {
      if (startsOne[index(block)]) {
        atStart[index(block)] = stretchFrom(block);
      }
      Stretch atEnd = atStart[index(block)];
      for (const ValueId id : graph[block].instrs) {
        atEnd = entersVm(graph[id]) ? stretchAfter(id) : atEnd;
      }
      for (const BlockId next : graph[block].successors) {
        if (!isReached[index(next)]) {
          isReached[index(next)] = true;
          atStart[index(next)] = atEnd;
        } else if (atStart[index(next)] != atEnd && !startsOne[index(next)]) {
          startsOne[index(next)] = true;
          isSettled = isSettled && !order.isBackEdge(block, next);
        }
      }
    }
  }
  return atStart;
}

}  // namespace tierup::hir
