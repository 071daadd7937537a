#include <catch2/catch.hpp>

#include "server/daemon/job_queue.h"
#include "server/lru_cache.h"

namespace tierup::server {
namespace {

constexpr ClientId kFirst{1};
constexpr ClientId kSecond{2};

/// Adds a job for each letter.
void add(JobQueue& queue, ClientId client, std::string_view keys) {
  for (const char key : keys) {
    queue.add(client, {key}, [](const Outcome&) {});
  }
}

std::string drain(JobQueue& queue) {
  std::string order;
  while (const std::shared_ptr<Job> job = queue.take()) {
    order += job->key;
    queue.finish(*job);
  }
  CHECK(queue.unfinished() == 0);
  return order;
}

TEST_CASE("a client's hottest job is its next, but does not pass other clients") {
  JobQueue queue(10);
  add(queue, kSecond, "xy");
  for (const auto& [key, heat] : {std::pair{"a", 1}, {"b", 9}, {"c", 5}}) {
    queue.add(kFirst, key, [](const Outcome&) {}, heat);
  }
  CHECK(drain(queue) == "xbyca");
}

TEST_CASE("clients take turns") {
  JobQueue queue(10);
  add(queue, kFirst, "abcd");
  add(queue, kSecond, "xy");
  CHECK(drain(queue) == "axbycd");
}

TEST_CASE("equal requests share a job, waiting or running") {
  JobQueue queue(10);
  add(queue, kFirst, "a");
  add(queue, kSecond, "a");
  const std::shared_ptr<Job> job = queue.take();
  add(queue, kSecond, "a");
  CHECK_FALSE(queue.take());
  CHECK(queue.finish(*job).size() == 3);

  add(queue, kFirst, "a");
  CHECK(drain(queue) == "a");
}

TEST_CASE("a shared job runs at its earliest place") {
  JobQueue queue(10);
  add(queue, kFirst, "abcs");
  add(queue, kSecond, "sx");
  CHECK(drain(queue) == "asbxc");
}

TEST_CASE("a departed client's jobs come last, unless someone else wants them") {
  JobQueue queue(10);
  add(queue, kFirst, "abc");
  CHECK(queue.depart(kFirst).empty());
  add(queue, kSecond, "xcy");
  CHECK(drain(queue) == "xcyab");
}

TEST_CASE("past the bound, the oldest departed jobs that nobody wants are dropped") {
  JobQueue queue(2);
  add(queue, kFirst, "abcde");
  add(queue, kSecond, "b");
  CHECK(queue.depart(kFirst).size() == 2);
  CHECK(drain(queue) == "bde");
}

TEST_CASE("a running job survives its client") {
  JobQueue queue(0);
  add(queue, kFirst, "aa");
  const std::shared_ptr<Job> job = queue.take();
  CHECK(queue.depart(kFirst).empty());
  CHECK(queue.finish(*job).size() == 2);
}

TEST_CASE("the cache drops what was used least recently") {
  LruCache<int> cache(10);
  cache.insert("a", 1, 4);
  cache.insert("b", 2, 4);
  CHECK(*cache.find("a") == 1);
  cache.insert("c", 3, 4);
  CHECK(cache.find("b") == nullptr);
  CHECK(cache.find("a") != nullptr);
  CHECK(cache.cost() == 8);

  cache.insert("too large", 4, 11);
  CHECK(cache.size() == 2);
}

}  // namespace
}  // namespace tierup::server
