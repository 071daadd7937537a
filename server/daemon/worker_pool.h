// A queue of jobs, and the worker processes that run them.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "server/daemon/fair_queue.h"
#include "server/worker_process.h"

namespace tierup::server {

/// Thread-safe. It starts no more processes than it uses, and one ahead.
class WorkerPool {
 public:
  struct Setup {
    const WorkerProgram& program;
    WorkerKind kind;
    FairQueue::Limits limits;
    /// Gives a job's outcome.
    std::function<Outcome(Job&, WorkerProcess&, const std::stop_token&)> run;
    /// Gets those who waited for it, once the job has left the queue.
    std::function<void(std::vector<Waiter>, Outcome)> finish;
  };

  explicit WorkerPool(Setup setup) : setup_(std::move(setup)), queue_(setup_.limits) {}
  ~WorkerPool() { stop(); }
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  /// Starts the first worker before there is a job.
  void warmUp();
  /// False, with the waiter left as it is, if the job is new and its tenant has no room.
  bool add(ClientId client, const std::string& key, const std::shared_ptr<const Order>& order,
           Waiter& waiter);
  /// As JobQueue::depart.
  std::vector<Waiter> depart(const std::string& tenantTag, ClientId client);
  /// Until no job waits or runs. False if it is stopped first.
  bool awaitQuiet(const std::stop_token& stop);
  /// Ends the workers. Jobs that are unfinished are never answered.
  void stop();

  [[nodiscard]] size_t unfinished() const;
  [[nodiscard]] size_t workers() const;

 private:
  void addWorker();
  /// If a job may start, sees to it that a worker is free.
  void rouseWorker();
  void runWorker(const std::stop_token& stop);
  std::shared_ptr<Job> takeJob(const std::stop_token& stop);

  const Setup setup_;
  mutable std::mutex mutex_;
  std::condition_variable_any jobAdded_;
  std::condition_variable_any jobEnded_;
  FairQueue queue_;
  std::vector<std::jthread> workers_;
  size_t busyWorkers_ = 0;
  bool isStopped_ = false;
};

}  // namespace tierup::server
