// Each op on edge values, with and without the processor's features.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <catch2/catch.hpp>
#include <cmath>
#include <cstring>
#include <limits>

#include "hir/evaluate.h"
#include "regions/body_text.h"
#include "tests/llvm_backend/native_region.h"

namespace tierup::test {
namespace {

using Words = std::vector<int64_t>;
using Kind = hir::Outcome::Kind;

int64_t bitsOf(double value) { return std::bit_cast<int64_t>(value); }
bool isNan(int64_t bits) { return std::isnan(std::bit_cast<double>(bits)); }

Words edgeValues(char letter) {
  if (letter == 'b') {
    return {0, 1};
  }
  if (letter == 'i') {
    return {0,  1,  -1,  2,         -2,        3,           7,          -7,           8,
            63, 64, -65, INT64_MAX, INT64_MIN, 1LL << 32LL, 3037000500, INT64_MIN + 1};
  }
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  Words words;
  for (const double value : {0.0, -0.0, 1.0, -1.0, 2.0, -2.0, 0.1, -2.5, 0x1p63, -0x1p63, 1e308,
                             5e-324, kInfinity, -kInfinity, kNan, -kNan}) {
    words.push_back(bitsOf(value));
  }
  return words;
}

/// Defines `name` from a slot, or as a constant.
std::string operandText(const std::string& name, char letter, int slot,
                        std::optional<int64_t> constant) {
  if (constant) {
    const char* op = letter == 'b' ? "bool" : "int";
    return letter == 'f'
               ? fmt::format("{} = float {}\n", name, printImmediate(testVm(), 'd', *constant))
               : fmt::format("{} = {} {}\n", name, op, *constant);
  }
  const std::string load = fmt::format("{}_slot = load_slot {}\n", name, slot);
  if (letter == 'b') {
    return load + fmt::format("{0}_bits = unbox int {0}_slot\n{0} = lt zero {0}_bits\n", name);
  }
  return load + fmt::format("{0} = unbox {1} {0}_slot\n", name, letter == 'f' ? "float" : "int");
}

/// Applies the op to slots 0 and 1, or to constants, and stores the result in a slot.
std::string applyText(Opcode opcode, int resultSlot, std::optional<int64_t> left,
                      std::optional<int64_t> right) {
  const OpInfo& row = info(opcode);
  std::string text = operandText(fmt::format("a{}", resultSlot), row.operands[0], 0, left);
  std::string operands = fmt::format("a{}", resultSlot);
  if (row.operands.size() == 2) {
    text += operandText(fmt::format("b{}", resultSlot), row.operands[1], 1, right);
    operands += fmt::format(" b{}", resultSlot);
  }
  text += fmt::format("r{} = {} {} {}\n", resultSlot, row.text, operands,
                      row.has(op_flags::EXITS) ? "state s" : "");
  if (row.result == 'b') {
    text += fmt::format("n{0} = select r{0} one zero\nv{0} = box int n{0}\n", resultSlot);
  } else {
    text += fmt::format("v{0} = box {1} r{0}\n", resultSlot, row.result == 'f' ? "float" : "int");
  }
  return text + fmt::format("store_slot {0} 0 v{0}\n", resultSlot);
}

std::string regionText(const std::string& body) {
  return "entry:\nzero = int 0\none = int 1\ns = state f0@0 []\n" + body + "return zero\n";
}

bool divides(Opcode opcode) {
  return opcode == Opcode::FloorDiv || opcode == Opcode::FloorMod || opcode == Opcode::UnsignedDiv;
}

void checkResult(Opcode opcode, int64_t left, int64_t right, int64_t actual) {
  const int64_t expected = *hir::evaluate(opcode, left, right);
  // Which of two NaNs a sum or a product gives depends on an order that LLVM chooses.
  const bool isEitherNan = info(opcode).operands == "ff" && isNan(left) && isNan(right);
  if (actual != expected && !(isEitherNan && (actual == left || actual == right))) {
    FAIL(fmt::format("{} {:#x} {:#x} gave {:#x}, not {:#x}", info(opcode).text, left, right, actual,
                     expected));
  }
}

std::vector<Opcode> scalarOps() {
  std::vector<Opcode> opcodes;
  for (size_t code = 0; code < kOpTable.size(); ++code) {
    if (hir::isScalarOp(static_cast<Opcode>(code))) {
      opcodes.push_back(static_cast<Opcode>(code));
    }
  }
  return opcodes;
}

TEST_CASE("scalar ops agree with the evaluator") {
  Backend& compiler = *GENERATE(&baselineCompiler(), &hostCompiler());
  for (const Opcode opcode : scalarOps()) {
    CAPTURE(info(opcode).text);
    NativeRegion region(compileText(regionText(applyText(opcode, 2, {}, {})), compiler));
    const Words values = edgeValues(info(opcode).operands[0]);
    Thread thread;
    for (const int64_t left : values) {
      for (const int64_t right : values) {
        if (divides(opcode) && right == 0) {
          continue;
        }
        thread.stack[0].payload = left;
        thread.stack[1].payload = right;
        const hir::Outcome outcome = region.run(thread);
        const bool overflows = !hir::evaluate(opcode, left, right);
        REQUIRE(outcome.kind == (overflows ? Kind::Exited : Kind::Returned));
        if (overflows) {
          CHECK(outcome.exitKind == ExitKind::Speculation);
        } else {
          checkResult(opcode, left, right, thread.stack[2].payload);
        }
      }
    }
  }
}

TEST_CASE("constant operands do not change a result, not even the sign of a NaN") {
  for (const Opcode opcode : scalarOps()) {
    if (info(opcode).has(op_flags::EXITS)) {
      continue;
    }
    CAPTURE(info(opcode).text);
    const Words values = edgeValues(info(opcode).operands[0]);
    std::vector<std::pair<std::optional<int64_t>, std::optional<int64_t>>> cases;
    for (const int64_t value : values) {
      cases.emplace_back(value, std::nullopt);
      if (!divides(opcode) || value != 0) {
        cases.insert(cases.end(), {{std::nullopt, value}, {value, value}, {values[0], value}});
      }
    }
    std::string body;
    for (int slot = 2; const auto& [left, right] : cases) {
      body += applyText(opcode, slot++, left, right);
    }
    NativeRegion region(compileText(regionText(body)));

    Thread thread;
    for (const int64_t value : values) {
      const int64_t divisor = divides(opcode) && value == 0 ? 1 : value;
      thread.stack[0].payload = value;
      thread.stack[1].payload = divisor;
      REQUIRE(region.run(thread).kind == Kind::Returned);
      for (int slot = 2; const auto& [left, right] : cases) {
        checkResult(opcode, left.value_or(value), right.value_or(divisor),
                    thread.stack[slot++].payload);
      }
    }
  }
}

TEST_CASE("a negation is not merged into its neighbours, nor a product into a sum") {
  NativeRegion region(compileText(regionText(R"(
    x_slot = load_slot 0
    x = unbox float x_slot
    y_slot = load_slot 1
    y = unbox float y_slot
    minus_y = fneg y
    sum = fadd x minus_y
    first = box float sum
    store_slot 2 0 first
    square = fmul x x
    error = fsub square y
    second = box float error
    store_slot 3 0 second
  )")));
  Thread thread;
  const double nan = std::numeric_limits<double>::quiet_NaN();
  thread.stack[0] = floatSlot(1);
  thread.stack[1] = floatSlot(nan);
  region.run(thread);
  CHECK(thread.stack[2].payload == bitsOf(-nan));

  thread.stack[0] = floatSlot(0.1);
  thread.stack[1] = floatSlot(0.1 * 0.1);
  region.run(thread);
  CHECK(thread.stack[3].payload == bitsOf(0));
}

TEST_CASE("loads extend and stores truncate by their width") {
  const auto [width, size, loaded] = GENERATE(table<std::string, size_t, int64_t>({
      {"u8", 1, 0x88},
      {"i8", 1, -0x78},
      {"u16", 2, 0x9788},
      {"i16", 2, -0x6878},
      {"u32", 4, 0xb5a69788},
      {"i32", 4, -0x4a596878},
      {"i64", 8, -0x0e1d2c3b4a596878},
  }));
  constexpr uint64_t kPattern = 0xf1e2d3c4b5a69788;
  constexpr size_t kBytes = offsetof(Context, bytes);
  NativeRegion region(compileText(fmt::format(R"(
    entry:
      c = context
      old = load {0} global {1} c
      store {0} global {2} c old
      return old)",
                                              width, kBytes, kBytes + 7)));
  Thread thread;
  std::memcpy(thread.context.bytes.data(), &kPattern, sizeof kPattern);
  auto expected = thread.context.bytes;
  std::memcpy(&expected[7], &kPattern, size);
  CHECK(region.run(thread).result.bits == loaded);
  CHECK(thread.context.bytes == expected);
}

TEST_CASE("values keep their tag and payload through slots, selects and memory") {
  NativeRegion region(compileText(R"(
    entry:
      a = load_slot 0
      b = load_slot 1
      is_float = is_type float a
      chosen = select is_float a b
      cell = slot_address 3
      store value cell -16 cell chosen
      copy = load_slot 2
      store_slot 3 0 copy
      store_slot 4 1 a
      yes = singleton true
      store_slot 5 0 yes
      tag = tag_of copy
      return tag)"));
  Thread thread;
  const bool isFloat = GENERATE(false, true);
  thread.stack[0] = isFloat ? floatSlot(2.5) : intSlot(9);
  thread.stack[1] = intSlot(-4);
  thread.stack[4] = intSlot(0);
  const Slot chosen = thread.stack[isFloat ? 0 : 1];
  CHECK(region.run(thread).result.bits == chosen.tag);
  CHECK(describe(thread.stack[2]) == describe(chosen));
  CHECK(describe(thread.stack[3]) == describe(chosen));
  CHECK(describe(thread.stack[4]) == describe(intSlot(thread.stack[0].payload)));
  CHECK(describe(thread.stack[5]) == "true");
}

TEST_CASE("nothing is assumed about a word") {
  const std::string blob = compileText(R"(
    entry:
      a = word 0
      b = word 1
      zero = int 0
      one = int 1
      two = int 2
      same = eq a b
      is_zero = eq a zero
      x = select same one zero
      y = select is_zero two zero
      sum = add x y
      low = and b one
      odd = shl low two
      all = add sum odd
      return all)");
  Thread thread;
  CHECK(NativeRegion(blob, {0, 0}).run(thread).result.bits == 3);
  CHECK(NativeRegion(blob, {UINT64_MAX, UINT64_MAX}).run(thread).result.bits == 5);
  CHECK(NativeRegion(blob, {8, 16}).run(thread).result.bits == 0);
}

TEST_CASE("the stack pointer is an address just below the caller's frame") {
  NativeRegion region(compileText("entry:\n sp = stack_pointer\n return sp"));
  Thread thread;
  const auto here = reinterpret_cast<int64_t>(__builtin_frame_address(0));
  const int64_t depth = here - region.run(thread).result.bits;
  CHECK(depth > 0);
  CHECK(depth < 65536);
}

}  // namespace
}  // namespace tierup::test
