// When the SDK profiles, asks, promotes, unlinks and gives up. Nothing here depends on real time.
#include <catch2/catch.hpp>

#include "tests/sdk/simulation.h"

namespace tierup::test {
namespace {

using sdk::Phase;
using sdk::Stat;
using Message = wire::ClientMessage;
using Mood = ScriptedDaemon::Mood;

struct Fixture : Simulation {
  explicit Fixture(sdk::Tier tier = sdk::Tier::Both) : Simulation(tier) {}

  /// Calls it now and then, as a program does that mostly waits.
  void idleFor(Duration time) {
    for (const Duration end = clock.wallTime() + time; clock.wallTime() < end;) {
      callFor(function, 2us);
      clock.asleep += 1ms;
    }
  }
  void runUntilOptimized() {
    saveUp();
    REQUIRE(callUntil(function, Phase::Promoting));
    REQUIRE(callUntil(function, Phase::Running));
    REQUIRE_FALSE(function.site().region->isFirstTier);
  }
  [[nodiscard]] Duration spent() const { return Duration(stat(Stat::JitNanoseconds)); }

  Function& function = addFunction();
};

TEST_CASE_METHOD(Fixture, "a hot site gets first-tier code, and optimized code if it stays hot") {
  for (const Phase phase : {Phase::Profiling, Phase::Asked, Phase::Running}) {
    REQUIRE(callUntil(function, phase));
  }
  CHECK(function.site().region->isFirstTier);
  CHECK(daemon.count(Message::kPromote) == 0);
  REQUIRE(callUntil(function, Phase::Promoting));
  REQUIRE(callUntil(function, Phase::Running));
  CHECK_FALSE(function.site().region->isFirstTier);
  CHECK(daemon.count(Message::kFunction) == 1);
  CHECK(daemon.count(Message::kRequest) == 1);
  CHECK(daemon.count(Message::kPromote) == 1);
}

TEST_CASE("TIERUP_TIER keeps to one tier") {
  const sdk::Tier tier = GENERATE(sdk::Tier::First, sdk::Tier::Optimized);
  Fixture f(tier);
  f.saveUp();
  REQUIRE(f.callUntil(f.function, Phase::Running));
  f.callFor(f.function, 2ms);
  CHECK(f.function.phase() == Phase::Running);
  CHECK(f.function.site().region->isFirstTier == (tier == sdk::Tier::First));
  CHECK(f.stat(Stat::RegionsInstalled) == 1);
}

TEST_CASE_METHOD(Fixture, "a short program is neither profiled nor connected") {
  callFor(function, 2ms);
  CHECK(function.recordedCalls == 0);
  CHECK(daemon.heard.empty());
}

TEST_CASE_METHOD(Fixture,
                 "code that never repays costs 2 ms, a hundredth of the time, and a step") {
  daemon.firstTierDelay = 1h;
  for (int n = 0; n < 100; ++n) {
    callFor(addFunction(), 4ms);
    REQUIRE(spent() <= 2ms + (clock.cpu / 100) + kTranslation + 100us);
  }
  CHECK(daemon.count(Message::kRequest) > 0);
}

TEST_CASE_METHOD(Fixture, "a young program earns twice as much once its code is proven") {
  const bool isProven = GENERATE(false, true);
  sdk::Budget budget(clock, true);
  clock.cpu += 100ms;
  REQUIRE(budget.has(3ms));
  budget.spend(3ms);
  if (isProven) {
    budget.noteProof();
  }
  clock.cpu += 1s;
  CHECK(budget.has(10ms));
  CHECK(budget.has(20ms) == isProven);
  CHECK_FALSE(budget.has(21ms));
}

TEST_CASE("what first-tier code wins is spent again") {
  const auto requestsWith = [](uint32_t gain) {
    Fixture f(sdk::Tier::First);
    f.vm->policy.costs.gain = gain;
    REQUIRE(f.callUntil(f.function, Phase::Running));
    for (int n = 0; n < 30; ++n) {
      f.callFor(f.function, 500us);
      f.callFor(f.addFunction(), 1ms);
    }
    return f.daemon.count(Message::kRequest);
  };
  CHECK(requestsWith(0) < 6);
  CHECK(requestsWith(2000) > 25);
}

TEST_CASE_METHOD(Fixture, "however large the budget, a site first runs for what its code costs") {
  saveUp();
  REQUIRE(callUntil(function, Phase::Asked));
  CHECK(function.calls > 5000);
  CHECK(function.calls < 6000);
}

TEST_CASE_METHOD(Fixture, "a short budget goes to the hottest") {
  Function& lukewarm = addFunction();
  while (daemon.count(Message::kRequest) == 0) {
    call(lukewarm);
    callFor(function, 5us);
  }
  CHECK(function.phase() == Phase::Asked);
  CHECK(lukewarm.recordedCalls == 0);
}

TEST_CASE_METHOD(Fixture, "bursts are left out while they show nothing new") {
  saveUp();
  Function& changing = addFunction();
  while (changing.phase() != Phase::Asked) {
    changing.type = changing.site().bursts.count % 32;
    call(changing);
  }
  REQUIRE(callUntil(function, Phase::Asked));
  CHECK(function.recordedCalls <= 4 * 32);
  CHECK(changing.recordedCalls >= 2 * function.recordedCalls);
}

TEST_CASE_METHOD(Fixture, "a call that a recorded frame makes is recorded, for a while") {
  for (int n = 0; n < 100; ++n) {
    tierup_expect_call(function.handle, 0);
    call(function);
  }
  CHECK(function.recordedCalls == 48);
  CHECK(function.phase() == Phase::Counting);
}

TEST_CASE_METHOD(Fixture, "a program gets its code after trouble of any length") {
  saveUp();
  daemon.mood = GENERATE(Mood::Absent, Mood::Frozen, Mood::Full);
  idleFor(GENERATE(as<Duration>(), 3s, 60s));
  CHECK(function.site().region == nullptr);
  CHECK(daemon.count(Message::kRequest) < 60);
  daemon.mood = Mood::Serving;
  idleFor(31s);
  CHECK(function.site().region != nullptr);
  CHECK(function.site().compiles == 1);
}

TEST_CASE_METHOD(Fixture, "a request that was lost with its session is made again") {
  saveUp();
  REQUIRE(callUntil(function, Phase::Asked));
  daemon.restart();
  idleFor(1s);
  CHECK(function.site().region != nullptr);
  CHECK(daemon.count(Message::kFunction) == 2);
  CHECK(function.site().compiles == 1);
}

TEST_CASE_METHOD(Fixture, "first-tier code is optimized by a daemon that never saw its request") {
  saveUp();
  REQUIRE(callUntil(function, Phase::Running));
  daemon.restart();
  idleFor(3s);
  CHECK_FALSE(function.site().region->isFirstTier);
  CHECK(daemon.count(Message::kPromote) == 0);
}

TEST_CASE_METHOD(Fixture, "a compile that fails is not asked for again") {
  saveUp();
  SECTION("with no code") {
    daemon.mood = Mood::Failing;
    idleFor(3s);
    CHECK(function.phase() == Phase::Abandoned);
  }
  SECTION("with first-tier code, which stays") {
    REQUIRE(callUntil(function, Phase::Running));
    daemon.mood = Mood::Failing;
    idleFor(3s);
    CHECK(function.phase() == Phase::Running);
    CHECK(daemon.count(Message::kPromote) == 1);
  }
  CHECK(daemon.count(Message::kRequest) == 1);
  CHECK(stat(Stat::CompileFailures) == 1);
}

TEST_CASE_METHOD(Fixture, "code that keeps exiting is unlinked while its recompile waits") {
  runUntilOptimized();
  daemon.mood = Mood::Frozen;
  function.type = function.missPeriod = 1;
  callFor(function, 5ms);
  CHECK(function.phase() == Phase::Asked);
  CHECK(stat(Stat::SideExits) <= 256);
  CHECK(daemon.lastRequest().accepts_first_tier());

  function.missPeriod = 0;
  daemon.mood = Mood::Serving;
  CHECK(callUntil(function, Phase::Running));
}

TEST_CASE_METHOD(Fixture, "code that keeps exiting is unlinked when there is no daemon") {
  runUntilOptimized();
  daemon.mood = Mood::Absent;
  function.type = function.missPeriod = 1;
  callFor(function, 5ms);
  CHECK(function.phase() == Phase::Queued);
  CHECK(stat(Stat::SideExits) <= 256);
}

TEST_CASE_METHOD(Fixture, "optimized code that seldom exits stays until optimized code comes") {
  runUntilOptimized();
  function.type = 1;
  function.missPeriod = 500;
  REQUIRE(callUntil(function, Phase::Recompiling));
  CHECK_FALSE(daemon.lastRequest().accepts_first_tier());
  REQUIRE(callUntil(function, Phase::Running));
  CHECK(stat(Stat::Suspensions) == 0);
}

TEST_CASE_METHOD(Fixture, "first-tier code with an exit that has no cure stays only if it wins") {
  saveUp();
  function.missPeriod = GENERATE(1, 10);
  REQUIRE(callUntil(function, Phase::Running));
  callFor(function, 5ms);
  CHECK((function.phase() == Phase::Abandoned) == (function.missPeriod == 1));
  CHECK(daemon.count(Message::kRequest) == 1);
}

TEST_CASE_METHOD(Fixture, "a site whose assumptions keep changing gives up") {
  daemon.firstTierDelay = {};
  saveUp();
  for (uint32_t n = 0; n < sdk::kMaxCompiles; ++n) {
    daemon.symbols = {tierup_symbol_new(vm.get(), 0)};
    REQUIRE(callUntil(function, Phase::Running));
    tierup_symbol_kill(vm.get(), daemon.symbols[0]);
  }
  CHECK(function.phase() == Phase::Abandoned);
}

TEST_CASE_METHOD(Fixture, "all but one of the sites that wait may rest, and they are woken") {
  Function& other = addFunction();
  daemon.mood = Mood::Absent;
  saveUp();
  callFor(function, 2ms);
  callFor(other, 2ms);
  CHECK_FALSE(tierup_may_rest(function.handle, 0));
  CHECK(tierup_may_rest(other.handle, 0));

  wakes = 0;
  callFor(function, 20ms);
  CHECK(wakes == 0);
  daemon.mood = Mood::Serving;
  idleFor(1s);
  CHECK(wakes > 0);
}

TEST_CASE_METHOD(Fixture, "bytecode that was warm in vain must run longer when it comes again") {
  constexpr uint64_t kCode = 77;
  saveUp();
  REQUIRE(admit(process, kCode, 1000) == 0);
  for (int copy = 0; copy < 16; ++copy) {
    CHECK_FALSE(process.verdicts.isVain(kCode));
    tierup_function_admitted(function.handle, kCode, 1000);
  }
  CHECK(process.verdicts.isVain(kCode));
  CHECK(admit(process, kCode, 1000) == 1000);
  CHECK(admit(process, kCode, 2000) == 0);
  CHECK(admit(process, kCode + 1, 1000) == 0);

  REQUIRE(callUntil(function, Phase::Running));
  CHECK(admit(process, kCode, 1000) == 1000);
  REQUIRE(callUntil(function, Phase::Promoting));
  CHECK_FALSE(process.verdicts.isVain(kCode));
  CHECK(admit(process, kCode, 1000) == 0);
}

}  // namespace
}  // namespace tierup::test
