#include <bit>
#include <catch2/catch.hpp>

#include "regions/body_text.h"
#include "regions/packed_body.h"
#include "tests/regions/profile_text.h"
#include "tests/support/test_vm.h"

namespace tierup::test {
namespace {

TEST_CASE("Nested ops, separators and comments parse to plain ops") {
  const Body body = parseBody(testVm(), R"(
    x = guard_type int|float (get 0)  # a comment; with = and (
    store value field 0x10 (context), x; jump_if 1 -1 (is_type any x)
    call barrier (int -3) x; exit unseen)");
  CHECK(printBody(testVm(), body) == R"(v0 = get 0
v1 = guard_type int|float v0
v2 = context
store value field 16 v2 v1
v4 = is_type any v1
jump_if 1 -1 v4
v6 = int -3
call barrier v6 v1
exit unseen
)");
}

TEST_CASE("Every op survives the text form and the wire encoding") {
  Body body{{Opcode::Context}};
  for (size_t code = 0; code < kOpTable.size(); ++code) {
    const OpInfo& row = kOpTable[code];
    body.push_back({static_cast<Opcode>(code), std::vector<int64_t>(row.immediates.size(), 1),
                    std::vector<uint32_t>(row.isVariadic() ? 3 : row.operands.size(), 0)});
  }
  CHECK(parseBody(testVm(), printBody(testVm(), body)) == body);
  CHECK(PackedBody(encodeBody(body), 0).unpack() == body);
}

TEST_CASE("Doubles keep every bit in text") {
  const int64_t bits =
      GENERATE(std::bit_cast<int64_t>(0.1), std::bit_cast<int64_t>(-0.0), int64_t{1},
               std::bit_cast<int64_t>(-HUGE_VAL), int64_t{0x7ff8000000000123}, int64_t{-1});
  CHECK(parseImmediate(testVm(), 'd', printImmediate(testVm(), 'd', bits)) == bits);
}

TEST_CASE("Bad text is refused with its line") {
  const auto refusal = [](const std::string& text) {
    return refusalOf([&] { parseBody(testVm(), text); });
  };
  CHECK(refusal("poll\nfly") == R"(line 2: "fly" is not an op)");
  CHECK(refusal("int") == R"(line 1: "" is not a number)");
  CHECK(refusal("int 1x") == R"(line 1: "1x" is not a number)");
  CHECK(refusal("not x") == R"(line 1: "x" names no earlier op)");
  CHECK(refusal("add (int 1)") == "line 1: `add` takes 2 operands, not 1");
  CHECK(refusal("is_type int|fish (get 0)") == R"(line 1: "fish" is not a leaf type)");
  CHECK(refusal("not (bool 1") == "line 1: `)` is missing");
  CHECK(refusal("poll)") == "line 1: `)` closes nothing");
  std::string deep = "not";
  for (int level = 0; level < 100; ++level) {
    deep += " (not";
  }
  CHECK(refusal(deep) == "limit: line 1: parentheses nest more than 64 deep");
}

}  // namespace
}  // namespace tierup::test
