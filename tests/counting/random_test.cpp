// Optimized graphs and native code against the reference interpreter, which really allocates every
// box and object. They must agree on identities and counts at each `call_vm` and exit, and on the
// order in which objects end; and nothing may leak.
#include <algorithm>
#include <catch2/catch.hpp>
#include <functional>
#include <string>
#include <variant>

#include "clients/sdk/code/loaded_code.h"
#include "hir/frames/slot_contents.h"
#include "hir/pipeline.h"
#include "hir/text.h"
#include "hir/verifier.h"
#include "tests/counting/random_program.h"
#include "tests/support/backend.h"
#include "tests/support/dice.h"
#include "tests/support/seeds.h"

namespace tierup::test::counting {
namespace {

constexpr uint32_t kInputs = 24;
constexpr int64_t kNever = -1;

using Runner = std::function<hir::Outcome(Heap&, std::span<const int64_t> symbols)>;

Runner interpreterOf(const hir::Graph& graph) {
  return [&graph](Heap& heap, std::span<const int64_t> symbols) {
    return hir::interpret(graph, heap.machine(symbols));
  };
}

Runner nativeCodeOf(std::string blob) {
  struct Run {
    const sdk::LoadedCode* code = nullptr;
    hir::Outcome outcome;
  };
  const auto onExit = [](void* cookie, uint32_t exit, const sdk::MachineState& state,
                         void* /*context*/, void* frame) -> int64_t {
    Run& run = *static_cast<Run*>(cookie);
    const sdk::ExitSite& site = run.code->exits()[exit];
    run.outcome.exitKind = site.kind;
    run.outcome.frames = {{.offset = site.frames[0].offset}};
    return run.code->writeSlots(exit, state, frame, static_cast<Heap*>(frame)->stack.data()) ? 1
                                                                                             : 0;
  };
  return [blob = std::move(blob), onExit](Heap& heap, std::span<const int64_t> symbols) {
    static sdk::CodeArena arena;
    Run run;
    const std::vector<uint64_t> words(symbols.begin(), symbols.end());
    const sdk::LoadedCode code(arena, blob, {words, helperAddresses(), onExit, &run});
    run.code = &code;
    const auto entry = reinterpret_cast<int64_t (*)(void*, void*, void*)>(code.entry());
    const bool rebuiltAll = entry(&heap.context, &heap, heap.stack.data()) == 1;
    REQUIRE(rebuiltAll);
    return run.outcome;
  };
}

struct Report {
  std::vector<std::string> log;
  int64_t clock = 0;
  ExitKind exitKind{};
  size_t allocations = 0;
};

class Trial {
 public:
  explicit Trial(uint32_t seed)
      : seed_(seed),
        vm_(vm(static_cast<Layout>(std::max(seed % 6, 3U) - 3))),
        reference_(randomProgram(vm_, seed, true)) {
    hir::verify(reference_);
  }

  [[nodiscard]] hir::Graph optimized(hir::Options options) const {
    hir::Graph graph = randomProgram(vm_, seed_, false);
    options.verifyEachPass = true;
    hir::optimize(graph, options);
    return graph;
  }

  /// Adds how many allocations the runner saved.
  void check(const Runner& runner, int64_t& saved) const {
    Dice dice(seed_);
    int64_t duration = 0;
    for (uint32_t input = 0; input < kInputs; ++input) {
      const int64_t failAt = input < 4 ? kNever : dice.below(duration + 1) / kTick * kTick;
      INFO("input " << input << ", failing at " << failAt);
      const Report actual = run(runner, input, {failAt, kNever});
      // Only a stress exit may come early.
      const int64_t stopAt = actual.exitKind == ExitKind::Interrupt ? actual.clock : kNever;
      const Report expected = run(interpreterOf(reference_), input, {failAt, stopAt});
      for (size_t i = 0; i < std::min(actual.log.size(), expected.log.size()); ++i) {
        REQUIRE(actual.log[i] == expected.log[i]);
      }
      REQUIRE(actual.log.size() == expected.log.size());
      REQUIRE(actual.allocations <= expected.allocations);
      duration = std::max(duration, expected.clock);
      saved += static_cast<int64_t>(expected.allocations - actual.allocations);
    }
  }

 private:
  [[nodiscard]] Report run(const Runner& runner, uint32_t input,
                           std::array<int64_t, 2> settings) const {
    Heap heap(vm_);
    heap.context.settings = settings;
    const hir::Outcome outcome = runner(heap, prepare(heap, (seed_ * kInputs) + input));
    heap.snapshot(outcome.frames.at(0).offset);
    INFO(heap.log.back());
    REQUIRE(heap.faults.empty());
    return {heap.log, static_cast<int64_t>(heap.slot(0).payload), outcome.exitKind,
            heap.allocations};
  }

  uint32_t seed_;
  const Vm& vm_;
  hir::Graph reference_;
};

/// Half of the seeds have stress exits.
hir::Options optionsFor(uint32_t seed) { return {.stressExitSeed = seed / 6 % 2 * seed}; }

TEST_CASE("an optimized graph keeps identities and counts") {
  int64_t saved = 0;
  int64_t sunkObjects = 0;
  forEachSeed(150, [&](uint32_t seed) {
    const Trial trial(seed);
    const hir::Graph graph = trial.optimized(optionsFor(seed));
    trial.check(interpreterOf(graph), saved);
    sunkObjects += std::ranges::count_if(graph.recipes, [](const hir::Recipe& recipe) {
      return recipe[0].opcode == Opcode::Allocate;
    });
  });
  CHECK(sunkObjects > 0);
  CHECK(saved > 0);
}

TEST_CASE("identities and counts do not depend on the optional passes") {
  int64_t saved = 0;
  forEachSeed(100, [&](uint32_t seed) {
    hir::Options options = optionsFor(seed);
    Dice dice(seed);
    for (const hir::OptionFlag& flag : hir::optionFlags()) {
      if (const auto* member = std::get_if<bool hir::Options::*>(&flag.member)) {
        options.** member = !dice.oneIn(4);
      }
    }
    const Trial trial(seed);
    trial.check(interpreterOf(trial.optimized(options)), saved);
  });
  CHECK(saved > 0);
}

TEST_CASE("native code keeps identities and counts") {
  int64_t saved = 0;
  forEachSeed(36, [&](uint32_t seed) {
    const Trial trial(seed);
    const hir::Graph graph = trial.optimized(optionsFor(seed));
    trial.check(nativeCodeOf(Backend(*graph.vm).compile(graph)), saved);
  });
  CHECK(saved > 0);
}

TEST_CASE("the exit after a call_vm lists no box or object that the call wrote") {
  forEachSeed(100, [](uint32_t seed) {
    const hir::Graph graph = Trial(seed).optimized({});
    for (const hir::Block& block : graph.blocks) {
      bool followsCall = false;
      for (const hir::ValueId id : block.instrs) {
        if (graph[id].state != hir::kNoValue && std::exchange(followsCall, false)) {
          const std::vector<uint32_t>& slots = layoutOf(graph, graph[id].state).slots;
          const bool listsOnlyClock = slots.empty() || slots.back() == 0;
          REQUIRE(listsOnlyClock);
        }
        followsCall = followsCall || graph[id].opcode == Opcode::CallVm;
      }
    }
  });
}

}  // namespace
}  // namespace tierup::test::counting
