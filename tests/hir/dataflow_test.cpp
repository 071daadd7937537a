#include "hir/analysis/dataflow.h"

#include <catch2/catch.hpp>

#include "hir/analysis/liveness.h"
#include "hir/text.h"
#include "tests/hir/region_text.h"
#include "tests/support/test_vm.h"

namespace tierup::test {
namespace {

/// Slot 0 is written on every path, slot 1 on one, and slot 2 on none.
constexpr std::string_view kDiamond = R"(
entry:
  x = context
  y = frame
  v = box int x
  store_slot 0 0 v
  c = lt x, y
  branch 32768 c -> side, done
side:
  store_slot 1 0 v
  next -> done
done:
  return y
)";

hir::BlockId lastBlock(const hir::Graph& graph) {
  return graph[findAll(graph, Opcode::Return).at(0)].block;
}

TEST_CASE("a bit holds after a merge if it does on some path") {
  const hir::Graph graph = hir::parse(testVm(), kDiamond);
  const auto transfer = [&](hir::BlockId block, hir::BitSet& slots) {
    for (const hir::ValueId id : graph[block].instrs) {
      if (graph[id].opcode == Opcode::StoreSlot) {
        slots.insert(imm::slot(graph[id]));
      }
    }
  };
  std::vector<size_t> assigned;
  solve(graph, hir::BlockOrder(graph), {.bits = 3, .transfer = transfer})
      .atStart[index(lastBlock(graph))]
      .forEach([&](size_t slot) { assigned.push_back(slot); });
  CHECK(assigned == std::vector<size_t>{0, 1});
}

TEST_CASE("a value is live until its last use on each path") {
  const hir::Graph graph = hir::parse(testVm(), kDiamond);
  const hir::Liveness liveness(graph, hir::BlockOrder(graph));
  const hir::ValueId box = findAll(graph, Opcode::Box).at(0);
  CHECK(liveness.isLiveOut(hir::kEntryBlock, box));
  CHECK(!liveness.isLiveIn(lastBlock(graph), box));
}

}  // namespace
}  // namespace tierup::test
