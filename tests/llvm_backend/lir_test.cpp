// What the lowering to LIR decides for both backends.
#include <fmt/format.h>

#include <algorithm>
#include <catch2/catch.hpp>

#include "lir/lower.h"
#include "tests/llvm_backend/native_region.h"

namespace tierup::test {
namespace {

using lir::Op;

/// The text follows that which gives `x` and `y`, `low` and `high` for their signs, and a state.
lir::Function lower(const std::string& text) {
  const hir::Graph graph = parseGraph(R"(
    entry:
      x = context
      y = frame
      zero = int 0
      low = lt x zero
      high = lt zero y
      s = state f0@0 []
      )" + text);
  lir::Routines routines(testVm());
  lir::BlobWriter blob(graph);
  return lir::lowerRegion(graph, routines, blob, lir::Counting::Off);
}

int64_t countOf(const lir::Function& function, const auto& isCounted) {
  int64_t count = 0;
  for (const uint32_t block : function.order) {
    count += std::ranges::count_if(function.blocks[block].instrs,
                                   [&](lir::Value id) { return isCounted(function[id]); });
  }
  return count;
}

int64_t countOf(const lir::Function& function, Op op) {
  return countOf(function, [&](const lir::Instr& instr) { return instr.op == op; });
}

TEST_CASE("a conjunction becomes a guard for each part, unless its value is needed") {
  const lir::Function guarded = lower("b = both low high\n guard speculation b state s\n return x");
  CHECK(countOf(guarded, Op::Guard) == 2);
  CHECK(countOf(guarded, Op::Compare) == 0);
  CHECK(countOf(lower("b = both low high\n r = select b x y\n return r"), Op::Compare) == 2);
}

TEST_CASE("an edge that brings a constant goes past the guard on it, if the guard would pass") {
  const auto guardedEdges = [](int constant) {
    const lir::Function function = lower(fmt::format(R"(
        known = bool {}
        branch 32768 low -> other, merge
      other:
        call bump_counter x y
        next -> merge
      merge:
        b: bool = phi entry known, other high
        guard speculation b state s
        call bump_counter x x
        return x)",
                                                     constant));
    const auto guard = std::ranges::find(function.instrs, Op::Guard, &lir::Instr::op);
    return function.blocks[guard->block].predecessors.size();
  };
  CHECK(guardedEdges(1) == 1);
  CHECK(guardedEdges(0) == 2);
}

TEST_CASE("a rare edge leads to cold code, unless it leaves a loop") {
  const auto coldReturns = [](const char* usual) {
    const lir::Function function = lower(fmt::format(R"(
        next -> test
      test:
        call bump_counter x y
        branch 65000 low -> usual, rare
      usual:
        {}
      rare:
        return y)",
                                                     usual));
    return countOf(function, [&](const lir::Instr& instr) {
      return instr.op == Op::Return && function.blocks[instr.block].isCold;
    });
  };
  CHECK(coldReturns("return x") == 1);
  CHECK(coldReturns("next -> test") == 0);
}

}  // namespace
}  // namespace tierup::test
