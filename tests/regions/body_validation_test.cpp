#include <catch2/catch.hpp>

#include "regions/body_text.h"
#include "regions/limits.h"
#include "regions/wire.h"
#include "tests/regions/profile_text.h"
#include "tests/support/test_vm.h"

namespace tierup::test {
namespace {

using Catch::Matchers::EndsWith;
using Catch::Matchers::StartsWith;

/// At offset 10 of a function with two locals, and a stack of one value at offset 30.
std::string refusalOfWords(const std::vector<int64_t>& words) {
  wire::Function function =
      parseFunctions("function 1 f 2\npoint 20\npoint 30 stack 1\ntranslation 10 1")[0];
  function.mutable_translations(0)->mutable_body()->Assign(words.begin(), words.end());
  Profile profile;
  return refusalOf([&] { apply(profile, testVm(), function); });
}

std::string refusalOfBody(const std::string& text) { return refusalOfWords(wordsOf(text)); }

/// A last helper, from an integer to a float.
std::string refusalOfRoutine(const std::string& text, HelperRole role = HelperRole::Plain) {
  Vm vm = testVm();
  vm.helpers.push_back({"last", {Rep::Int}, Rep::Float, role});
  vm.helpers.back().body = parseBody(vm, text);
  return refusalOf([&] { decodeVm(describeVm(vm)); });
}

std::string repeated(size_t times, const std::function<std::string(size_t)>& make) {
  std::string text;
  for (size_t index = 0; index < times; ++index) {
    text += make(index) + '\n';
  }
  return text;
}

int64_t code(Opcode opcode) { return static_cast<int64_t>(opcode); }

TEST_CASE("A body's error names the field, the op and the bytecode offset") {
  CHECK(refusalOfBody("x = int 1; at 20; fneg x; goto 10") ==
        "function.translations[0] (\"f\" at offset 10).body: op 2 (fneg) at offset 20: the rep of "
        "operand 0 is int, not float");
  CHECK(refusalOfBody("get 2; goto 10") ==
        "function.translations[0] (\"f\" at offset 10).body: op 0 (get) at offset 10: there is no "
        "local 2");
  CHECK(refusalOfRoutine("poll") ==
        "description.helpers[" + std::to_string(testVm().helpers.size()) +
            "] (\"last\").body: op 0 (poll): a routine has no frame for this op");
}

TEST_CASE("Words that are not valid ops are refused") {
  const auto [words, ending] = GENERATE(table<std::vector<int64_t>, std::string>({
      {std::vector<int64_t>(), "body: it is empty"},
      {{-1}, "-1 is not the code of an op"},
      {{std::ssize(kOpTable)}, "is not the code of an op"},
      {{code(Opcode::Int)}, "the body ends in the middle of `int`"},
      {{code(Opcode::InlineReturn)}, "the body ends in the middle of `inline_return`"},
      {{code(Opcode::InlineReturn), -1}, "the body ends in the middle of `inline_return`"},
      {{code(Opcode::Not), 0}, "operand 0 is 0, which is not an earlier op"},
      {{code(Opcode::Bool), 1, code(Opcode::Not), -1}, "is -1, which is not an earlier op"},
      {{code(Opcode::Exit), 4}, "the exit kind is 4, not from 0 to 3"},
      {{code(Opcode::Read), 0, 0}, "the rep is 0, not from 1 to 4"},
      {{code(Opcode::Load), 9, 0, 0, 0}, "the width is 9, not from 0 to 8"},
      {{code(Opcode::Load), 0, 63, 0, 0}, "there is no memory class 63"},
      {{code(Opcode::Singleton), 63}, "there is no leaf type 63"},
      {{code(Opcode::Call), 4000, 0}, "there is no helper 4000"},
      {{code(Opcode::IsType), INT64_MIN, 0}, "has a bit that is no leaf type"},
  }));
  CHECK_THAT(refusalOfWords(words), EndsWith(ending));
}

TEST_CASE("Translations are checked op by op and path by path") {
  const auto [body, ending] = GENERATE(table<std::string, std::string>({
      {"unreachable", "this op exists only in HIR"},
      {"param 0 int; goto 10", "only a routine has parameters"},
      {"bool 2; goto 10", "the constant is 2, not from 0 to 1"},
      {"address 4294967295; goto 10", "accepted"},
      {"address 4294967296; goto 10", "the id is 4294967296, not from 0 to 4294967295"},
      {"goto 11", "there is no point at offset 11"},
      {"goto 4294967306", "there is no point at offset 4294967306"},
      {"get -1; goto 10", "there is no local -1"},
      {"box nil (int 0); goto 10", "the leaf type has no payload: use `singleton`"},
      {"box float (int 0); goto 10", "the rep of operand 0 is int, not float"},
      {"singleton int; goto 10", "the leaf type has a payload: use `box`"},
      {"unbox bool (get 0); goto 10", "a payload's rep is int or float"},
      {"select (bool 1) (int 0) (float 0); goto 10", "the rep of operand 2 is float, not int"},
      {"store f64 field 0 (int 0) (int 0); goto 10", "the rep of operand 1 is int, not float"},
      {"load u8 field 2147483648 (int 0); goto 10", "not from -2147483648 to 2147483647"},
      {"not (poll); goto 10", "operand 0 is op 0, which has no result"},
      {"return (float 0)", "the rep of operand 0 is float, not int"},
      {"inline_return (get 0) (int 0); goto 10", "the rep of operand 1 is int, not value"},

      {"call mix (int 0); goto 10", "`mix` takes 2 operands, not 1"},
      {"call is_truthy (int 0); goto 10", "the rep of operand 0 is int, not value"},
      {"x = int 0; call observe x x; goto 10", "is ROLE_NEEDS_FRAMES: use `call_vm`"},
      {"x = int 0; call new_object x x; goto 10", "is ROLE_ALLOCATES: use `allocate`"},
      {"x = int 0; allocate mix x x; goto 10", "`mix` is not ROLE_ALLOCATES"},
      {"x = int 0; call_vm mix 0 0 x x; goto 10", "`mix` is not ROLE_NEEDS_FRAMES"},
      {"x = int 0; call_vm observe 2 2 x x; goto 10", "accepted"},
      {"x = int 0; call_vm observe 0 3 x x; goto 10", "there is no local 3"},
      {"x = int 0; call_vm observe 1 0 x x; goto 10", "end before they start"},
      {"x = int 0; call_native x x x; goto 10", "in a routine that is ROLE_NEEDS_FRAMES"},
      {"inline_call 9 0 1 1 1 -5 0 0; label 0; goto 10", "accepted"},
      {"inline_call 9 0 1 2 0 0 0 0; label 0; goto 10", "results is 2, not from 0 to 1"},
      {"inline_call 9 0 0 0 3 0 0 0; label 0; goto 10", "results is 3, not from 0 to 2"},
      {"inline_call 9 0 0 0 0 0 0 1; label 0; goto 10", "the label is never placed"},

      {"poll", "control runs off the end of the body"},
      {"jump 0", "the label is never placed"},
      {"label 7; label 7; goto 10", "the label is placed twice"},
      {"label 0; jump 0", "only a routine may jump backwards"},
      {"jump_if 0 2 (bool 1); label 0; goto 10", "the hint is 2, not from -1 to 1"},
      {"x = bool 1; jump_if 0 0 x; poll; label 0; not x; goto 10", "accepted"},
      {"jump_if 0 0 (bool 1); x = int 0; label 0; return x", "has not run on every path here"},
      {"inline_call 9 0 0 0 0 0 0 0; x = int 0; label 0; return x", "on every path here"},
      {"jump 0; x = int 0; label 0; return x", "has not run on every path here"},
      {"goto 10; pop; return (read 0 int)", "accepted"},
      {"jump_if 0 0 (bool 1); write 0 (int 0); label 0; return (read 0 int)",
       "the variable is not written on every path here"},
      {"x = int 0; jump_if 0 0 (bool 1); write 5 x; jump 1; label 0; write 5 x; label 1;"
       "return (read 5 int)",
       "accepted"},
      {"write 0 (float 0); return (read 0 int)", "the variable's rep is float, not int"},
      {"jump_if 0 0 (bool 1); at 20; label 0; poll; goto 10", "meet before it: add an `at`"},
      {"jump_if 0 0 (bool 1); at 20; label 0; at 20; poll; goto 10", "accepted"},

      {"pop; goto 10", "the operand stack is empty"},
      {"push (get 0); at 30; pop; goto 10", "accepted"},
      {"push (get 0); set 2 (get 2); slot_address 2; goto 30", "accepted"},
      {"push (get 0); pop; get 2; goto 10", "there is no local 2"},
      {"push (get 0); x = int 0; call_vm observe 2 3 x x; goto 30", "accepted"},
      {"push (get 0); inline_call 9 3 2 1 0 0 0 0; label 0; goto 30", "accepted"},
      {"push (get 0); inline_call 9 4 2 1 0 0 0 0; label 0; goto 30", "there is no local 4"},
      {"push (get 0); inline_call 9 2 2 2 0 0 0 0; label 0; goto 30", "is 2, not from 0 to 1"},
      {"give_closure (get 0); goto 10", "the VM's `push_frame` takes no closure"},
      {"goto 30", "the stack depth is 0, but the point at 30 has 1"},
      {"push (get 0); at 20; exit unseen", "the stack depth is 1, but the point at 20 has 0"},
      {"jump_if 0 0 (bool 1); push (get 0); label 0; exit unseen",
       "the stack depth is 1, but 0 on another path to op 4"},
  }));
  INFO(body);
  CHECK_THAT(refusalOfBody(body), EndsWith(ending));
}

TEST_CASE("Routines have rules of their own") {
  const auto [body, ending] = GENERATE(table<std::string, std::string>({
      {"return (int_to_float (param 0 int))", "accepted"},
      {"return (int 0)", "the rep of operand 0 is int, not float"},
      {"return (param 0 float)", "the parameter's rep is int, not float"},
      {"return (param 1 float)", "there is no parameter 1"},
      {"return (call last (int 0))", "`last` is not listed before this routine"},
      {"x = int 0; call observe x x; return (float 0)", "and this routine is not"},
      {"x = int 0; call_native x x x; return (float 0)", "that is ROLE_NEEDS_FRAMES"},
      // A loop that is entered at its test.
      {"x = float 0; jump 1; label 0; fneg x; label 1; jump_if 0 0 (bool 1); return x", "accepted"},
      // The second way into label 1 is seen only after the first has been followed.
      {"c = bool 1; jump_if 2 0 c; x = float 0; label 1; return x; label 2; jump 1",
       "has not run on every path here"},
  }));
  INFO(body);
  CHECK_THAT(refusalOfRoutine(body), EndsWith(ending));
  CHECK(refusalOfRoutine("x = int 0; call observe x x; call_native x x x; return (float 0)",
                         HelperRole::NeedsFrames) == "accepted");
}

TEST_CASE("Bodies have limits") {
  const auto check = [](size_t limit, const std::function<std::string(size_t)>& make) {
    CHECK(refusalOfBody(repeated(limit, make) + "exit unseen") == "accepted");
    CHECK_THAT(refusalOfBody(repeated(limit + 1, make) + "exit unseen"),
               StartsWith("limit: function.translations[0] (\"f\" at offset 10).body: op "));
  };
  check(limits::kBodyOps - 1, [](size_t) { return "poll"; });
  check(limits::kBodyBlocks, [](size_t label) { return "label " + std::to_string(label); });
  check(limits::kBodyVariables, [](size_t x) { return "write " + std::to_string(x) + " (int 0)"; });
  check(limits::kStackDepth, [](size_t) { return "push (get 0)"; });

  const auto stepBack = [](size_t label) {
    return "label " + std::to_string(label + 1) + "; jump " + std::to_string(label);
  };
  CHECK_THAT(refusalOfRoutine("jump 40; label 0; return (float 0);" + repeated(40, stepBack)),
             EndsWith("levels of loops: 33 is more than the limit of 32"));
}

TEST_CASE("Routines that call routines have limits") {
  const auto refusalOfTower = [](size_t levels, size_t callsEach) {
    Vm vm = testVm();
    std::string callee = "read_counter";
    for (size_t level = 0; level < levels; ++level) {
      const auto call = [&](size_t) { return "call " + callee + " x"; };
      const Body body = parseBody(vm, "x = int 0;" + repeated(callsEach, call) + "return x");
      callee = "level" + std::to_string(level);
      vm.helpers.push_back({.name = callee, .parameters = {Rep::Int}, .body = body});
    }
    return refusalOf([&] { decodeVm(describeVm(vm)); });
  };
  CHECK(refusalOfTower(limits::kRoutineDepth, 1) == "accepted");
  CHECK_THAT(refusalOfTower(limits::kRoutineDepth + 1, 1),
             EndsWith("levels of routines: 17 is more than the limit of 16"));
  CHECK_THAT(refusalOfTower(10, 4), EndsWith("is more than the limit of 16384"));
}

}  // namespace
}  // namespace tierup::test
