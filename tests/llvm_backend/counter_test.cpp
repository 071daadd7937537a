// First-tier code counts its runs, and optimized code does not.
#include <catch2/catch.hpp>

#include "tests/llvm_backend/native_region.h"

namespace tierup::test {
namespace {

using Kind = hir::Outcome::Kind;

/// Counts slot 0 up to 10.
hir::Graph countingLoop() {
  hir::Graph graph = parseGraph(R"(
    entry:
      v = load_slot 0
      first = unbox int v
      next -> loop
    loop:
      i: int = phi entry first, again n
      one = int 1
      end = int 10
      n = add i one
      more = lt n end
      branch 60000 more -> again, done
    again:
      boxed = box int n
      s = state f0@7 [0: boxed]
      poll state s
      next -> loop
    done:
      return n)");
  graph.entryOffset = 3;
  return graph;
}

TEST_CASE("first-tier code counts its entry and each turn of a loop, and exits when it is hot") {
  NativeRegion region(first_tier::Compiler(testVm()).compile(countingLoop()));
  int32_t& count = region.code().count();
  Thread thread;
  thread.stack[0] = intSlot(0);

  SECTION("with enough left") {
    count = 10;
    CHECK(region.run(thread).result.bits == 10);
    CHECK(count == 0);
  }
  SECTION("with too little") {
    const auto [left, offset, reached] =
        GENERATE(table<int32_t, uint32_t, int64_t>({{0, 3, 0}, {4, 7, 4}}));
    count = left;
    const hir::Outcome outcome = region.run(thread);
    REQUIRE(outcome.kind == Kind::Exited);
    CHECK(outcome.exitKind == ExitKind::Hot);
    CHECK(outcome.frames == std::vector<hir::FrameLayout>{{.offset = offset}});
    CHECK(describe(thread.stack[0]) == describe(intSlot(reached)));
    CHECK(count == sdk::LoadedCode::kNeverHot);
  }
}

TEST_CASE("optimized code does not count") {
  NativeRegion region(backend::Compiler(testVm()).compile(countingLoop()));
  region.code().count() = 0;
  Thread thread;
  thread.stack[0] = intSlot(0);
  CHECK(region.run(thread).kind == Kind::Returned);
  CHECK(region.code().count() == 0);
}

}  // namespace
}  // namespace tierup::test
