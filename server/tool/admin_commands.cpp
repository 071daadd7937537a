#include "server/tool/admin_commands.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <span>

#include "clients/sdk/transport/ipc/address.h"
#include "server/admin_methods.h"
#include "server/cache/disk_cache.h"
#include "server/cache/folder.h"
#include "server/tool/admin_client.h"
#include "server/tool/own_services.h"

namespace tierup::server {
namespace {

std::string formatDuration(double seconds) {
  const auto whole = static_cast<uint64_t>(seconds);
  if (whole >= 3600) {
    return fmt::format("{} h {} min", whole / 3600, whole % 3600 / 60);
  }
  return whole >= 60 ? fmt::format("{} min {} s", whole / 60, whole % 60)
                     : fmt::format("{:.2f} s", seconds);
}

std::string formatBytes(uint64_t bytes) {
  constexpr double kKiB = 1024;
  const auto size = static_cast<double>(bytes);
  return size < kKiB * kKiB ? fmt::format("{:.1f} KiB", size / kKiB)
                            : fmt::format("{:.1f} MiB", size / kKiB / kKiB);
}

void printRow(std::string_view name, const auto& value) { fmt::print("{:<13} {}\n", name, value); }

std::string describeSharedCache(const admin::Cache& cache) {
  std::string text;
  if (!cache.shared_problem().empty()) {
    text = fmt::format(" fails: {:?}", cache.shared_problem());
  } else if (cache.is_shared_slow()) {
    text = fmt::format(" is slow: {:.0f} ms a reply",
                       cache.shared_latency_seconds() * std::milli::den);
  }
  if (cache.shared_timeouts() > 0) {
    text += fmt::format(" (lookups that timed out: {})", cache.shared_timeouts());
  }
  return text;
}

void printCache(const admin::Cache& cache) {
  const uint64_t unwritten = cache.unwritten_entries();
  printRow("cache entries",
           std::to_string(cache.entries()) +
               (unwritten == 0 ? "" : fmt::format(", and {} that wait for the disk", unwritten)));
  printRow("cache size",
           formatBytes(cache.bytes()) +
               (cache.max_bytes() == 0
                    ? ""
                    : fmt::format(" of {}, and {} in memory", formatBytes(cache.max_bytes()),
                                  formatBytes(cache.memory_bytes()))));
  printRow("cache folder", cache.folder());
  if (!cache.disk_problem().empty()) {
    printRow("cache problem", fmt::format("{:?}", cache.disk_problem()));
  }
  if (!cache.shared_address().empty()) {
    printRow("shared cache", cache.shared_address() + describeSharedCache(cache));
  }
}

void printTls(const admin::Tls& tls) {
  printRow("certificate", fmt::format("{} {:%F %T} UTC", tls.has_expired() ? "expired on" : "until",
                                      fmt::gmtime(tls.expiry())));
  if (!tls.problem().empty()) {
    printRow("tls problem", fmt::format("{:?}", tls.problem()));
  }
  printRow("handshakes", fmt::format("{} refused", tls.refused_handshakes()));
}

void printTenant(const admin::Tenant& tenant) {
  printRow(
      "tenant",
      fmt::format("{}: {} clients, {} requests, {} waiting, {} of compiles, {} cached",
                  tenant.name(), tenant.clients(), tenant.requests(), tenant.waiting(),
                  formatDuration(tenant.compile_seconds()), formatBytes(tenant.cache_bytes())));
}

/// The cache as it was before the method. Nothing if no daemon runs, or its folder is another.
std::optional<admin::Cache> reachDaemonsCache(const std::string& socket, const std::string& folder,
                                              const char* method) {
  const std::optional<admin::Status> running = callDaemon(socket, kGetStatusMethod);
  std::error_code ignored;
  if (running &&
      (folder.empty() || std::filesystem::equivalent(folder, running->cache().folder(), ignored))) {
    return callDaemon(socket, method).value_or(*running).cache();
  }
  return std::nullopt;
}

/// The same with no daemon.
admin::Cache reachCacheFile(const std::string& folder, const char* method) {
  if (method == kClearSharedCacheMethod) {
    throw std::runtime_error("--shared needs a running daemon, and no other --cache-dir than its");
  }
  admin::Cache cache;
  cache.set_folder(prepareCacheFolder(folder));
  DiskCache file(cache.folder(), 0, 0);
  const DiskCache::Usage usage = file.usage();
  cache.set_entries(usage.entries);
  cache.set_bytes(usage.bytes);
  if (method == kClearCacheMethod) {
    file.clear();
  }
  cache.set_disk_problem(file.problem());
  return cache;
}

void printCleared(const admin::Cache& cache, bool isSharedToo) {
  if (isSharedToo) {
    fmt::print("Cleared the shared cache at {} (entries: {})\n", cache.shared_address(),
               cache.shared_entries());
  }
  if (!cache.disk_problem().empty() && cache.max_bytes() == 0) {
    throw std::runtime_error(cache.disk_problem());
  }
  fmt::print("Cleared the cache (entries: {}, size: {})\n", cache.entries(),
             formatBytes(cache.bytes()));
  if (!cache.disk_problem().empty()) {
    fmt::print("Its file had a problem, and may be as it was: {:?}\n", cache.disk_problem());
  }
}

/// Calls the daemon, or says that there is none.
std::optional<admin::Status> ask(const std::string& socket, const char* method) {
  std::optional<admin::Status> status = callDaemon(socket, method);
  if (!status) {
    fmt::print("No daemon is running at unix:{}\n", socket);
  }
  return status;
}

}  // namespace

int showStatus(const std::vector<std::string>& sockets) {
  const std::string& socket = sockets.front();
  const std::optional<admin::Status> status = ask(socket, kGetStatusMethod);
  if (!status) {
    return EXIT_FAILURE;
  }
  const admin::Activity& activity = status->activity();
  printRow("address", ipc::addressOf(socket));
  for (const std::string& other : std::span(sockets).subspan(1)) {
    printRow("also running", ipc::addressOf(other));
  }
  printRow("version", status->version());
  printRow("pid", status->pid());
  printRow("uptime", formatDuration(status->uptime_seconds()));
  printRow("region mode", status->region_mode());
  printRow("workers",
           fmt::format("{} of at most {}{}", std::min(activity.workers(), activity.max_workers()),
                       activity.max_workers(),
                       activity.workers() > activity.max_workers() ? ", and the spare" : ""));
  printRow("clients", fmt::format("{} now, {} in all, {} refused", activity.clients(),
                                  activity.sessions(), activity.refused_sessions()));
  printRow("requests", activity.requests());
  printRow("cache hits", activity.cache_hits());
  printRow("failures", activity.failures());
  const uint64_t unfinished = activity.unfinished_compiles() + activity.idle_compiles();
  printRow("compiles",
           fmt::format("{} done, {} waiting or running", activity.compiles(), unfinished));
  const uint64_t unwritten = status->cache().unwritten_entries();
  printRow("idle", activity.clients() + unfinished + unwritten == 0 ? "yes" : "no");
  printRow("cpu time", fmt::format("{:.3f} s", activity.cpu_seconds()));
  printRow("compile time", formatDuration(activity.compile_seconds()));
  for (const admin::Stage& stage : status->stages()) {
    printRow(fmt::format("  {:<16}", stage.name()),
             fmt::format("{} times, {:.2f} ms each", stage.count(),
                         stage.seconds() * std::milli::den / static_cast<double>(stage.count())));
  }
  printRow("memory", formatBytes(status->resident_bytes()));
  printCache(status->cache());
  if (status->has_tls()) {
    printTls(status->tls());
    std::ranges::for_each(status->tenants(), printTenant);
  }
  return EXIT_SUCCESS;
}

int showCache(const std::string& socket, const std::string& folder) {
  const std::optional<admin::Cache> cache = reachDaemonsCache(socket, folder, kGetStatusMethod);
  printCache(cache ? *cache : reachCacheFile(folder, kGetStatusMethod));
  return EXIT_SUCCESS;
}

int clearCache(const std::vector<std::string>& sockets, const std::string& folder,
               bool isSharedToo) {
  const char* method = isSharedToo ? kClearSharedCacheMethod : kClearCacheMethod;
  // Each daemon has its memory, but they usually share a file.
  std::set<std::string> folders;
  forEachDaemon(sockets, [&](const std::string& socket) {
    const std::optional<admin::Cache> cache = reachDaemonsCache(socket, folder, method);
    if (cache && folders.insert(cache->folder()).second) {
      printCleared(*cache, isSharedToo);
    }
  });
  if (folders.empty()) {
    printCleared(reachCacheFile(folder, method), isSharedToo);
  }
  return EXIT_SUCCESS;
}

}  // namespace tierup::server
