#include "server/daemon/compile_service.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <bit>
#include <ctime>
#include <fstream>
#include <future>

#include "regions/codec.h"
#include "regions/invalid_input.h"
#include "regions/select.h"
#include "server/cache/key.h"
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

double ownCpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

std::string keyOf(const Target& target, const Region& region) {
  return digestOf({target.key, regionIdentity(region)}) + target.tenantTag;
}

Order orderFor(std::string key, const Target& target, const Region& region) {
  return {std::move(key), target.description, encodeRegion(region), heatOf(region)};
}

size_t quotaOf(uint32_t flag) { return flag > 0 ? flag : SIZE_MAX; }

}  // namespace

CompileService::CompileService(const DaemonOptions& options)
    : options_(options),
      program_(options.worker),
      // The region options need no part: all that they decide is in the region.
      compilerKey_(digestOf({encodeOptions(options.compile).SerializeAsString(), program_.build(),
                             buildOf("/proc/self/exe")})),
      roster_({options.maxClients, quotaOf(options.tenantClients)}),
      failures_(kRememberedFailures),
      // With two, one that stalls holds up no other request.
      firstTier_(setUpPool(WorkerKind::FirstTier, std::max(options.workers, 2U))),
      optimizer_(setUpPool(WorkerKind::Optimizing, options.workers)),
      idleWork_(options.compile.firstTier ? 0 : size_t{options.idleMemoryMiB} << 20U,
                std::bind_front(&CompileService::compileInIdleTime, this)),
      cache_(options.cache) {
  optimizer_.warmUp();
}

WorkerPool::Setup CompileService::setUpPool(WorkerKind kind, size_t maxWorkers) {
  const auto run = [this, kind](Job& job, WorkerProcess& process, const std::stop_token& stop) {
    latencies_.observe(kind == WorkerKind::FirstTier ? "queue-first-tier" : "queue",
                       job.sinceArrival.lap());
    // An equal job may have ended between this one's lookup and its arrival.
    std::optional<Outcome> known = recall(job.key);
    Outcome outcome = known ? std::move(*known) : runJob(job, kind, process, stop);
    outcome.isFirstTier = kind == WorkerKind::FirstTier;
    return outcome;
  };
  const FairQueue::Limits limits{maxWorkers,
                                 quotaOf(options_.tenantWorkers),
                                 {options_.maxQueue, quotaOf(options_.tenantQueue)},
                                 options_.departedRequests};
  return {program_, kind, limits, run, std::bind_front(&CompileService::finishJob, this)};
}

Target CompileService::targetFor(const Roster::Tenant& tenant,
                                 std::shared_ptr<const std::string> description) const {
  std::string key = digestOf({tenant.identity, *description, compilerKey_});
  return {std::move(description), std::move(key), tenant.tag};
}

std::shared_ptr<ProfilePool> CompileService::poolFor(const Roster::Tenant& tenant,
                                                     const wire::VmDescription& description) {
  const std::string bytes = description.SerializeAsString();
  return pools_.get(digestOf({tenant.identity, bytes}),
                    [&] { return ProfilePool(description, bytes); });
}

std::shared_ptr<Roster::Client> CompileService::arrive(const Caller& caller) try {
  return roster_.arrive(caller);
} catch (const InvalidInput& refusal) {
  // Clients try again, so ever fewer are logged.
  if (const uint64_t count = countRefusal(); std::has_single_bit(count)) {
    spdlog::warn("refused a session of {:?}, {} in all: {:?}", caller.tenantName, count,
                 std::string(refusal.what()));
  }
  throw;
}

std::shared_ptr<const Order> CompileService::compile(ClientId client, const Target& target,
                                                     const Region& region, bool acceptsFirstTier,
                                                     Waiter waiter) {
  const std::string key = keyOf(target, region);
  countRequest();
  if (Blob blob = cache_.find(key)) {
    answer(waiter, {.blob = std::move(blob), .fromCache = true});
    return nullptr;
  }
  std::shared_ptr<const Order> order =
      orders_.get(key, [&] { return orderFor(key, target, region); });
  lookFurther({client, order, acceptsFirstTier && !options_.compile.firstTier, std::move(waiter)});
  return order;
}

void CompileService::promote(ClientId client, std::shared_ptr<const Order> order, Waiter waiter) {
  countRequest();
  if (Blob blob = cache_.find(order->key)) {
    return answer(waiter, {.blob = std::move(blob), .fromCache = true});
  }
  lookFurther({client, std::move(order), false, std::move(waiter)});
}

