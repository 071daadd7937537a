// How tenants share workers, threads and memory, with time that only the test advances.
#include <algorithm>
#include <catch2/catch.hpp>
#include <latch>
#include <thread>

#include "server/cache/key.h"
#include "server/cache/memory_cache.h"
#include "server/daemon/fair_queue.h"
#include "server/daemon/interned.h"
#include "server/daemon/message_turns.h"

namespace tierup::server {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMany = 1'000'000;

/// A tenant's tag is one letter.
std::string keyOf(char tenant, int number) {
  std::string key = std::to_string(number);
  key.resize(kDigestSize);
  return key + tenant;
}

struct Queue : FairQueue {
  explicit Queue(size_t workers, size_t quota = kMany, SharedLimit jobs = {kMany, kMany})
      : FairQueue({workers, quota, jobs, kMany}) {}

  /// Each from a client of its own. Gives how many were admitted.
  int ask(char tenant, int count) {
    int admitted = 0;
    for (; count > 0; --count, ++serial) {
      Waiter waiter = [](const Outcome&) {};
      admitted += add(ClientId(serial), keyOf(tenant, serial), waiter) != nullptr ? 1 : 0;
    }
    return admitted;
  }

  /// The tenants of the jobs that start now.
  std::string fill() {
    std::string tenants;
    while (const std::shared_ptr<Job> job = take()) {
      tenants += job->key.back();
      running.push_back(job);
    }
    return tenants;
  }

  void finishOldest(double time = 1) {
    finish(*running.front(), time);
    running.pop_front();
  }

  int serial = 0;
  std::deque<std::shared_ptr<Job>> running;
};

TEST_CASE("a tenant with no worker starts at once beside a flood, and then gets half") {
  Queue queue(4);
  queue.ask('f', 100);
  CHECK(queue.fill() == "ffff");
  queue.ask('v', 10);
  CHECK(queue.fill() == "v");
  queue.finishOldest();
  CHECK(queue.fill().empty());
  queue.finishOldest();
  CHECK(queue.fill() == "v");
  queue.finishOldest();
  CHECK(queue.fill() == "f");
}

TEST_CASE("a flood leaves a slot unused while another tenant is about") {
  static FairShare::Clock::time_point now;
  FairShare share(3, kMany, [] { return now; });
  const std::map<std::string, int> flood{{"f", 0}};
  const auto fill = [&] {
    int count = 0;
    for (; share.choose(flood, [](int) { return true; }) != flood.end(); ++count) {
      share.start("f");
    }
    return count;
  };
  share.start("v");
  share.finish("v", 1);
  CHECK(fill() == 2);
  now += 2s;
  CHECK(fill() == 1);
}

TEST_CASE("there is one spare worker, however many tenants") {
  Queue queue(1);
  for (const char tenant : {'a', 'b', 'c'}) {
    queue.ask(tenant, 2);
  }
  CHECK(queue.fill() == "ab");
  queue.finishOldest();
  CHECK(queue.fill() == "c");
}

TEST_CASE("turns go by time, so long jobs win a tenant nothing") {
  Queue queue(0);
  queue.ask('l', 100);
  queue.ask('s', 100);
  std::string order;
  for (int turn = 0; turn < 10; ++turn) {
    order += queue.fill();
    queue.finishOldest(order.back() == 'l' ? 4 : 1);
  }
  CHECK(order == "lsssslssss");
}

TEST_CASE("time away earns no credit") {
  Queue queue(0);
  queue.ask('a', 100);
  std::string order;
  for (int turn = 0; turn < 56; ++turn) {
    queue.ask('b', turn == 50 ? 100 : 0);
    order += queue.fill();
    queue.finishOldest();
  }
  CHECK(order.substr(50) == "bababa");
}

TEST_CASE("a full queue admits only tenants below an equal share") {
  Queue queue(1, kMany, {10, kMany});
  CHECK(queue.ask('f', 100) == 10);
  CHECK(queue.ask('v', 100) == 5);
  CHECK(queue.ask('f', 1) == 0);
}

TEST_CASE("quotas hold though there is room") {
  Queue queue(4, 2, {10, 3});
  CHECK(queue.ask('a', 100) == 3);
  CHECK(queue.fill() == "aa");
}

TEST_CASE("a message does not wait for another tenant's") {
  MessageTurns turns(1);
  std::latch started(1);
  std::latch released(1);
  std::string order;
  std::jthread flood([&] {
    turns.run("f", [&] {
      started.count_down();
      released.wait();
    });
  });
  started.wait();
  turns.run("f", [&] { order += 'f'; });
  turns.run("v", [&] { order += 'v'; });
  released.count_down();
  flood.join();
  CHECK(order == "vf");
}

TEST_CASE("memory is taken from the tenant with the most, or from one that has left") {
  const Blob blob = std::make_shared<std::string>(10'000, 'x');
  MemoryCache cache(105'000, kMany);
  MemoryCache::Clock::time_point now;
  const auto fill = [&](char tenant, int count) {
    for (int each = 0; each < count; ++each) {
      cache.insert(keyOf(tenant, each), blob, now);
    }
  };
  fill('v', 3);
  fill('f', 100);
  CHECK(cache.bytes() <= 105'000);
  CHECK(cache.find(keyOf('v', 0), now));
  CHECK(cache.find(keyOf('f', 93), now));
  CHECK_FALSE(cache.find(keyOf('f', 92), now));
  now += 2h;
  fill('f', 10);
  CHECK_FALSE(cache.find(keyOf('v', 0), now));
  CHECK(cache.find(keyOf('f', 0), now));
}

TEST_CASE("an interned value lasts as long as its holders") {
  Interned<const int> values;
  std::shared_ptr<const int> first = values.get("a", [] { return 1; });
  CHECK(values.get("a", [] { return 2; }) == first);
  first.reset();
  CHECK(values.size() == 0);
  CHECK(*values.get("a", [] { return 3; }) == 3);
}

}  // namespace
}  // namespace tierup::server
