#include "server/daemon/worker_pool.h"

#include <spdlog/spdlog.h>

#include <utility>

namespace tierup::server {
namespace {

void prepareOrWarn(WorkerProcess& process) {
  try {
    process.prepare();
  } catch (const std::runtime_error& fault) {
    spdlog::warn("{}", fault.what());
  }
}

}  // namespace

void WorkerPool::warmUp() {
  const std::scoped_lock lock(mutex_);
  addWorker();
}

bool WorkerPool::add(ClientId client, const std::string& key,
                     const std::shared_ptr<const Order>& order, Waiter& waiter) {
  const std::scoped_lock lock(mutex_);
  Job* job = isStopped_ ? nullptr : queue_.add(client, key, waiter, order->heat);
  if (job != nullptr && !job->order) {
    job->order = order;
    rouseWorker();
  }
  return job != nullptr;
}

std::vector<Waiter> WorkerPool::depart(const std::string& tenantTag, ClientId client) {
  const std::scoped_lock lock(mutex_);
  jobEnded_.notify_all();
  return queue_.depart(tenantTag, client);
}

bool WorkerPool::awaitQuiet(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  return jobEnded_.wait(lock, stop, [&] { return queue_.unfinished() == 0; });
}

void WorkerPool::stop() {
  std::unique_lock lock(mutex_);
  isStopped_ = true;
  std::vector<std::jthread> workers = std::move(workers_);
  lock.unlock();
  for (std::jthread& worker : workers) {
    worker.request_stop();
  }
  workers.clear();
  lock.lock();
  // Destroyed after the lock is released, since a waiter may hold a session's last reference.
  const FairQueue abandoned = std::exchange(queue_, FairQueue(setup_.limits));
  lock.unlock();
}

size_t WorkerPool::unfinished() const {
  const std::scoped_lock lock(mutex_);
  return queue_.unfinished();
}

size_t WorkerPool::workers() const {
  const std::scoped_lock lock(mutex_);
  return workers_.size();
}

void WorkerPool::addWorker() {
  workers_.emplace_back([this](const std::stop_token& stop) { runWorker(stop); });
}

void WorkerPool::rouseWorker() {
  if (queue_.canTake()) {
    busyWorkers_ == workers_.size() ? addWorker() : jobAdded_.notify_one();
  }
}

void WorkerPool::runWorker(const std::stop_token& stop) {
  WorkerProcess process(setup_.program, setup_.kind);
  while (!stop.stop_requested()) {
    prepareOrWarn(process);
    const std::shared_ptr<Job> job = takeJob(stop);
    Stopwatch watch;
    Outcome outcome = job ? setup_.run(*job, process, stop) : Outcome{};
    if (!job || stop.stop_requested()) {
      return;
    }
    std::unique_lock lock(mutex_);
    std::vector<Waiter> waiters = queue_.finish(*job, watch.lap());
    --busyWorkers_;
    lock.unlock();
    jobEnded_.notify_all();
    setup_.finish(std::move(waiters), std::move(outcome));
  }
}

std::shared_ptr<Job> WorkerPool::takeJob(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<Job> job;
  if (!jobAdded_.wait(lock, stop, [&] { return !isStopped_ && (job = queue_.take()); })) {
    return nullptr;
  }
  if (++busyWorkers_ == workers_.size() && workers_.size() < setup_.limits.workers) {
    addWorker();
  }
  rouseWorker();
  return job;
}

}  // namespace tierup::server
