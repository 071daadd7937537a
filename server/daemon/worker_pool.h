// A queue of jobs, and the worker processes that run them.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "server/daemon/job_queue.h"
#include "server/worker_process.h"

namespace tierup::server {

/// Thread-safe. It starts no more processes than it uses, and one spare.
class WorkerPool {
 public:
  struct Setup {
    const WorkerProgram& program;
    WorkerKind kind;
    size_t maxWorkers;
    size_t maxDeparted;
    /// Gives a job's outcome.
    std::function<Outcome(Job&, WorkerProcess&, const std::stop_token&)> run;
    /// Gets those who waited for it, once the job has left the queue.
    std::function<void(std::vector<Waiter>, Outcome)> finish;
  };

  explicit WorkerPool(Setup setup) : setup_(std::move(setup)), queue_(setup_.maxDeparted) {}
  ~WorkerPool() { stop(); }
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  /// Starts the first worker before there is a job.
  void warmUp();
  /// False, with the waiter left as it is, if the job is new and `maxJobs` are unfinished.
  bool add(ClientId client, const std::string& key, const std::shared_ptr<const Order>& order,
           Waiter& waiter, size_t maxJobs);
  /// As JobQueue::depart.
  std::vector<Waiter> depart(ClientId client);
  /// Until no job waits or runs. False if it is stopped first.
  bool awaitQuiet(const std::stop_token& stop);
  /// Ends the workers. Jobs that are unfinished are never answered.
  void stop();

  [[nodiscard]] size_t unfinished() const;
  [[nodiscard]] size_t workers() const;

 private:
  void addWorker();
  void runWorker(const std::stop_token& stop);
  std::shared_ptr<Job> takeJob(const std::stop_token& stop);

  const Setup setup_;
  mutable std::mutex mutex_;
  std::condition_variable_any jobAdded_;
  std::condition_variable_any jobEnded_;
  JobQueue queue_;
  std::vector<std::jthread> workers_;
  size_t busyWorkers_ = 0;
  bool isStopped_ = false;
};

}  // namespace tierup::server
