// A program on a simulated VM, with a clock that only it advances and a daemon that the test
// scripts. Everything between the VM's calls and the bytes on the wire is the SDK's own.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "clients/sdk/vm.h"
#include "proto/tierup.pb.h"

namespace tierup::test {

using sdk::Duration;
using namespace std::chrono_literals;

struct FakeClock : sdk::Clock {
  [[nodiscard]] Duration wallTime() const override { return cpu + asleep; }
  [[nodiscard]] Duration processCpuTime() const override { return cpu; }
  [[nodiscard]] Duration threadCpuTime() const override { return cpu; }

  Duration cpu{};
  Duration asleep = 1s;
};

/// The exits that every blob has.
enum Exit : uint8_t { kMiss, kHot };

class ScriptedDaemon {
 public:
  enum class Mood : uint8_t { Serving, Absent, Frozen, Full, Failing };

  explicit ScriptedDaemon(const FakeClock& clock) : clock_(clock) {}
  std::unique_ptr<sdk::Channel> dial();
  /// Ends the sessions that there are.
  void restart() { ++life_; }
  [[nodiscard]] size_t count(wire::ClientMessage::KindCase kind) const;
  [[nodiscard]] const wire::Request& lastRequest() const;

  Mood mood = Mood::Serving;
  Duration firstTierDelay = 2ms;
  Duration optimizerDelay = 50ms;
  /// What each blob depends on.
  std::vector<uint32_t> symbols;
  std::vector<wire::ClientMessage> heard;

 private:
  class Session;

  const FakeClock& clock_;
  int life_ = 0;
};

class Simulation {
 public:
  static constexpr uint32_t kInstructions = 20;
  /// For all of a function's instructions.
  static constexpr Duration kInterpreted = 60ns;
  static constexpr Duration kNative = 20ns;
  static constexpr Duration kRecorded = 600ns;
  static constexpr Duration kExit = 60ns;
  static constexpr Duration kTranslation = 200us;

  /// A function with no branch, and one site.
  struct Function {
    Simulation& simulation;
    tierup_function* handle = nullptr;
    /// The type that it sees.
    uint32_t type = 0;
    /// Native code takes an exit at every so many calls; 0 for none.
    int missPeriod = 0;
    int calls = 0;
    int recordedCalls = 0;

    [[nodiscard]] const sdk::Site& site() const;
    [[nodiscard]] sdk::Phase phase() const { return site().phase; }
  };

  explicit Simulation(sdk::Tier tier = sdk::Tier::Both);

  Function& addFunction();
  void call(Function& function);
  void callFor(Function& function, Duration time);
  /// False if the function was not in the phase within this time.
  bool callUntil(Function& function, sdk::Phase phase, Duration limit = 1s);
  /// The program does something else, which earns a budget for all that a test does.
  void saveUp() { clock.cpu += 10s; }
  [[nodiscard]] uint64_t stat(sdk::Stat stat) const {
    return vm->stats.get(static_cast<size_t>(stat));
  }

  FakeClock clock;
  ScriptedDaemon daemon{clock};
  sdk::Settings settings;
  sdk::Process process{settings, clock, [this] { return daemon.dial(); }};
  std::unique_ptr<tierup_vm> vm;
  int wakes = 0;

 private:
  void runNatively(Function& function);
  void record(Function& function);

  std::deque<Function> functions_;
};

}  // namespace tierup::test
