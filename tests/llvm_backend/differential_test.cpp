// Native code against the reference interpreter, on random regions.
#include <catch2/catch.hpp>

#include "hir/builder.h"
#include "hir/lower_frames.h"
#include "hir/pipeline.h"
#include "hir/text.h"
#include "tests/llvm_backend/native_region.h"
#include "tests/support/random_region.h"
#include "tests/support/seeds.h"
#include "tests/support/trial.h"

namespace tierup::test {
namespace {

constexpr uint32_t kInputs = 12;

/// Forced exits depend on addresses, so two runs agree only once the interpreter has finished them.
enum class Compare : bool { AtExit, AfterResuming };

/// Gives how many of the runs exited.
uint32_t compareRuns(const Region& region, const hir::Graph& graph, Backend& compiler,
                     Compare when) {
  const auto report = [&](Trial& trial, hir::Outcome outcome) {
    if (when == Compare::AfterResuming) {
      outcome = trial.resume(outcome);
      // A forced exit can stand just before a real one, where there is nothing to resume.
      outcome.exitKind = {};
    }
    return trial.report(outcome);
  };
  const std::string blob = compiler.compile(graph);
  uint32_t exits = 0;
  for (uint32_t input = 0; input < kInputs; ++input) {
    Trial expected(region, input);
    Trial actual(region, input);
    NativeRegion native(blob, {actual.symbols().begin(), actual.symbols().end()});
    const hir::Outcome outcome = native.run(actual.thread());
    const std::string wanted = report(expected, expected.interpret(graph));
    if (const std::string got = report(actual, outcome); got != wanted) {
      FAIL("input " << input << " gave\n" << got << "and not\n" << wanted << hir::print(graph));
    }
    exits += outcome.kind == hir::Outcome::Kind::Exited ? 1 : 0;
  }
  return exits;
}

template <typename Prepare>
void compareRegions(Seeds usual, Backend& compiler, Prepare prepare,
                    Compare when = Compare::AtExit) {
  const auto [first, end] = chosenSeeds(usual);
  uint32_t exits = 0;
  for (uint32_t seed = first; seed < end; ++seed) {
    CAPTURE(seed);
    const Region region = randomRegion(seed);
    hir::Graph graph = hir::buildRegion(testVm(), region);
    prepare(graph, seed);
    exits += compareRuns(region, graph, compiler, when);
  }
  // Both ways to end are well covered.
  CHECK(exits > (end - first) * kInputs / 20);
  CHECK(exits < (end - first) * kInputs);
}

TEST_CASE("random regions run as the reference does, unoptimized") {
  compareRegions({0, 60}, baselineCompiler(),
                 [](hir::Graph& graph, uint32_t) { hir::lowerFrames(graph); });
}

TEST_CASE("random regions run as the reference does, optimized") {
  compareRegions({100, 180}, hostCompiler(),
                 [](hir::Graph& graph, uint32_t) { hir::optimize(graph); });
}

TEST_CASE("random regions run as the reference does, with forced exits") {
  compareRegions(
      {200, 260}, hostCompiler(),
      [](hir::Graph& graph, uint32_t seed) { hir::optimize(graph, {.stressExitSeed = seed + 1}); },
      Compare::AfterResuming);
}

// LLVM makes the most of alias metadata and attributes here, so an untrue one shows.
TEST_CASE("random regions run as the reference does, at -O2", "[llvm]") {
  Backend compiler(hostVm(), true);
  compareRegions({300, 330}, compiler, [](hir::Graph& graph, uint32_t seed) {
    if (seed % 2 == 0) {
      hir::optimize(graph);
    } else {
      hir::lowerFrames(graph);
    }
  });
}

}  // namespace
}  // namespace tierup::test
