// Large regions. `hir_test "[timing]"` prints how time grows with size.
#include <fmt/format.h>

#include <catch2/catch.hpp>

#include "hir/builder.h"
#include "hir/pipeline.h"
#include "hir/verifier.h"
#include "tests/hir/region_text.h"
#include "tests/support/test_vm.h"
#include "tests/support/timing.h"

namespace tierup::test {
namespace {

/// A run of loops, each with a guarded field, a short-lived object and a call after it.
Region makeLoops(uint32_t loops) {
  FunctionText function{.live = {0, 1}};
  for (uint32_t loop = 0; loop < loops; ++loop) {
    const uint32_t at = loop * 4;
    function.blocks.push_back({at,
                               fmt::format(R"(
        step = unbox int (guard_type int (load value field 0 (unbox int (get 1))))
        object = allocate new_object (context) (int 0)
        store value field 0 (call field_of object (int 1)) (get 0)
        at {1}
        sum = add_checked (unbox int (load value field 0 (call field_of object (int 1)))) step
        set 0 (box int sum)
        jump_if 0 0 (lt sum (int {3})); goto {2}; label 0; goto {0})",
                                           at, at + 1, at + 2, 1000 * loop),
                               {{0, "int"}, {1, "object"}},
                               100});
    function.blocks.push_back(
        {at + 2, fmt::format("call_vm observe 2 8 (context) (int 0); goto {}", at + 4), {}, 1});
  }
  function.blocks.push_back({loops * 4, "return (int 0)", {}, 1});
  return makeRegion({function});
}

TEST_CASE("in a region of 200 loops, no allocation is left") {
  hir::Graph graph = hir::buildRegion(testVm(), makeLoops(200));
  REQUIRE(findAll(graph, Opcode::Allocate).size() == 200);
  hir::optimize(graph);
  hir::verify(graph);
  CHECK(findAll(graph, Opcode::Allocate).empty());
}

TEST_CASE("time against size", "[.][timing]") {
  fmt::print("instructions  build ms  optimize ms\n");
  for (const uint32_t loops : {20U, 200U, 2000U}) {
    const Region region = makeLoops(loops);
    const hir::Graph built = hir::buildRegion(testVm(), region);
    const double building = bestMilliseconds([&] { hir::buildRegion(testVm(), region); });
    const double optimizing = bestMilliseconds([&] {
      hir::Graph graph = built;
      hir::optimize(graph, {.peelBudget = UINT32_MAX});
    });
    fmt::print("{:12} {:9.2f} {:12.2f}\n", built.instrs.size(), building, optimizing);
  }
}

}  // namespace
}  // namespace tierup::test
