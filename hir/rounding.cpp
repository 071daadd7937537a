#include "hir/rounding.h"

#include <xmmintrin.h>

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
  // Even an exact result can differ: in the sign of a zero sum, or by being a denormal.
  const unsigned saved = _mm_getcsr();
  _mm_setcsr(_MM_MASK_MASK | _MM_ROUND_NEAREST);
  const std::optional<int64_t> usual = evaluate(opcode, left, right);
  const bool isQuiet = _MM_GET_EXCEPTION_STATE() == 0;
  _mm_setcsr(_MM_MASK_MASK | _MM_ROUND_DOWN | _MM_FLUSH_ZERO_ON);
  const bool isSame = evaluate(opcode, left, right) == usual;
  _mm_setcsr(saved);
  return isQuiet && isSame;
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
