#include "server/daemon/compile_service.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include "clients/sdk/transport/ipc/process.h"
#include "regions/codec.h"
#include "server/daemon/digest.h"
#include "server/stopwatch.h"
#include "server/timings.h"
#include "server/worker.pb.h"

namespace tierup::server {
namespace {

/// About what an entry takes besides its blob.
constexpr size_t kEntryOverhead = 256;

void prepareOrWarn(WorkerProcess& process) {
  try {
    process.prepare();
  } catch (const std::runtime_error& fault) {
    spdlog::warn("{}", fault.what());
  }
}

}  // namespace

CompileService::CompileService(const DaemonOptions& options)
    : options_(options),
      program_(options.worker),
      cache_(size_t{options.cacheMiB} << 20),
      queue_(options.departedRequests) {
  const std::scoped_lock lock(mutex_);
  addWorker();
}

CompileService::Target CompileService::targetFor(
    std::shared_ptr<const std::string> description) const {
  // The region options need no part: all that they decide is in the region.
  std::string key = digestOf({*description, encodeOptions(options_.compile).SerializeAsString(),
                              program_.stamp(), ipc::fileStamp("/proc/self/exe")});
  return {std::move(description), std::move(key)};
}

ClientId CompileService::arrive() {
  const std::scoped_lock lock(mutex_);
  activity_.set_clients(activity_.clients() + 1);
  activity_.set_sessions(activity_.sessions() + 1);
  return ClientId{activity_.sessions()};
}

void CompileService::compile(ClientId client, const Target& target, const Region& region,
                             Waiter waiter) {
  const std::string key = digestOf({target.key, regionIdentity(region)});
  std::unique_lock lock(mutex_);
  activity_.set_requests(activity_.requests() + 1);
  if (const auto* blob = cache_.find(key)) {
    activity_.set_cache_hits(activity_.cache_hits() + 1);
    const Outcome hit{.blob = *blob, .fromCache = true};
    lock.unlock();
    waiter(hit);
  } else if (!isStopped_) {
    if (Job& job = queue_.add(client, key, std::move(waiter)); job.waiters.size() == 1) {
      job.description = target.description;
      job.region = encodeRegion(region);
      jobAdded_.notify_one();
    }
  }
}

void CompileService::countFailure() {
  const std::scoped_lock lock(mutex_);
  activity_.set_requests(activity_.requests() + 1);
  activity_.set_failures(activity_.failures() + 1);
}

void CompileService::countRefusal() {
  const std::scoped_lock lock(mutex_);
  activity_.set_refused_sessions(activity_.refused_sessions() + 1);
}

void CompileService::depart(ClientId client) {
  std::unique_lock lock(mutex_);
  const std::vector<Waiter> dropped = queue_.depart(client);
  activity_.set_clients(activity_.clients() - 1);
  activity_.set_failures(activity_.failures() + dropped.size());
  lastUse_ = ipc::Clock::now();
  lock.unlock();
  for (const Waiter& waiter : dropped) {
    waiter({.failure = "dropped: too many requests of departed clients are waiting"});
  }
}

admin::Status CompileService::status() const {
  admin::Status status;
  status.set_version(TIERUP_VERSION);
  status.set_pid(static_cast<uint32_t>(getpid()));
  status.set_uptime_seconds(std::chrono::duration<double>(ipc::Clock::now() - started_).count());
  status.set_region_mode(
      std::string(kRegionModes.at(static_cast<size_t>(options_.regions.mode)).first));

  const std::scoped_lock lock(mutex_);
  admin::Activity& activity = *status.mutable_activity() = activity_;
  activity.set_unfinished_compiles(queue_.unfinished());
  activity.set_workers(static_cast<uint32_t>(workers_.size()));
  activity.set_max_workers(options_.workers);
  admin::Cache& cache = *status.mutable_cache();
  cache.set_entries(cache_.size());
  cache.set_bytes(cache_.cost());
  cache.set_max_bytes(cache_.capacity());
  cache.set_folder(options_.cacheDir);
  return status;
}

void CompileService::clearCache() {
  const std::scoped_lock lock(mutex_);
  cache_.clear();
}

std::optional<ipc::Clock::time_point> CompileService::idleSince() const {
  const std::scoped_lock lock(mutex_);
  const bool isIdle = activity_.clients() == 0 && queue_.unfinished() == 0;
  return isIdle ? std::optional(lastUse_) : std::nullopt;
}

void CompileService::stop() {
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
  const JobQueue abandoned = std::exchange(queue_, JobQueue(0));
  lock.unlock();
}

void CompileService::addWorker() {
  workers_.emplace_back([this](const std::stop_token& stop) { runWorker(stop); });
}

void CompileService::runWorker(const std::stop_token& stop) {
  WorkerProcess process(program_);
  while (!stop.stop_requested()) {
    prepareOrWarn(process);
    if (const std::shared_ptr<Job> job = takeJob(stop)) {
      Stopwatch watch;
      Outcome outcome = runJob(*job, process, stop);
      if (!stop.stop_requested()) {
        finishJob(*job, std::move(outcome), watch.lap());
      }
    }
  }
}

std::shared_ptr<Job> CompileService::takeJob(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<Job> job;
  if (!jobAdded_.wait(lock, stop, [&] { return !isStopped_ && (job = queue_.take()); })) {
    return nullptr;
  }
  // One spare is always loading or ready, and a large machine starts no more than it uses.
  if (++busyWorkers_ == workers_.size() && workers_.size() < options_.workers) {
    addWorker();
  }
  return job;
}

Outcome CompileService::runJob(const Job& job, WorkerProcess& process,
                               const std::stop_token& stop) const {
  worker::Task task;
  task.set_description(*job.description);
  task.set_region(job.region);
  *task.mutable_settings() = encodeOptions(options_.compile);
  worker::Result result = process.run(task, stop);
  Outcome outcome{.failure = result.failure(), .timings = formatTimings(result.stages())};
  if (result.has_output()) {
    outcome.blob = std::make_shared<std::string>(std::move(*result.mutable_output()));
  }
  return outcome;
}

void CompileService::finishJob(Job& job, Outcome outcome, double milliseconds) {
  std::unique_lock lock(mutex_);
  const std::vector<Waiter> waiters = queue_.finish(job);
  if (outcome.blob) {
    cache_.insert(job.key, outcome.blob, outcome.blob->size() + kEntryOverhead);
    activity_.set_cache_hits(activity_.cache_hits() + waiters.size() - 1);
  } else {
    activity_.set_failures(activity_.failures() + waiters.size());
  }
  activity_.set_compiles(activity_.compiles() + 1);
  activity_.set_compile_seconds(activity_.compile_seconds() + milliseconds / std::milli::den);
  lastUse_ = ipc::Clock::now();
  --busyWorkers_;
  lock.unlock();
  for (const Waiter& waiter : waiters) {
    waiter(outcome);
    outcome.fromCache = outcome.blob != nullptr;
    outcome.timings.clear();
  }
}

}  // namespace tierup::server
