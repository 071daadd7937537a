// The order in which one tenant's regions are compiled.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "server/stopwatch.h"

namespace tierup::server {

enum class ClientId : uint64_t {};

struct Outcome {
  /// Null on failure.
  std::shared_ptr<const std::string> blob;
  std::string failure;
  /// No compile was run for this request.
  bool fromCache = false;
  /// The failure says nothing about the request.
  bool isTransient = false;
  bool isFirstTier = false;
  /// Milliseconds by stage, for the log.
  std::string timings;
};

using Waiter = std::function<void(const Outcome&)>;

/// A tenant and a VM description, hashed once for all their requests.
struct Target {
  std::shared_ptr<const std::string> description;
  std::string key;
  std::string tenantTag;
};

/// A region, ready for a worker of either tier.
struct Order {
  /// The cache's, for its optimized code.
  std::string key;
  std::shared_ptr<const std::string> description;
  std::string region;
  /// The work that the profile showed in it.
  double heat = 0;
};

/// One compile, for all the requests with one cache key.
struct Job {
  std::string key;
  std::shared_ptr<const Order> order;
  /// The most work that a request's profile showed in the region.
  double heat = 0;
  Stopwatch sinceArrival;
  /// In order of arrival.
  std::vector<Waiter> waiters;
  /// How many places it has in the queue: one for each request.
  size_t places = 0;
  bool isTaken = false;
};

/// Clients take turns, and each one's hottest job is its next. The jobs of clients that have left
/// come after all others. Not thread-safe.
class JobQueue {
 public:
  explicit JobQueue(size_t maxDeparted) : maxDeparted_(maxDeparted) {}

  /// Adds a request to the unfinished job with its key. If that job is new, it has one waiter and
  /// the caller fills in its order.
  Job& add(ClientId client, const std::string& key, Waiter waiter, double heat = 0);
  /// The next job to run, or null.
  std::shared_ptr<Job> take();
  /// Forgets a job, and returns who waited for it.
  std::vector<Waiter> finish(Job& job);
  /// Moves the client's jobs to the back. Past the bound, the oldest there are dropped unless
  /// someone else wants them; this returns their waiters.
  std::vector<Waiter> depart(ClientId client);

  [[nodiscard]] bool has(const std::string& key) const { return jobs_.contains(key); }
  [[nodiscard]] bool hasWaiting() const { return jobs_.size() > taken_; }
  /// Jobs that wait or run.
  [[nodiscard]] size_t unfinished() const { return jobs_.size(); }

 private:
  using Line = std::deque<std::shared_ptr<Job>>;

  std::shared_ptr<Job> takeFrom(Line& line);

  size_t maxDeparted_;
  size_t taken_ = 0;
  std::unordered_map<std::string, std::shared_ptr<Job>> jobs_;
  std::unordered_map<ClientId, Line> lines_;
  /// The keys of `lines_`, and clients that have departed since.
  std::deque<ClientId> turns_;
  Line departed_;
};

}  // namespace tierup::server
