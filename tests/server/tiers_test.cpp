// First-tier requests, promotion, and what the daemon does in idle time.
#include <sched.h>

#include <catch2/catch.hpp>
#include <csignal>

#include "tests/server/client.h"
#include "tests/server/sandbox.h"

namespace tierup::test {
namespace {

constexpr uint64_t kPromotion = 99;

wire::Reply askFirstTier(Client& client, const Sample& sample = {}, uint64_t id = 1) {
  wire::ClientMessage request = requestMessage(sample.id);
  request.mutable_request()->set_id(id);
  request.mutable_request()->set_accepts_first_tier(true);
  client.send(functionMessage(sample));
  client.send(request);
  return client.reply();
}

wire::Reply promote(Client& client, uint64_t request = 1) {
  wire::ClientMessage message;
  message.mutable_promote()->set_id(kPromotion);
  message.mutable_promote()->set_request(request);
  client.send(message);
  return client.reply();
}

wire::ClientMessage forgetMessage(uint32_t function) {
  wire::ClientMessage message;
  message.set_forget(function);
  return message;
}

struct Daemon : Sandbox {
  void awaitIdle() const {
    REQUIRE(eventually([&] { return status("idle") == "yes"; }));
  }
};

TEST_CASE_METHOD(Daemon, "first-tier code comes first, and a promotion brings the optimized code") {
  startDaemon();
  Client client;
  const wire::Reply first = askFirstTier(client);
  REQUIRE(first.has_blob());
  CHECK(first.is_first_tier());

  // It is the same region, whatever has been sent since.
  client.send(functionMessage({.factor = 5, .symbol = 70}));
  const wire::Reply promoted = promote(client);
  CHECK(promoted.request() == kPromotion);
  CHECK_FALSE(promoted.is_first_tier());
  CHECK_FALSE(promoted.from_cache());
  CHECK(std::ranges::equal(promoted.symbols(), first.symbols()));
  CHECK(std::ranges::equal(promoted.functions(), first.functions()));

  Client later;
  const wire::Reply cached = askFirstTier(later);
  CHECK(cached.from_cache());
  CHECK_FALSE(cached.is_first_tier());
  CHECK(cached.blob() == promoted.blob());
  CHECK(cached.blob() != first.blob());
}

TEST_CASE_METHOD(Daemon, "first-tier code goes only to those who accept it") {
  startDaemon();
  Client first;
  Client second;
  REQUIRE(askFirstTier(first).is_first_tier());
  const wire::Reply shared = askFirstTier(second);
  CHECK((shared.is_first_tier() && shared.from_cache()));
  const wire::Reply optimized = Client().compile();
  CHECK((optimized.has_blob() && !optimized.is_first_tier() && !optimized.from_cache()));
}

TEST_CASE_METHOD(Daemon, "a promotion of an unknown, replaced or forgotten request is transient") {
  startDaemon();
  Client client;
  CHECK(promote(client).is_transient());
  askFirstTier(client, {}, 1);
  askFirstTier(client, {.factor = 2}, 2);
  CHECK(promote(client, 1).is_transient());
  CHECK(promote(client, 2).has_blob());
  client.send(forgetMessage(1));
  CHECK(promote(client, 2).is_transient());
}

TEST_CASE_METHOD(Daemon, "a first-tier request does not wait for LLVM") {
  startDaemon({"--workers", "1"});
  kill(theProcess("tierup-worker"), SIGSTOP);
  Client client;
  client.ask({.id = 2});
  CHECK(askFirstTier(client).is_first_tier());
}

TEST_CASE_METHOD(Daemon, "idle time optimizes the last profile of a client that has left") {
  startDaemon();
  {
    Client client;
    askFirstTier(client, {.factor = 1});
    askFirstTier(client, {.factor = 2, .id = 2}, 2);
    client.send(functionMessage({.factor = 3}));
    client.send(forgetMessage(2));
    promote(client, 0);
    CHECK(status("idle") == "no");
  }
  awaitIdle();
  CHECK(status("compiles") == "3 done, 0 waiting or running");
  CHECK(std::stod(status("cpu time")) > 0);
  CHECK(sched_getscheduler(theProcess("tierup-idle")) == SCHED_IDLE);
  CHECK(Client().compile({.factor = 3}).from_cache());
}

TEST_CASE_METHOD(Daemon, "idle time waits for requests, and no request waits for it") {
  startDaemon();
  const auto leaveBehind = [&](int64_t factor) {
    Client client;
    askFirstTier(client, {.factor = factor});
  };
  const auto awaitCompiles = [&](const std::string& row) {
    REQUIRE(eventually([&] { return status("compiles") == row; }));
  };
  const pid_t worker = theProcess("tierup-worker");
  kill(worker, SIGSTOP);
  {
    Client client;
    client.ask();
    awaitCompiles("0 done, 1 waiting or running");
    leaveBehind(1);
    awaitCompiles("1 done, 2 waiting or running");
    CHECK(processes("tierup-idle").empty());
    kill(worker, SIGCONT);
    CHECK(client.reply().has_blob());
  }
  awaitIdle();

  kill(theProcess("tierup-idle"), SIGSTOP);
  leaveBehind(2);
  awaitCompiles("4 done, 1 waiting or running");
  CHECK(Client().compile({.factor = 2}).has_blob());
}

TEST_CASE_METHOD(Daemon, "idle time does nothing without memory for it, or without LLVM") {
  startDaemon({GENERATE("--idle-memory=0", "--first-tier-only")});
  {
    Client client;
    CHECK(askFirstTier(client).has_blob());
  }
  awaitIdle();
  CHECK(status("compiles") == "1 done, 0 waiting or running");
}

}  // namespace
}  // namespace tierup::test
