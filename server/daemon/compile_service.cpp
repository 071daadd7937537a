#include "server/daemon/compile_service.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <fstream>

#include "regions/codec.h"
#include "regions/invalid_input.h"
#include "server/cache/seal.h"
#include "server/failed_task.h"
#include "server/timings.h"

namespace tierup::server {
namespace {

constexpr size_t kRememberedFailures = 10'000;

double heatOf(const Region& region) {
  double heat = 0;
  for (const Instance& instance : region.instances) {
    for (const RegionBlock& block : instance.blocks) {
      heat += block.weight * static_cast<double>(block.body.size());
    }
  }
  return heat;
}

uint64_t residentBytes() {
  uint64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<uint64_t>(getpagesize());
}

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
      // The region options need no part: all that they decide is in the region.
      compilerKey_(digestOf({encodeOptions(options.compile).SerializeAsString(), program_.build(),
                             buildOf("/proc/self/exe")})),
      failures_(kRememberedFailures),
      queue_(options.departedRequests),
      cache_(options.cache) {
  const std::scoped_lock lock(mutex_);
  addWorker();
}

CompileService::Target CompileService::targetFor(
    const std::string& tenant, std::shared_ptr<const std::string> description) const {
  std::string key = digestOf({tenant, *description, compilerKey_});
  return {std::move(description), std::move(key)};
}

ClientId CompileService::arrive() {
  const std::scoped_lock lock(mutex_);
  if (clients_.size() >= options_.maxClients) {
    activity_.set_refused_sessions(activity_.refused_sessions() + 1);
    throw InvalidInput(fmt::format("the daemon has its limit of {} clients", clients_.size()),
                       true);
  }
  activity_.set_sessions(activity_.sessions() + 1);
  return *clients_.insert(ClientId{activity_.sessions()}).first;
}

void CompileService::compile(ClientId client, const Target& target, const Region& region,
                             Waiter waiter) {
  const std::string key = digestOf({target.key, regionIdentity(region)});
  countRequest();
  if (Blob blob = cache_.find(key)) {
    return answer(waiter, {.blob = std::move(blob), .fromCache = true});
  }
  const auto miss = std::make_shared<Miss>(Miss{
      client, {key, target.description, encodeRegion(region), heatOf(region)}, std::move(waiter)});
  cache_.findShared(key, [this, miss](Blob blob) {
    blob ? answer(miss->waiter, {.blob = std::move(blob), .fromCache = true})
         : enqueue(std::move(*miss));
  });
}

void CompileService::answer(const Waiter& waiter, const Outcome& outcome) {
  {
    const std::scoped_lock lock(mutex_);
    activity_.set_cache_hits(activity_.cache_hits() + (outcome.fromCache ? 1 : 0));
    activity_.set_failures(activity_.failures() + (outcome.blob ? 0 : 1));
  }
  waiter(outcome);
}

void CompileService::enqueue(Miss miss) {
  const std::string& key = miss.job.key;
  std::unique_lock lock(mutex_);
  std::optional<Outcome> outcome;
  if (const std::string* failure = failures_.find(key)) {
    outcome = {.failure = *failure + " (in an earlier request)"};
  } else if (Blob blob = cache_.findInMemory(key)) {
    // Its compile has ended since the lookup.
    outcome = {.blob = std::move(blob), .fromCache = true};
  } else if (isStopped_ || (!queue_.has(key) && queue_.unfinished() >= options_.maxQueue)) {
    outcome = {.failure = fmt::format("the queue has its limit of {} compiles", options_.maxQueue),
               .isTransient = true};
  }
  if (outcome) {
    lock.unlock();
    return answer(miss.waiter, *outcome);
  }
  Job& job = queue_.add(miss.client, key, std::move(miss.waiter), miss.job.heat);
  if (job.waiters.size() == 1) {
    job.description = std::move(miss.job.description);
    job.region = std::move(miss.job.region);
    jobAdded_.notify_one();
  }
  if (!clients_.contains(miss.client)) {
    dropDeparted(miss.client, lock);
  }
}

void CompileService::countRequest() {
  const std::scoped_lock lock(mutex_);
  activity_.set_requests(activity_.requests() + 1);
}

void CompileService::countFailure() {
  countRequest();
  answer([](const Outcome&) {}, {});
}

void CompileService::countRefusal() {
  const std::scoped_lock lock(mutex_);
  activity_.set_refused_sessions(activity_.refused_sessions() + 1);
}

void CompileService::depart(ClientId client) {
  std::unique_lock lock(mutex_);
  clients_.erase(client);
  lastUse_ = ipc::Clock::now();
  dropDeparted(client, lock);
}

void CompileService::dropDeparted(ClientId client, std::unique_lock<std::mutex>& lock) {
  const std::vector<Waiter> dropped = queue_.depart(client);
  lock.unlock();
  for (const Waiter& waiter : dropped) {
    answer(waiter, {.failure = "dropped: too many requests of departed clients are waiting",
                    .isTransient = true});
  }
}

admin::Status CompileService::status() {
  admin::Status status;
  status.set_version(TIERUP_VERSION);
  status.set_pid(static_cast<uint32_t>(getpid()));
  status.set_uptime_seconds(std::chrono::duration<double>(ipc::Clock::now() - started_).count());
  status.set_region_mode(
      std::string(kRegionModes.at(static_cast<size_t>(options_.regions.mode)).first));
  status.set_resident_bytes(residentBytes());
  *status.mutable_cache() = cache_.status();
  for (const prometheus::MetricFamily& family : latencies_.collect()) {
    for (const prometheus::ClientMetric& metric : family.metric) {
      admin::Stage& stage = *status.add_stages();
      stage.set_name(metric.label.at(0).value);
      stage.set_count(metric.histogram.sample_count);
      stage.set_seconds(metric.histogram.sample_sum);
    }
  }
  std::sort(status.mutable_stages()->begin(), status.mutable_stages()->end(),
            [](const auto& left, const auto& right) { return left.name() < right.name(); });

  const std::scoped_lock lock(mutex_);
  admin::Activity& activity = *status.mutable_activity() = activity_;
  activity.set_clients(clients_.size());
  activity.set_unfinished_compiles(queue_.unfinished());
  activity.set_workers(static_cast<uint32_t>(workers_.size()));
  activity.set_max_workers(options_.workers);
  return status;
}

void CompileService::clearCache() {
  cache_.clear();
  const std::scoped_lock lock(mutex_);
  failures_.clear();
}

std::optional<ipc::Clock::time_point> CompileService::idleSince() const {
  const std::scoped_lock lock(mutex_);
  const bool isIdle = clients_.empty() && queue_.unfinished() == 0;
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
      latencies_.observe("queue", job->sinceArrival.lap());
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
                               const std::stop_token& stop) {
  worker::Task task;
  task.set_description(*job.description);
  task.set_region(job.region);
  *task.mutable_settings() = encodeOptions(options_.compile);
  worker::Result result = process.run(task, stop);
  Outcome outcome{.failure = result.failure(),
                  .isTransient = result.is_transient(),
                  .timings = formatTimings(result.stages())};
  for (const worker::Timing& stage : result.stages()) {
    latencies_.observe(stage.name(), stage.milliseconds());
  }
  if (result.has_output()) {
    outcome.blob = std::make_shared<std::string>(std::move(*result.mutable_output()));
    cache_.insert(job.key, outcome.blob);
  } else if (!outcome.isTransient) {
    constexpr size_t kNameBytes = 8;
    const std::string name = toHex(job.key.substr(0, kNameBytes));
    if (const auto path = saveFailedTask(options_.cache.folder, name, task)) {
      spdlog::warn("a failed compile is saved, for `tierup compile`, as {:?}", *path);
    }
  }
  return outcome;
}

void CompileService::finishJob(Job& job, Outcome outcome, double milliseconds) {
  std::unique_lock lock(mutex_);
  const std::vector<Waiter> waiters = queue_.finish(job);
  if (!outcome.blob && !outcome.isTransient) {
    failures_.insert(job.key, outcome.failure, 1);
  }
  activity_.set_compiles(activity_.compiles() + 1);
  activity_.set_compile_seconds(activity_.compile_seconds() + milliseconds / std::milli::den);
  lastUse_ = ipc::Clock::now();
  --busyWorkers_;
  lock.unlock();
  for (const Waiter& waiter : waiters) {
    answer(waiter, outcome);
    outcome.fromCache = outcome.blob != nullptr;
    outcome.timings.clear();
  }
}

}  // namespace tierup::server
