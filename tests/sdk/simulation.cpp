#include "tests/sdk/simulation.h"

#include <algorithm>
#include <catch2/catch.hpp>
#include <map>

#include "clients/sdk/exits.h"
#include "proto/blob.pb.h"

namespace tierup::test {
namespace {

/// It loads, and is never run.
std::string makeBlob() {
  constexpr size_t kEhFrame = 16;
  wire::Blob blob;
  blob.set_version(blob::kVersion);
  blob.set_slot_size(16);
  blob.set_tag_offset(8);
  blob.set_eh_frame_offset(kEhFrame);
  blob.set_eh_frame_size(16);
  blob.set_code(std::string(64, '\0'));
  for (const ExitKind kind : {ExitKind::Speculation, ExitKind::Hot}) {
    wire::Blob::Exit& exit = *blob.add_exits();
    exit.set_return_offset(blob.exits_size());
    exit.set_kind(static_cast<uint32_t>(kind));
    exit.add_frames();
  }
  return blob.SerializeAsString();
}

constexpr tierup_description kDescription{.name = "simulation"};

}  // namespace

class ScriptedDaemon::Session : public sdk::Channel {
 public:
  explicit Session(ScriptedDaemon& daemon) : daemon_(daemon), life_(daemon.life_) {}

  void hold(std::string_view bytes) override { send(bytes); }
  void send(std::string_view bytes) override {
    if (loss()) {
      return;
    }
    wire::ClientMessage& message = daemon_.heard.emplace_back();
    REQUIRE(message.ParseFromString(std::string(bytes)));
    if (message.has_request()) {
      const wire::Request& request = message.request();
      functions_[request.id()] = request.function();
      answer(request.id(), request.function(), request.accepts_first_tier());
    } else if (message.has_promote()) {
      answer(message.promote().id(), functions_.at(message.promote().request()), false);
    }
  }

  std::optional<std::string> receive() override {
    if (daemon_.mood == Mood::Frozen || replies_.empty() ||
        replies_.begin()->first > daemon_.clock_.wallTime()) {
      return std::nullopt;
    }
    return replies_.extract(replies_.begin()).mapped();
  }
  std::optional<std::string> wait() override {
    FAIL("the program waited for the daemon");
    return std::nullopt;
  }
  [[nodiscard]] std::optional<sdk::Connection::Loss> loss() const override {
    return daemon_.mood == Mood::Absent || daemon_.life_ != life_
               ? std::optional(sdk::Connection::Loss::Failed)
               : std::nullopt;
  }
  [[nodiscard]] std::string error() const override { return "it is gone"; }

 private:
  void answer(uint64_t id, uint32_t function, bool isFirstTier) {
    wire::Reply reply;
    reply.set_request(id);
    if (daemon_.mood == Mood::Full || daemon_.mood == Mood::Failing) {
      reply.set_failure("no");
      reply.set_is_transient(daemon_.mood == Mood::Full);
    } else {
      reply.set_blob(makeBlob());
      reply.set_is_first_tier(isFirstTier);
      reply.add_functions(function);
      reply.mutable_symbols()->Add(daemon_.symbols.begin(), daemon_.symbols.end());
    }
    const Duration delay = isFirstTier ? daemon_.firstTierDelay : daemon_.optimizerDelay;
    replies_.emplace(daemon_.clock_.wallTime() + delay, reply.SerializeAsString());
  }

  ScriptedDaemon& daemon_;
  int life_;
  /// By request.
  std::map<uint64_t, uint32_t> functions_;
  /// By the time at which they arrive.
  std::multimap<Duration, std::string> replies_;
};

std::unique_ptr<sdk::Channel> ScriptedDaemon::dial() { return std::make_unique<Session>(*this); }

size_t ScriptedDaemon::count(wire::ClientMessage::KindCase kind) const {
  return std::ranges::count(heard, kind, &wire::ClientMessage::kind_case);
}

const wire::Request& ScriptedDaemon::lastRequest() const {
  const auto last = std::find_if(heard.rbegin(), heard.rend(),
                                 [](const auto& message) { return message.has_request(); });
  REQUIRE(last != heard.rend());
  return last->request();
}

const sdk::Site& Simulation::Function::site() const {
  return static_cast<sdk::Function*>(handle)->siteAt(0, 0);
}

Simulation::Simulation(sdk::Tier tier)
    : settings{.mode = sdk::Mode::On,
               .tier = tier,
               .thresholds = sdk::kNormalThresholds,
               .codeLimit = size_t{64} << 20U} {
  const tierup_callbacks callbacks{
      .translate =
          [](void* function) {
            Simulation& simulation = static_cast<Function*>(function)->simulation;
            simulation.clock.cpu += kTranslation;
            const tierup_shape shape{"function", 0, 0, tierup_symbol_new(simulation.vm.get(), 0)};
            tierup_end_function(simulation.vm.get(), &shape);
            return true;
          },
      .slots = [](void*, void*) -> void* { return nullptr; },
      .resume = [](void*, void*, const tierup_exit* exit) -> int64_t { return exit->record; },
      .wake = [](void* simulation) { ++static_cast<Simulation*>(simulation)->wakes; },
  };
  vm.reset(new tierup_vm{process, kDescription, callbacks, this});  // NOLINT(*-make-unique)
}

Simulation::Function& Simulation::addFunction() {
  Function& function = functions_.emplace_back(Function{*this});
  function.handle = tierup_function_new(vm.get(), &function, kInstructions, 0, nullptr);
  return function;
}

void Simulation::call(Function& function) {
  ++function.calls;
  const tierup_action action = --function.handle->sites[0].countdown < 0
                                   ? tierup_site_reached(function.handle, 0, 0, false)
                                   : TIERUP_INTERPRET;
  if (action == TIERUP_RUN) {
    return runNatively(function);
  }
  clock.cpu += kInterpreted;
  if (action == TIERUP_RECORD) {
    record(function);
  }
}

void Simulation::runNatively(Function& function) {
  sdk::InstalledRegion& region = *function.site().region;
  std::optional<Exit> exit;
  if (region.isFirstTier && --region.code->count() < 0) {
    region.code->count() = sdk::LoadedCode::kNeverHot;
    exit = kHot;
  } else if (function.missPeriod != 0 && function.calls % function.missPeriod == 0) {
    exit = kMiss;
  }
  clock.cpu += exit ? kExit + kInterpreted : kNative;
  if (exit && sdk::onExit(&region, *exit, {}, nullptr, nullptr) != 0) {
    record(function);
  }
}

void Simulation::record(Function& function) {
  ++function.recordedCalls;
  clock.cpu += kRecorded;
  for (uint32_t n = 0; n < kInstructions; ++n) {
    if (tierup_profile* profile = tierup_record(function.handle, n)) {
      tierup_observe_bits(function.handle, &profile->results, 1U << function.type);
    }
  }
}

void Simulation::callFor(Function& function, Duration time) {
  for (const Duration end = clock.cpu + time; clock.cpu < end;) {
    call(function);
  }
}

bool Simulation::callUntil(Function& function, sdk::Phase phase, Duration limit) {
  for (const Duration end = clock.cpu + limit; function.phase() != phase && clock.cpu < end;) {
    call(function);
  }
  return function.phase() == phase;
}

}  // namespace tierup::test
