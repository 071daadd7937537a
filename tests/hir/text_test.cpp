#include "hir/text.h"

#include <catch2/catch.hpp>

#include "hir/dot.h"
#include "hir/edit.h"
#include "hir/verifier.h"
#include "tests/support/golden.h"
#include "tests/support/test_vm.h"

namespace tierup::test {
namespace {

constexpr std::string_view kSample = R"(function f0 frame_size 4 position 2
function f1 frame_size 9 position 3
b0: weight 0.1
  v0 = context
  v1: value nil|int = load_slot 1
  v2 = float nan:0xfff8000000000001
  v3 = float -0
  v4 = flt v2, v3
  next -> b1
b1: weight 100
  v5: int = phi b0 v0, b1 v6
  v6 = call mix v5, v0
  branch 60000 v4 -> b1, b2
b2:
  v7 = virtual v0, v6, v1 (allocate new_object $0, $1; call field_of $3, $1; store value field 0 $4, $2)
  v8 = box object v7
  v9 = state f0@16, f1@0 base 4 word -3 [1: v8, 5: v1]
  exit boundary state v9
)";

TEST_CASE("the text form parses back exactly") {
  const hir::Graph graph = hir::parse(testVm(), kSample);
  hir::verify(graph);
  CHECK(hir::print(graph) == kSample);
  CHECK_THAT(hir::print(graph, {.withWeights = false}), !Catch::Contains("weight"));
}

TEST_CASE("names, comments and the order of blocks do not show in the printed text") {
  const hir::Graph graph = hir::parse(testVm(), R"(
    start:  # a comment
      next -> middle
    end:
      return answer
    middle:
      answer = int 42
      next -> end)");
  CHECK(hir::print(graph) ==
        "b0:\n  next -> b1\nb1:\n  v0 = int 42\n  next -> b2\nb2:\n  return v0\n");
}

TEST_CASE("the parser names the line and the cause") {
  const auto [text, message] = GENERATE(table<const char*, const char*>({
      {"", "no block"},
      {"x = int 1", "line 1: an instruction comes before the first block"},
      {"b:\nx = get 1", "line 2: expected an op of HIR, found `get`"},
      {"b:\nx = int", "line 2: the line ends too early"},
      {"b:\nx = int 1\nx = int 2", "line 3: `x` is defined twice"},
      {"b:\nreturn y", "line 2: `y` is not defined"},
      {"b:\nx = singleton maybe", "line 2: \"maybe\" is not a leaf type"},
      {"b:\nx = add x", "line 2: `add` takes 2 operands"},
      {"b:\ns = state 0@1 []", "line 2: expected `f` and a number"},
      {"a:\nnext -> b\nb:\nx = phi a x", "line 4: a phi needs a Rep"},
      {"a:\nnext -> b\nb:\nx: int = phi b x", "line 4: expected another predecessor"},
      {"a:\nnext -> b\nb:\nx: int = phi", "line 4: a phi needs an operand for each predecessor"},
  }));
  CHECK_THROWS_WITH(hir::parse(testVm(), text), Catch::Contains(message));
}

TEST_CASE("the verifier names the place and the cause") {
  const std::string start = "a:\nn = int 1\nv = load_slot 0\nc = bool 1\ns = state f0@0 []\n";
  const std::string object = "o = virtual n (allocate new_object $0, $0)\n";
  const auto [text, message] = GENERATE_COPY(table<std::string, const char*>({
      {"", "must end the block"},
      {"return n\nreturn n", "must end the block"},
      {"next", "wrong number of successors"},
      {"next -> a", "the entry has a predecessor"},
      {"return n\nb:\nreturn n", "b1: the block is unreachable"},
      {"branch 1 c -> b, b\nb:\nreturn n", "not listed once"},
      {"branch 70000 c -> b, d\nb:\nreturn n\nd:\nreturn n", "probability"},
      {"x = add x, n\nreturn n", "b0, `v4 = add v4, v0`: an operand does not dominate"},
      {"branch 1 c -> b, d\nb:\nx = int 2\nnext -> d\nd:\nreturn x", "does not dominate"},
      {"next -> b\nb:\nx = int 2\np: int = phi a n\nreturn p", "a phi follows"},
      {"next -> b\nb:\np: float = phi a n\nreturn n", "must have its Rep"},
      {"x = fadd n, n\nreturn n", "wrong number or Reps"},
      {"x = select c, n, v\nreturn n", "wrong number or Reps"},
      {"x = box float n\nreturn n", "wrong number or Reps"},
      {"x = call mix n\nreturn n", "wrong number or Reps"},
      {"store value field 0 n, n\nreturn n", "wrong number or Reps"},
      {"x = singleton int\nreturn n", "payload does not fit"},
      {"x: float = add n, n\nreturn n", "wrong Rep"},
      {"x: value = box int n\nreturn n", "that leaf type"},
      {"x: value nil = refine int v\nreturn n", "within the set"},
      {"x = call_vm mix 0 0 n, n\nreturn n", "role"},
      {"exit unseen", "needs a state"},
      {"exit unseen state n", "not a `state`"},
      {"return n state s", "takes no state"},
      {"t = state f0@0 [1: v, 1: v]\nreturn n", "do not ascend"},
      {"t = state f0@0 [1: n]\nreturn n", "must be VM values"},
      {"t = state f0@0 base 1 []\nreturn n", "ascend from 0"},
      {"o = virtual n (box int $0)\nreturn n", "start with `allocate`"},
      {"o = virtual n (allocate new_object $0, $1)\nreturn n", "uses a later one"},
      {object + "return o", "can reach a `virtual`"},
      {object +
           "b = box object o\nt = state f0@0 [0: b]\ncall_vm observe 0 0 n, n state t\nreturn n",
       "can reach a `virtual`"},
  }));
  INFO(text);
  CHECK_THROWS_WITH(hir::verify(hir::parse(testVm(), start + text)), Catch::Contains(message));
}

TEST_CASE("the verifier finds the use of a removed value") {
  hir::Graph graph = hir::parse(testVm(), "a:\nn = int 1\nreturn n");
  hir::remove(graph, hir::ValueId{0});
  hir::dropRemoved(graph);
  CHECK_THROWS_WITH(hir::verify(graph), Catch::Contains("`return v?`: an operand is in no block"));
}

TEST_CASE("dot output has the blocks and the edges") {
  const std::string text = hir::printDot(hir::parse(testVm(), kSample));
  CHECK(text == golden("hir/golden/sample.dot", text));
}

TEST_CASE("dot output escapes the VM's names") {
  Vm vm = testVm();
  const hir::Graph graph = hir::parse(vm, kSample);
  vm.helpers[static_cast<size_t>(HelperId::Mix)].name = R"("]\N&lt;)";
  CHECK_THAT(hir::printDot(graph), Catch::Contains(R"(call \"]\\N&amp;lt; v5)"));
}

}  // namespace
}  // namespace tierup::test
