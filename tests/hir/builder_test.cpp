#include "hir/builder.h"

#include <catch2/catch.hpp>

#include "hir/lower_frames.h"
#include "hir/text.h"
#include "hir/verifier.h"
#include "tests/hir/region_text.h"
#include "tests/support/golden.h"
#include "tests/support/test_vm.h"

namespace tierup::test {
namespace {

void checkGolden(const std::string& name, const hir::Graph& graph, bool withWeights = false) {
  const std::string text = hir::print(graph, {withWeights});
  CHECK(text == golden("hir/golden/builder/" + name + ".hir", text));
}

void checkBuilt(const std::string& name, const std::vector<FunctionText>& functions) {
  checkGolden(name, buildFromText(functions));
}

TEST_CASE("a state is made once for each `at`, and ignores later sets and dead locals") {
  checkBuilt("states", {{{0, 1}, {{0, R"(
      set 1 (singleton nil); set 2 (singleton true)
      at 1
      x = unbox int (guard_type int (get 0))
      set 1 (box int x)
      set 0 (box int (add_checked x x))
      goto 2)"}}}});
}

TEST_CASE("a local that is not live is read from its slot each time") {
  checkBuilt("captured", {{{0, 2}, {{0, R"(
      set 0 (get 1)
      store value cell 0 (slot_address 1) (singleton nil)
      set 2 (get 1)
      goto 1)"}}}});
}

TEST_CASE("a store through slot_address does not change a live local") {
  checkBuilt("raw_store", {{{0, 1}, {{0, R"(
      store value cell 0 (slot_address 0) (singleton nil)
      set 1 (get 0)
      goto 1)"}}}});
}

TEST_CASE("a loop header's guards go on its edges, and fold on the back edge") {
  checkGolden("loop",
              buildFromText({{{0, 1, 2},
                              {{0,
                                R"(
      i = unbox int (get 0)
      jump_if 0 0 (le (unbox int (get 1)) i)
      set 0 (box int (add i (int 1)))
      goto 0
      label 0; goto 100)",
                                {{0, "int"}, {1, "int"}},
                                64,
                                {{0, 48}, {100, 16}}}}}}),
              true);
}

TEST_CASE("a back edge that changes the type exits at the header") {
  checkBuilt("unstable_loop",
             {{{0}, {{0, "set 0 (box float (float 1.5)); goto 0", {{0, "int"}}}}}});
}

TEST_CASE("a chain tests its members in turn, and joins without a phi for refined copies") {
  checkGolden("chain",
              buildFromText(
                  {{{0, 1},
                    {{0, "set 1 (singleton true); goto 1", {{0, "int"}}, 6},
                     {0, "set 1 (singleton false); goto 1", {{0, "float"}}, 2},
                     {1, "set 1 (select (is_type nil (get 0)) (get 0) (get 1)); goto 2", {}, 8}}}}),
              true);
}

TEST_CASE("chain members and branches that cannot run are not built") {
  checkBuilt("folding", {{{0},
                          {{0, "set 0 (box float (float 2)); goto 1"},
                           {1, "return (int 1)", {{0, "int"}}},
                           {1,
                            R"(jump_if 0 0 (either (is_inlined) (not (is_type float (get 0))))
             guard speculation (lt (int 1) (int 2))
             return (float_to_int (unbox float (get 0)))
             label 0; return (int 3))",
                            {{0, "int|float"}}},
                           {1, "return (int 4)"}}}});
}

TEST_CASE("a hint decides the odds unless a side only exits") {
  checkBuilt("odds", {{{}, {{0, R"(
      x = call read_counter (context)
      jump_if 0 -1 (lt x (int 0))
      jump_if 1 1 (lt x (int 1))
      call bump_counter (context) x
      label 0; return x
      label 1; exit speculation)"}}}});
}

TEST_CASE("the operand stack follows the locals, and merges") {
  checkBuilt("operand_stack", {{{},
                                {{0, R"(jump_if 0 0 (is_type nil (pop))
             push (singleton true); goto 1
             label 0; push (singleton false); goto 1)"},
                                 {1, "push (get 8); goto 2"}},
                                {{0, {}, 1}, {1, {}, 1}, {2, {}, 2}}}});
}

TEST_CASE("an irreducible header is built even if only a later block reaches it") {
  const std::string second =
      "set 0 (singleton true); jump_if 0 0 (is_type nil (get 1)); goto 1; label 0; goto 3";
  for (const std::string side : {"0", "1"}) {
    const hir::Graph graph =
        buildFromText({{{0, 1},
                        {{0, "jump_if 0 0 (bool " + side + "); goto 1; label 0; goto 2"},
                         {1, "call bump_counter (context) (int 1); goto 2"},
                         {2, second}}}});
    CHECK(findAll(graph, Opcode::Call).size() == 1);
    CHECK(findAll(graph, Opcode::Poll).size() == 1);
  }
}

TEST_CASE("the exit after a call_vm lists nothing that the call wrote") {
  checkBuilt("call_vm", {{{0, 1, 2, 3}, {{0, R"(
      set 0 (singleton true); set 1 (get 2); set 3 (singleton nil)
      at 1
      call_vm observe 3 8 (context) (int 0)
      at 2
      guard interrupt (eq (load u32 trap 0 (context)) (int 0))
      set 0 (get 3)
      goto 3)"}}}});
}

FunctionText caller(const std::string& results) {
  return {{0, 1, 2},
          {{0, R"(
      set 0 (singleton true)
      at 1
      set 4 (get 1)
      inline_call 1 4 1 )" +
                   results + R"( 5 0 1
      call_vm observe 1 8 (context) (int 0)
      label 1
      at 2
      guard interrupt (eq (load u32 trap 0 (context)) (int 0))
      label 0
      goto 3)"}}};
}

TEST_CASE("an inlined call passes arguments and pads results") {
  checkBuilt("inline_return",
             {caller("2 0"), {{0}, {{0, "inline_return (get 0); return (int 0)", {{0, "int"}}}}}});
}

TEST_CASE("is_declined says whether the next offer falls through") {
  const FunctionText asking{{0, 1}, {{0, R"(
      guard speculation (not (is_declined))
      inline_call 1 4 1 1 0 5 0 0
      label 0; guard speculation (is_declined); return (int 0))"}}};
  Region region = makeRegion({asking, {{0}, {{0, "inline_return (get 0); return (int 0)"}}}});
  CHECK(findAll(hir::buildRegion(testVm(), region), Opcode::Exit).empty());
  region.instances.resize(1);
  region.instances[0].blocks[0].calls.clear();
  CHECK(findAll(hir::buildRegion(testVm(), region), Opcode::Return).empty());
}

TEST_CASE("the wrong number of results for an exact call exits") {
  checkBuilt("inline_exact",
             {caller("2 1"), {{0}, {{0, "inline_return (get 0); return (int 0)"}}}});
}

TEST_CASE("a call that takes at most some results counts them, and exits on more") {
  checkBuilt("inline_at_most", {{{0, 1, 2}, {{0, R"(
      inline_call 1 4 1 2 2 5 0 1
      label 1; exit unseen
      label 0; set 0 (box int (count_results)); goto 3)"}}},
                                {{0}, {{0, R"(
      jump_if 0 0 (is_type nil (get 0))
      jump_if 1 0 (is_type int (get 0))
      inline_return (get 0) (get 0)
      label 0; inline_return
      label 1; inline_return (get 0) (get 0) (get 0); return (int 0))"}}}});
}

TEST_CASE("a callee's frame may start on the operand stack, and exits keep what lies below") {
  checkBuilt("inline_on_stack",
             {{{},
               {{0, R"(
      push (singleton true); push (get 0); at 1
      inline_call 1 9 9 1 0 0 0 0
      call_vm observe 9 10 (context) (int 0)
      label 0; goto 1)"}},
               {{1, {}, 2}}},
              {{0}, {{0, "inline_return (guard_type int (get 0)); return (int 0)"}}}});
}

TEST_CASE("a frame's closure is in each of its states, also after a call_vm, and in no slot") {
  Vm vm = testVm();
  vm.helpers[vm.frames.pushFrame].parameters.push_back(Rep::Value);
  hir::Graph graph = hir::buildRegion(vm, makeRegion({{{}, {{0, R"(
      give_closure (get 0)
      inline_call 1 4 1 1 0 0 0 0
      label 0; goto 1)"}}},
                                                      {{}, {{0, R"(
      call_vm observe 0 0 (context) (int 0)
      inline_return (guard_type int (own_closure)); return (int 0))"}}}}));
  hir::lowerFrames(graph);
  hir::verify(graph);
  checkGolden("closure", graph);
}

FunctionText hidingCaller() {
  return {{0, 1}, {{0, R"(
      set 2 (get 1)
      hide (singleton true) (get 0)
      inline_call 1 2 1 1 0 5 0 1
      label 1; exit unseen
      label 0; goto 3)"}}};
}

TEST_CASE("hidden values lie below the callee's frame, which moves up") {
  checkBuilt("hidden", {hidingCaller(), {{0}, {{0, R"(
      guard speculation (is_type nil (get_hidden 2))
      guard speculation (eq (unbox int (get_hidden 1)) (hidden_count))
      inline_return (get_hidden 0); return (int 0))"}}}});
}

TEST_CASE("lacks_word_bits asks about the words of the inlined frames") {
  checkBuilt("word_bits", {caller("1 0"), {{0}, {{0, R"(
      guard speculation (lacks_word_bits 2)
      guard speculation (lacks_word_bits 4)
      inline_return (get 0); return (int 0))"}}}});
}

TEST_CASE("a tail call replaces the hidden values, but not in the region's own frame") {
  const FunctionText tail{{0}, {{0, "hide (singleton false); inline_tail 2 8; return (int 0)"}}};
  const FunctionText last{
      {0}, {{0, "guard speculation (eq (unbox int (get 0)) (hidden_count)); exit unseen"}}};
  checkBuilt("hidden_tail", {hidingCaller(), tail, last});
  checkBuilt("hidden_root_tail",
             {{{0}, {{0, "hide (singleton false); inline_tail 1 8; return (int 0)"}}}, last});
}

TEST_CASE("inline_leave lands in the caller, with the results in memory") {
  checkBuilt("inline_leave",
             {caller("1 0"),
              {{0}, {{0, "call_vm observe 0 8 (context) (int 1); inline_leave; return (int 0)"}}}});
}

TEST_CASE("a tail call keeps the base and the continuation; an inlined frame cannot link") {
  checkBuilt("inline_tail", {caller("1 0"),
                             {{0}, {{0, "set 1 (get 0); inline_tail 2 8; return (int 0)"}}},
                             {{1}, {{0, R"(jump_if 0 0 (is_type nil (get 1))
                    jump_if 1 0 (is_type int (get 1))
                    inline_return (get 1)
                    label 0; goto 100
                    label 1; return (int 0))"}}}});
}

TEST_CASE("after a tail call in the region's own frame, leaving is still a link") {
  checkBuilt("root_tail", {{{0}, {{0, "set 1 (get 0); inline_tail 1 8; return (int 0)"}}},
                           {{1}, {{0, "inline_return (get 1); goto 100"}}}});
}

TEST_CASE("an exit whose `at` depends on the path is refused") {
  CHECK_THROWS_WITH(
      buildFromText(
          {{{0}, {{0, "jump_if 0 0 (is_type nil (get 0)); at 1; label 0; exit unseen"}}}}),
      Catch::Contains("needs an `at`"));
}

TEST_CASE("a routine's variables become phis") {
  const hir::Graph graph = hir::buildRoutine(testVm(), static_cast<uint32_t>(HelperId::SumBelow));
  hir::verify(graph);
  checkGolden("routine", graph);
}

}  // namespace
}  // namespace tierup::test
