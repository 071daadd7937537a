// A JobQueue for each tenant, and their turns at the workers.
#pragma once

#include <map>

#include "server/daemon/fair_share.h"
#include "server/daemon/job_queue.h"

namespace tierup::server {

/// A job's key has its tenant's tag, so no two tenants share a job. Not thread-safe.
class FairQueue {
 public:
  struct Limits {
    /// A spare one comes on top: see FairShare.
    size_t workers;
    size_t workerQuota;
    SharedLimit jobs;
    /// For each tenant.
    size_t departed;
  };

  explicit FairQueue(const Limits& limits)
      : limits_(limits), share_(limits.workers, limits.workerQuota) {}

  /// Null, with the waiter left as it is, if the job is new and its tenant has no room.
  Job* add(ClientId client, const std::string& key, Waiter& waiter, double heat = 0);
  [[nodiscard]] bool canTake() const;
  /// The next job to run, or null.
  std::shared_ptr<Job> take();
  /// `time` is what its worker spent on it.
  std::vector<Waiter> finish(Job& job, double time);
  std::vector<Waiter> depart(const std::string& tenantTag, ClientId client);

  /// Jobs that wait or run.
  [[nodiscard]] size_t unfinished() const { return unfinished_; }

 private:
  using Queues = std::map<std::string, JobQueue>;

  /// Runs something that may end some of a queue's jobs.
  std::vector<Waiter> shrink(Queues::iterator queue,
                             const std::function<std::vector<Waiter>(JobQueue&)>& step);

  Limits limits_;
  FairShare share_;
  /// None is empty.
  Queues queues_;
  size_t unfinished_ = 0;
};

}  // namespace tierup::server
