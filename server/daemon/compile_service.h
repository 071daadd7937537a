#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_set>
#include <vector>

#include "regions/region.h"
#include "server/admin.pb.h"
#include "server/cache/blob_cache.h"
#include "server/daemon/job_queue.h"
#include "server/daemon/latencies.h"
#include "server/daemon/options.h"
#include "server/lru_cache.h"

namespace tierup::server {

/// From regions to blobs, for all sessions: the cache, the queue and the workers. Thread-safe.
/// Waiters are called with no lock held, either at once or on another thread.
class CompileService {
 public:
  /// Starts the first worker. The options must outlive this.
  explicit CompileService(const DaemonOptions& options);
  ~CompileService() { stop(); }
  CompileService(const CompileService&) = delete;
  CompileService& operator=(const CompileService&) = delete;

  [[nodiscard]] const RegionOptions& regionOptions() const { return options_.regions; }

  BlobCache& cache() { return cache_; }
  Latencies& latencies() { return latencies_; }

  /// A tenant and a VM description, hashed once for all their requests.
  struct Target {
    std::shared_ptr<const std::string> description;
    std::string key;
  };
  [[nodiscard]] Target targetFor(const std::string& tenant,
                                 std::shared_ptr<const std::string> description) const;

  /// Throws InvalidInput if there are too many clients.
  ClientId arrive();
  void compile(ClientId client, const Target& target, const Region& region, Waiter waiter);
  /// Counts a request that failed before it had a region.
  void countFailure();
  /// Counts a session that a bad message ends.
  void countRefusal();
  void depart(ClientId client);

  [[nodiscard]] admin::Status status();
  void clearCache();
  /// Since when there has been neither a client nor a job, if that is so.
  [[nodiscard]] std::optional<ipc::Clock::time_point> idleSince() const;
  /// From now on, only what has been asked for is compiled.
  void drain() { isDraining_ = true; }
  [[nodiscard]] bool isDraining() const { return isDraining_; }
  /// Ends the workers. Requests that are waiting, or come later, are never answered.
  void stop();

 private:
  /// A request that this machine's cache does not have.
  struct Miss {
    ClientId client;
    Job job;
    Waiter waiter;
  };

  void countRequest();
  void answer(const Waiter& waiter, const Outcome& outcome);
  void enqueue(Miss miss);
  void dropDeparted(ClientId client, std::unique_lock<std::mutex>& lock);
  void addWorker();
  void runWorker(const std::stop_token& stop);
  std::shared_ptr<Job> takeJob(const std::stop_token& stop);
  Outcome runJob(const Job& job, WorkerProcess& process, const std::stop_token& stop);
  void finishJob(Job& job, Outcome outcome, double milliseconds);

  const DaemonOptions& options_;
  const WorkerProgram program_;
  /// Of the build and the options.
  const std::string compilerKey_;
  const ipc::Clock::time_point started_ = ipc::Clock::now();
  Latencies latencies_;
  std::atomic<bool> isDraining_ = false;

  mutable std::mutex mutex_;
  std::condition_variable_any jobAdded_;
  /// Why the compiles of these keys failed. They are not run again.
  LruCache<std::string> failures_;
  std::unordered_set<ClientId> clients_;
  JobQueue queue_;
  admin::Activity activity_;
  ipc::Clock::time_point lastUse_ = started_;
  std::vector<std::jthread> workers_;
  size_t busyWorkers_ = 0;
  bool isStopped_ = false;
  /// Last, since its thread calls `enqueue`.
  BlobCache cache_;
};

}  // namespace tierup::server
