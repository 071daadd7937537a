#include "hir/lower_frames.h"

#include <catch2/catch.hpp>
#include <filesystem>

#include "hir/edit.h"
#include "hir/text.h"
#include "hir/verifier.h"
#include "tests/hir/region_text.h"
#include "tests/support/golden.h"
#include "tests/support/test_vm.h"
#include "tests/support/word_vm.h"

namespace tierup::test {
namespace {

TEST_CASE("frame lowering matches its golden files") {
  const auto [folder, vm] = GENERATE(std::pair("hir/golden/lower_frames", &testVm()),
                                     std::pair("hir/golden/lower_kept_frames", &pointerVm()));
  const std::vector<std::string> inputs = listTestFiles(folder, ".hir");
  REQUIRE(!inputs.empty());
  for (const std::string& input : inputs) {
    INFO(input);
    hir::Graph graph = hir::parse(*vm, readTestFile(input));
    hir::verify(graph);
    hir::lowerFrames(graph);
    hir::verify(graph);
    const std::string text = hir::print(graph);
    CHECK(text == golden(std::filesystem::path(input).replace_extension(".out").string(), text));
  }
}

TEST_CASE("nothing is reloaded or copied for a VM that does not allow it") {
  Vm vm = testVm();
  vm.allowsReloads = false;
  hir::Graph graph = hir::parse(vm, readTestFile("hir/golden/lower_frames/reloads.hir"));
  const size_t loads = findAll(graph, Opcode::LoadSlot).size();
  hir::lowerFrames(graph);
  CHECK(findAll(graph, Opcode::LoadSlot).size() == loads);
  CHECK(hir::print(graph).find("copy") == std::string::npos);
}

TEST_CASE("the exit after a call_vm writes nothing, even if the call's values were rewritten") {
  hir::Graph graph = buildFromText({{{0, 1}, {{0, R"(
      set 0 (box int (call read_counter (context)))
      at 1
      call_vm observe 2 8 (context) (int 0)
      at 2
      guard interrupt (eq (load u32 trap 0 (context)) (int 0))
      return (int 0))"}}}});
  // The same number, by a way that lowering does not see through.
  const hir::ValueId state = graph[findAll(graph, Opcode::CallVm).at(0)].state;
  const hir::ValueId number = graph[graph[state].operands.at(0)].operands[0];
  const auto insert = [&](Opcode opcode, hir::Immediates immediates,
                          std::vector<hir::ValueId> operands) {
    const std::vector<hir::ValueId>& instrs = graph[hir::kEntryBlock].instrs;
    const auto position = static_cast<size_t>(std::ranges::find(instrs, state) - instrs.begin());
    return insertAt(graph, hir::kEntryBlock, position,
                    makeInstr(graph, opcode, immediates, std::move(operands)));
  };
  const hir::ValueId equal = insert(Opcode::Box, {static_cast<int64_t>(Type::Int)},
                                    {insert(Opcode::Or, {}, {number, number})});
  graph[state].operands[0] = equal;

  hir::lowerFrames(graph);
  hir::verify(graph);
  CHECK(findAll(graph, Opcode::StoreSlot).size() == 1);
  CHECK(graph[graph[findAll(graph, Opcode::Guard).at(0)].state].operands.empty());
}

}  // namespace
}  // namespace tierup::test
