// Each pass has a file in cases/, whose sections start with "== fires: " or "== holds: ". A pass
// must change the first kind of graph as its golden file shows, and leave the second alone.
#include <catch2/catch.hpp>
#include <sstream>

#include "hir/passes/passes.h"
#include "hir/text.h"
#include "hir/verifier.h"
#include "tests/support/counting_vm.h"
#include "tests/support/golden.h"
#include "tests/support/test_vm.h"
#include "tests/support/word_vm.h"

namespace tierup::test {
namespace {

struct Case {
  std::string title;
  std::string graph;

  [[nodiscard]] bool fires() const { return title.starts_with("== fires: "); }
};

std::vector<Case> readCases(const std::string& path) {
  std::vector<Case> cases;
  std::istringstream lines(readTestFile(path));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("== ")) {
      cases.push_back({line, ""});
    } else {
      cases.at(cases.size() - 1).graph += line + '\n';
    }
  }
  return cases;
}

/// The test VM, with counts on `object`.
const Vm& countingVm() {
  static const Vm vm = [] {
    Vm counting = testVm();
    const auto add = [&](const char* name, Rep result) {
      Helper& helper = counting.helpers.emplace_back();
      helper.name = name;
      helper.parameters = {Rep::Value};
      helper.result = result;
      return static_cast<uint32_t>(counting.helpers.size() - 1);
    };
    counting.skippedAllocation.reset();
    counting.referenceCounts = {add("retain", Rep::None), add("release", Rep::Bool),
                                static_cast<uint32_t>(Type::Object)};
    return counting;
  }();
  return vm;
}

void checkCases(const hir::Pass& pass, const Vm& vm, const std::string& path) {
  INFO(path);
  std::string results;
  for (const Case& each : readCases(path + ".hir")) {
    INFO(each.title);
    hir::Graph graph = hir::parse(vm, each.graph);
    hir::verify(graph);
    const std::string before = hir::print(graph, {.withWeights = false});
    pass.run(graph, {});
    hir::verify(graph);
    const std::string after = hir::print(graph, {.withWeights = false});
    if (each.fires()) {
      CHECK(after != before);
      results += each.title + '\n' + after + '\n';
    } else {
      CHECK(after == before);
    }
  }
  CHECK(results == golden(path + ".out", results));
}

const Vm& vmFor(std::string_view pass) {
  if (pass == "prune-pops") {
    return pointerVm();
  }
  if (pass == "place-boxes") {
    return counting::vm();
  }
  return pass.ends_with("-references") ? countingVm() : testVm();
}

TEST_CASE("each pass fires where it should, and only there") {
  for (const hir::Pass& pass : hir::allPasses()) {
    // tests/hir covers the two that are no optimizations.
    if (pass.name == "lower-frames" || pass.name == "add-stress-exits") {
      continue;
    }
    const std::string path = "passes/cases/" + std::string(pass.name);
    const std::vector<Case> cases = readCases(path + ".hir");
    INFO(path);
    CHECK(std::ranges::any_of(cases, &Case::fires));
    CHECK(!std::ranges::all_of(cases, &Case::fires));
    checkCases(pass, vmFor(pass.name), path);
  }
}

TEST_CASE("the passes that know of pointer slots treat them rightly") {
  const std::string name = GENERATE("forward-loads", "narrow-stores", "place-references");
  checkCases(*std::ranges::find(hir::allPasses(), name, &hir::Pass::name), pointerVm(),
             "passes/cases/pointer_slots/" + name);
}

TEST_CASE("the passes that know of boxes and counted objects treat them rightly") {
  const std::string name = GENERATE("simplify", "peel-loops", "sink-allocations");
  checkCases(*std::ranges::find(hir::allPasses(), name, &hir::Pass::name), counting::vm(),
             "passes/cases/counted/" + name);
}

}  // namespace
}  // namespace tierup::test
