// Every stage must agree on random regions: exits, and what `call_vm` saw, included.
#include <catch2/catch.hpp>
#include <set>
#include <string>

#include "hir/analysis/loops.h"
#include "hir/builder.h"
#include "hir/lower_frames.h"
#include "hir/passes/passes.h"
#include "hir/pipeline.h"
#include "hir/text.h"
#include "hir/verifier.h"
#include "regions/body_text.h"
#include "regions/check.h"
#include "tests/support/random_region.h"
#include "tests/support/seeds.h"
#include "tests/support/trial.h"

namespace tierup::test {
namespace {

constexpr uint32_t kInputs = 4;

template <typename Check>
void forEachRegion(uint32_t count, const Check& check) {
  forEachSeed(count, [&](uint32_t seed) {
    const Region region = randomRegion(seed);
    check(region, hir::buildRegion(testVm(), region));
  });
}

enum class Exits : uint8_t { Same, MayComeEarly };

void checkAgrees(const Region& region, const hir::Graph& graph, Exits exits = Exits::Same) {
  REQUIRE_NOTHROW(hir::verify(graph));
  for (uint32_t input = 0; input < kInputs; ++input) {
    INFO("input " << input);
    Trial expected(region, input);
    Trial actual(region, input);
    hir::Outcome outcome;
    REQUIRE_NOTHROW(outcome = actual.interpret(graph));
    if (exits == Exits::MayComeEarly) {
      outcome = actual.resume(outcome);
    }
    const std::string problem =
        difference(actual.report(outcome), expected.report(expected.interpretRegion()));
    INFO(problem);
    REQUIRE(problem.empty());
  }
}

TEST_CASE("a built graph, and its lowered form, do what the micro-ops do") {
  forEachRegion(300, [](const Region& region, hir::Graph graph) {
    checkAgrees(region, graph);
    checkAgrees(region, graph, Exits::MayComeEarly);
    INFO("lowered");
    hir::lowerFrames(graph);
    checkAgrees(region, graph);
  });
}

TEST_CASE("a graph's text parses back") {
  forEachRegion(20, [](const Region& region, hir::Graph graph) {
    for (const bool isOptimized : {false, true}) {
      if (isOptimized) {
        hir::optimize(graph);
      }
      const hir::Graph parsed = hir::parse(testVm(), hir::print(graph));
      REQUIRE(hir::print(parsed) == hir::print(graph));
      checkAgrees(region, parsed, Exits::MayComeEarly);
    }
  });
}

TEST_CASE("an optimized graph does what the micro-ops do") {
  forEachRegion(200, [](const Region& region, hir::Graph graph) {
    REQUIRE_NOTHROW(hir::optimize(graph, {.verifyEachPass = true}));
    checkAgrees(region, graph);
  });
}

TEST_CASE("a run that is resumed after any exit ends as it would have") {
  uint32_t stress = 0;
  forEachRegion(100, [&](const Region& region, hir::Graph graph) {
    REQUIRE_NOTHROW(hir::optimize(graph, {.verifyEachPass = true, .stressExitSeed = stress++ % 3}));
    checkAgrees(region, graph, Exits::MayComeEarly);
  });
}

TEST_CASE("each pass alone keeps the meaning") {
  forEachRegion(30, [](const Region& region, const hir::Graph& built) {
    for (const hir::Pass& pass : hir::allPasses()) {
      if (pass.isOn == nullptr) {
        continue;
      }
      INFO(pass.name);
      hir::Graph graph = built;
      pass.run(graph, {});
      REQUIRE_NOTHROW(hir::verify(graph));
      hir::lowerFrames(graph);
      checkAgrees(region, graph);
    }
  });
}

TEST_CASE("random regions have what they promise") {
  std::set<std::string> seen;
  forEachRegion(100, [&](const Region& region, const hir::Graph& graph) {
    REQUIRE_NOTHROW(checkRegion(testVm(), region));
    const hir::Loops loops(graph, hir::BlockOrder(graph));
    for (const hir::Loop& loop : loops.all()) {
      seen.insert(loop.isReducible ? "reducible" : "irreducible");
      seen.insert(loop.isInnermost ? "innermost" : "nested");
    }
    for (uint32_t input = 0; input < kInputs; ++input) {
      Trial trial(region, input);
      const hir::Outcome outcome = trial.interpret(graph);
      if (outcome.kind == hir::Outcome::Kind::Exited) {
        seen.insert("exit " +
                    printImmediate(testVm(), 'k', static_cast<int64_t>(outcome.exitKind)));
        seen.insert(outcome.frames.size() > 2 ? "deep exit" : "shallow exit");
      } else {
        seen.insert(outcome.result.bits == kLinkedStatus ? "link" : "return");
      }
    }
  });
  CHECK(seen == std::set<std::string>{"reducible", "irreducible", "innermost", "nested",
                                      "exit speculation", "exit interrupt", "exit unseen",
                                      "exit boundary", "deep exit", "shallow exit", "link",
                                      "return"});
}

}  // namespace
}  // namespace tierup::test
