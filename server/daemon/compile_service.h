#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "regions/region.h"
#include "server/admin.pb.h"
#include "server/cache/blob_cache.h"
#include "server/daemon/idle_work.h"
#include "server/daemon/latencies.h"
#include "server/daemon/notebook.h"
#include "server/daemon/options.h"
#include "server/daemon/profile_pool.h"
#include "server/daemon/roster.h"
#include "server/daemon/worker_pool.h"
#include "server/lru_cache.h"

namespace tierup::server {

/// From regions to blobs, for all sessions: the cache, and workers for each tier. Thread-safe.
/// Waiters are called with no lock held, either at once or on another thread.
class CompileService {
 public:
  /// Starts the first worker. The options must outlive this.
  explicit CompileService(const DaemonOptions& options);
  ~CompileService() { stop(); }
  CompileService(const CompileService&) = delete;
  CompileService& operator=(const CompileService&) = delete;

  [[nodiscard]] const RegionOptions& regionOptions() const { return options_.regions; }

  Notebook& notebook() { return notebook_; }
  /// Null if there is none.
  SharedCache* sharedCache() { return cache_.shared(); }
  Roster& roster() { return roster_; }
  Latencies& latencies() { return latencies_; }

  [[nodiscard]] Target targetFor(const Roster::Tenant& tenant,
                                 std::shared_ptr<const std::string> description) const;
  /// Throws InvalidInput.
  std::shared_ptr<ProfilePool> poolFor(const Roster::Tenant& tenant,
                                       const wire::VmDescription& description);

  /// Throws InvalidInput if there are too many clients.
  std::shared_ptr<Roster::Client> arrive(const Caller& caller);
  /// Gives what `promote` needs, unless this machine's cache had the optimized code.
  std::shared_ptr<const Order> compile(ClientId client, const Target& target, const Region& region,
                                       bool acceptsFirstTier, Waiter waiter);
  void promote(ClientId client, std::shared_ptr<const Order> order, Waiter waiter);
  /// Counts a request that failed before it had a region.
  void countFailure();
  /// Counts a session that a bad message ends.
  /// Gives how many there have been.
  uint64_t countRefusal();
  void depart(const Roster::Client& client, Leftovers leftovers);

  /// With a viewer, it lists only that tenant.
  [[nodiscard]] admin::Status status(const std::optional<std::string>& viewer);
  void clearCache();
  /// Since when there has been neither a client nor a job, if that is so.
  [[nodiscard]] std::optional<ipc::Clock::time_point> idleSince() const;
  /// From now on, only what has been asked for is compiled.
  void drain();
  [[nodiscard]] bool isDraining() const { return isDraining_; }
  /// Ends the workers. Requests that are waiting, or come later, are never answered.
  void stop();

 private:
  struct Miss {
    ClientId client;
    std::shared_ptr<const Order> order;
    bool isForFirstTier;
    Waiter waiter;
  };

  WorkerPool::Setup setUpPool(WorkerKind kind, size_t maxWorkers);
  void countRequest();
  void answer(const Waiter& waiter, const Outcome& outcome);
  /// For optimized code that this machine's cache does not have.
  void lookFurther(Miss request);
  void enqueue(Miss miss);
  void dropDeparted(const std::string& tenantTag, ClientId client);
  /// What an earlier compile of a key gave, if that is still known.
  std::optional<Outcome> recall(const std::string& key);
  Outcome runJob(const Job& job, WorkerKind kind, WorkerProcess& process,
                 const std::stop_token& stop);
  void finishJob(const std::vector<Waiter>& waiters, Outcome outcome);
  void compileInIdleTime(const Leftovers& leftovers, const Request& request,
                         const std::stop_token& stop);

  const DaemonOptions& options_;
  const WorkerProgram program_;
  /// Of the build and the options.
  const std::string compilerKey_;
  const ipc::Clock::time_point started_ = ipc::Clock::now();
  Latencies latencies_;
  Roster roster_;
  Interned<ProfilePool> pools_;
  /// By key. Sessions keep them for promotions.
  Interned<const Order> orders_;
  std::atomic<bool> isDraining_ = false;

  mutable std::mutex mutex_;
  /// Why the compiles of these keys failed. They are not run again.
  LruCache<std::string> failures_;
  admin::Activity activity_;
  ipc::Clock::time_point lastUse_ = started_;
  WorkerPool firstTier_;
  WorkerPool optimizer_;
  /// Only the thread of `idleWork_` uses it.
  WorkerProcess idleWorker_{program_, WorkerKind::Idle};
  IdleWork idleWork_;
  /// Last, since its thread calls `enqueue`.
  BlobCache cache_;
  Notebook notebook_{cache_};
};

}  // namespace tierup::server
