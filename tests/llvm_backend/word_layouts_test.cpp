// Pointer slots, NaN boxes, kept frames and counted references: micro-ops against the optimized
// graph and against native code.
#include <catch2/catch.hpp>

#include "hir/builder.h"
#include "hir/pipeline.h"
#include "hir/text.h"
#include "tests/llvm_backend/native_region.h"
#include "tests/support/random_word_region.h"
#include "tests/support/region_interpreter.h"
#include "tests/support/seeds.h"
#include "tests/support/trial.h"
#include "tests/support/word_vm.h"

namespace tierup::test {
namespace {

using hir::Outcome;

constexpr uint32_t kInputs = 10;

Outcome runNative(const std::string& blob, WordThread& thread) {
  struct Run {
    hir::Machine machine;
    const sdk::LoadedCode* code = nullptr;
    Outcome outcome;
  } run{thread.machine()};
  const auto onExit = [](void* cookie, uint32_t exit, const sdk::MachineState& state,
                         void* /*context*/, void* frame) -> int64_t {
    auto& [machine, code, outcome] = *static_cast<Run*>(cookie);
    outcome = {.kind = Outcome::Kind::Exited, .exitKind = code->exits()[exit].kind};
    for (const sdk::ExitFrame& each : code->exits()[exit].frames) {
      outcome.frames.push_back({each.function, each.offset, each.base, each.word});
    }
    code->writeSlots(exit, state, frame, machine.slots);
    return 0;
  };
  const std::vector<uint64_t> symbols(run.machine.symbols.begin(), run.machine.symbols.end());
  const sdk::LoadedCode code(sharedArena(), blob, {symbols, wordHelpers(), onExit, &run});
  run.code = &code;
  const int64_t status = reinterpret_cast<RegionCode>(code.entry())(
      run.machine.context, run.machine.frame, run.machine.slots);
  run.outcome.result.bits = status;
  return run.outcome;
}

/// One seed in four is compiled with only the passes that cannot be switched off.
hir::Options optionsFor(uint32_t seed) {
  hir::Options options;
  for (const hir::OptionFlag& flag : hir::optionFlags()) {
    if (const auto* isOn = std::get_if<bool hir::Options::*>(&flag.member)) {
      options.** isOn = seed % 4 != 1;
    }
  }
  options.verifyEachPass = true;
  return options;
}

TEST_CASE("random regions run as their micro-ops do, when a value is one word") {
  const Vm& vm = *GENERATE(&pointerVm(), &nanVm());
  Backend compiler(vm);
  const auto [first, end] = chosenSeeds({.end = 80});
  uint32_t exits = 0;
  uint32_t inlinedExits = 0;
  for (uint32_t seed = first; seed < end; ++seed) {
    const Region region = randomWordRegion(vm, seed);
    hir::Graph graph = hir::buildRegion(vm, region);
    CAPTURE(vm.name, seed);
    hir::optimize(graph, optionsFor(seed));
    const std::string blob = compiler.compile(graph);
    for (uint32_t input = 0; input < kInputs; ++input) {
      WordThread expected(vm, (seed * kInputs) + input);
      const Outcome outcome = interpretRegion(vm, region, expected.machine());
      const std::string wanted = expected.report(outcome);
      REQUIRE_THAT(wanted, !Catch::Contains("dead object") && !Catch::Contains("bad push"));
      for (const bool isNative : {false, true}) {
        WordThread actual(vm, (seed * kInputs) + input);
        const std::string got = actual.report(isNative ? runNative(blob, actual)
                                                       : hir::interpret(graph, actual.machine()));
        if (got != wanted) {
          FAIL("input " << input << (isNative ? ", native\n" : ", HIR\n") << difference(got, wanted)
                        << '\n'
                        << hir::print(graph));
        }
      }
      exits += outcome.kind == Outcome::Kind::Exited ? 1 : 0;
      inlinedExits += outcome.frames.size() > 1 ? 1 : 0;
    }
  }
  // Each way to end is well covered.
  CHECK(inlinedExits > (end - first) * kInputs / 50);
  CHECK(exits < (end - first) * kInputs * 4 / 5);
}

/// What slots 0 to 3 hold once some values were stored there, by code and by an exit.
std::vector<uint64_t> wordsOf(WordThread& thread, const Vm& vm, const std::string& values) {
  Backend compiler(vm);
  const std::string blob =
      compiler.compile(parseGraph("function f0 frame_size 8 position 2\nentry:\n" + values + R"(
      store_slot 0 0 a
      store_slot 1 0 b
      store_slot 2 0 c
      store_slot 3 0 d
      s = state f0@0 [4: a, 5: b, 6: c, 7: d]
      exit unseen state s)",
                                  vm));
  runNative(blob, thread);
  const std::vector<uint64_t> stored(thread.frame().begin(), thread.frame().begin() + 4);
  CHECK(std::ranges::equal(thread.frame().subspan(4), stored));
  return stored;
}

TEST_CASE("a pointer slot has the tag in its low bits, and an immortal object's mark") {
  WordThread thread(pointerVm(), 0);
  const auto immortal = static_cast<uint64_t>(thread.machine().symbols[0]);
  const auto mortal = static_cast<uint64_t>(thread.machine().symbols[1]);
  CHECK(wordsOf(thread, pointerVm(), R"(
      immortal = address 0
      mortal = address 1
      null = int 0
      a = box owned immortal
      b = box owned mortal
      none = box borrowed null
      isSame = eq immortal, mortal
      c = select isSame, b, none
      d = select isSame, none, a)") ==
        std::vector<uint64_t>{immortal | 1U, mortal, 1, immortal | 1U});
}

/// The instructions of a region of the pointer VM, up to its first return.
std::string mnemonicsOf(const std::string& text) {
  Vm vm = pointerVm();
  vm.triple = "x86_64-linux-gnu";
  std::istringstream lines(backend::Compiler(vm).printAssembly(
      parseGraph("function f0 frame_size 8 position 2\nentry:\nx = context\n" + text, vm)));
  std::string mnemonics;
  for (std::string word, rest; lines >> word && word != "retq"; std::getline(lines, rest)) {
    const bool isInstruction =
        !word.starts_with('.') && !word.starts_with('#') && !word.ends_with(':');
    mnemonics += isInstruction ? word + ' ' : "";
  }
  return mnemonics;
}

TEST_CASE("pointer slots and `extern` take few instructions, and no branch") {
  CHECK(mnemonicsOf("v = load_slot 3\n store_slot 9 0 v\n return x") == "movq movq movq ");
  CHECK(mnemonicsOf("table = extern table\n n = load i64 cell 8 table\n return n") == "movq movq ");
  CHECK_THAT(mnemonicsOf(R"(
      a = load_slot 3
      b = load_slot 4
      f = frame
      c = lt x, f
      v = select c, a, b
      store_slot 5 0 v
      return x)"),
             Catch::Contains("movzbl") && !Catch::Contains("j"));
}

TEST_CASE("a NaN box has its pattern, and no double turns into one") {
  WordThread thread(nanVm(), 0);
  CHECK(wordsOf(thread, nanVm(), R"(
      a = singleton true
      negative = int -2
      b = box int negative
      one = float 1
      c = box float one
      bits = int -1
      nan = bits_to_float bits
      d = box float nan)") == std::vector<uint64_t>{0x7ffc'0000'0000'0003, 0x7ffd'0000'ffff'fffe,
                                                    0x3ff0'0000'0000'0000, 0x7ff8'0000'0000'0000});
}

}  // namespace
}  // namespace tierup::test