void CompileService::lookFurther(Miss request) {
  if (request.isForFirstTier && sharedCache() != nullptr && sharedCache()->isSlow()) {
    // The first tier is quicker. What the lookup finds is there for the promotion.
    cache_.findShared(request.order->key, [](const Blob&) {});
    return enqueue(std::move(request));
  }
  const auto miss = std::make_shared<Miss>(std::move(request));
  cache_.findShared(miss->order->key, [this, miss](Blob blob) {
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
  const std::string tenantTag = tenantTagOf(miss.order->key);
  const std::string key =
      miss.isForFirstTier ? digestOf({miss.order->key}) + tenantTag : miss.order->key;
  if (std::optional<Outcome> outcome = recall(key)) {
    outcome->isFirstTier = miss.isForFirstTier;
    return answer(miss.waiter, *outcome);
  }
  WorkerPool& pool = miss.isForFirstTier ? firstTier_ : optimizer_;
  if (!pool.add(miss.client, key, miss.order, miss.waiter)) {
    const std::string quota =
        options_.tenantQueue == 0
            ? ""
            : fmt::format(", or the tenant its quota of {}", options_.tenantQueue);
    return answer(miss.waiter, {.failure = fmt::format("the queue has its limit of {} compiles{}",
                                                       options_.maxQueue, quota),
                                .isTransient = true});
  }
  if (!roster_.has(miss.client)) {
    dropDeparted(tenantTag, miss.client);
  }
}

std::optional<Outcome> CompileService::recall(const std::string& key) {
  if (Blob blob = cache_.findInMemory(key)) {
    return Outcome{.blob = std::move(blob), .fromCache = true};
  }
  const std::scoped_lock lock(mutex_);
  if (const std::string* failure = failures_.find(key)) {
    return Outcome{.failure = *failure + " (in an earlier request)"};
  }
  return std::nullopt;
}

void CompileService::countRequest() {
  const std::scoped_lock lock(mutex_);
  activity_.set_requests(activity_.requests() + 1);
}

void CompileService::countFailure() {
  countRequest();
  answer([](const Outcome&) {}, {});
}

uint64_t CompileService::countRefusal() {
  const std::scoped_lock lock(mutex_);
  activity_.set_refused_sessions(activity_.refused_sessions() + 1);
  return activity_.refused_sessions();
}

void CompileService::depart(const Roster::Client& client, Leftovers leftovers) {
  // First, so that the daemon does not look idle in between.
  idleWork_.add(std::move(leftovers));
  {
    const std::scoped_lock lock(mutex_);
    roster_.depart(client);
    lastUse_ = ipc::Clock::now();
  }
  dropDeparted(client.tenant->tag, client.id);
}

void CompileService::dropDeparted(const std::string& tenantTag, ClientId client) {
  for (WorkerPool* pool : {&firstTier_, &optimizer_}) {
    for (const Waiter& waiter : pool->depart(tenantTag, client)) {
      answer(waiter, {.failure = "dropped: too many requests of departed clients are waiting",
                      .isTransient = true});
    }
  }
}

admin::Status CompileService::status(const std::optional<std::string>& viewer) {
  admin::Status status;
  status.set_version(TIERUP_VERSION);
  status.set_pid(static_cast<uint32_t>(getpid()));
  status.set_uptime_seconds(std::chrono::duration<double>(ipc::Clock::now() - started_).count());
  status.set_region_mode(
      std::string(kRegionModes.at(static_cast<size_t>(options_.regions.mode)).first));
  status.set_resident_bytes(residentBytes());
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

  std::unique_lock lock(mutex_);
  admin::Activity& activity = *status.mutable_activity() = activity_;
  roster_.describeTenants(status, viewer);
  activity.set_unfinished_compiles(firstTier_.unfinished() + optimizer_.unfinished());
  activity.set_idle_compiles(idleWork_.unfinished());
  activity.set_cpu_seconds(activity_.cpu_seconds() + ownCpuSeconds());
  activity.set_workers(static_cast<uint32_t>(optimizer_.workers()));
  activity.set_max_workers(options_.workers);
  lock.unlock();
  cache_.describe(status);
  return status;
}

void CompileService::clearCache() {
  cache_.clear();
  const std::scoped_lock lock(mutex_);
  failures_.clear();
}

std::optional<ipc::Clock::time_point> CompileService::idleSince() const {
  const std::scoped_lock lock(mutex_);
  const bool isIdle = roster_.size() == 0 && firstTier_.unfinished() == 0 &&
                      optimizer_.unfinished() == 0 && idleWork_.unfinished() == 0;
  return isIdle ? std::optional(lastUse_) : std::nullopt;
}

void CompileService::drain() {
  isDraining_ = true;
  idleWork_.stop();
}

void CompileService::stop() {
  idleWork_.stop();
  firstTier_.stop();
  optimizer_.stop();
}

Outcome CompileService::runJob(const Job& job, WorkerKind kind, WorkerProcess& process,
                               const std::stop_token& stop) {
  Stopwatch watch;
  worker::Task task;
  task.set_description(*job.order->description);
  task.set_region(job.order->region);
  CompileOptions options = options_.compile;
  options.firstTier = options.firstTier || kind == WorkerKind::FirstTier;
  *task.mutable_settings() = encodeOptions(options);
  worker::Result result = process.run(task, stop);
  Outcome outcome{.failure = result.failure(),
                  .isTransient = result.is_transient(),
                  .timings = formatTimings(result.stages())};
  // How long idle work takes says only how busy the machine is.
  const bool isTimed = kind != WorkerKind::Idle;
  if (isTimed) {
    for (const worker::Timing& stage : result.stages()) {
      latencies_.observe(stage.name(), stage.milliseconds());
    }
  }
  if (result.has_output()) {
    outcome.blob = std::make_shared<std::string>(std::move(*result.mutable_output()));
    // First-tier code is made about as fast as it is written to a file.
    kind == WorkerKind::FirstTier ? cache_.keepInMemory(job.key, outcome.blob)
                                  : cache_.insert(job.key, outcome.blob);
  } else if (!outcome.isTransient) {
    constexpr size_t kNameBytes = 8;
    const std::string name = toHex(job.key.substr(0, kNameBytes));
    if (const auto path = saveFailedTask(options_.cache.folder, name, task)) {
      spdlog::warn("a failed compile is saved, for `tierup compile`, as {:?}", *path);
    }
  }

  const double seconds = isTimed ? watch.lap() / std::milli::den : 0;
  roster_.countCompile(tenantTagOf(job.key), seconds);
  const std::scoped_lock lock(mutex_);
  if (!outcome.blob && !outcome.isTransient) {
    failures_.insert(job.key, outcome.failure, 1);
  }
  activity_.set_compiles(activity_.compiles() + 1);
  activity_.set_compile_seconds(activity_.compile_seconds() + seconds);
  activity_.set_cpu_seconds(activity_.cpu_seconds() + process.takeCpuSeconds());
  lastUse_ = ipc::Clock::now();
  return outcome;
}

void CompileService::finishJob(const std::vector<Waiter>& waiters, Outcome outcome) {
  for (const Waiter& waiter : waiters) {
    answer(waiter, outcome);
    outcome.fromCache = outcome.blob != nullptr;
    outcome.timings.clear();
  }
}

/// No request joins this compile, since it may get no CPU for a long time.
void CompileService::compileInIdleTime(const Leftovers& leftovers, const Request& request,
                                       const std::stop_token& stop) {
  if (!firstTier_.awaitQuiet(stop) || !optimizer_.awaitQuiet(stop)) {
    return;
  }
  const ClientModel& model = leftovers.model;
  Selection selection;
  try {
    selection = selectRegion(model.vm(), model.profile(), request, options_.regions);
  } catch (const std::exception&) {
    return;  // The last profile has nothing at this site.
  }
  Job job{.key = keyOf(leftovers.target, selection.region)};
  if (recall(job.key) || cache_.find(job.key)) {
    return;
  }
  const auto isShared = std::make_shared<std::promise<bool>>();
  cache_.findShared(job.key,
                    [isShared](const Blob& blob) { isShared->set_value(blob != nullptr); });
  if (isShared->get_future().get()) {
    return;
  }
  job.order = std::make_shared<Order>(orderFor(job.key, leftovers.target, selection.region));
  const Outcome outcome = runJob(job, WorkerKind::Idle, idleWorker_, stop);
  spdlog::log(outcome.blob || outcome.isTransient ? spdlog::level::debug : spdlog::level::warn,
              "in idle time: {:?} at {}: {}", model.functionName(request), request.offset,
              outcome.blob ? outcome.timings : fmt::format("failed: {:?}", outcome.failure));
}

}  // namespace tierup::server
