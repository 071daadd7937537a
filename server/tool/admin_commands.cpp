#include "server/tool/admin_commands.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

#include "clients/sdk/transport/ipc/address.h"
#include "clients/sdk/transport/ipc/frames.h"
#include "clients/sdk/transport/ipc/socket.h"
#include "server/admin_methods.h"
#include "server/tool/admin_client.h"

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

void printRow(std::string_view name, const auto& value) { fmt::print("{:<14}{}\n", name, value); }

void printCache(const admin::Cache& cache) {
  printRow("cache entries", cache.entries());
  printRow("cache size", fmt::format("{} of {}, in memory", formatBytes(cache.bytes()),
                                     formatBytes(cache.max_bytes())));
  printRow("cache folder", cache.folder());
}

/// Calls the daemon, or says that there is none.
std::optional<admin::Status> ask(const std::string& socket, const char* method) {
  std::optional<admin::Status> status = callDaemon(socket, method);
  if (!status) {
    fmt::print("No daemon is running at unix:{}\n", socket);
  }
  return status;
}

void stopRelay(const std::string& daemonSocket) {
  const std::string path = ipc::relaySocket(daemonSocket);
  ipc::FrameSocket relay(ipc::connectTo(path));
  if (!relay.socket()) {
    return;
  }
  relay.queue(ipc::FrameKind::Stop, "");
  relay.await(ipc::Clock::now() + kAdminTimeout);
  if (!relay.hasEnded()) {
    throw std::runtime_error("the relay at " + path + " does not answer");
  }
  fmt::print("Stopped the relay\n");
}

}  // namespace

int showStatus(const std::string& socket) {
  const std::optional<admin::Status> status = ask(socket, kGetStatusMethod);
  if (!status) {
    return EXIT_FAILURE;
  }
  const admin::Activity& activity = status->activity();
  printRow("address", "unix:" + socket);
  printRow("version", status->version());
  printRow("pid", status->pid());
  printRow("uptime", formatDuration(status->uptime_seconds()));
  printRow("region mode", status->region_mode());
  printRow("workers", fmt::format("{} of at most {}", activity.workers(), activity.max_workers()));
  printRow("clients", fmt::format("{} now, {} in all, {} refused", activity.clients(),
                                  activity.sessions(), activity.refused_sessions()));
  printRow("requests", activity.requests());
  printRow("cache hits", activity.cache_hits());
  printRow("failures", activity.failures());
  printRow("compiles", fmt::format("{} done, {} waiting or running", activity.compiles(),
                                   activity.unfinished_compiles()));
  printRow("compile time", formatDuration(activity.compile_seconds()));
  printCache(status->cache());
  return EXIT_SUCCESS;
}

int stopServices(const std::string& socket) {
  // The relay first, or a busy VM would have it start another daemon.
  stopRelay(socket);
  if (const std::optional<admin::Status> status = ask(socket, kStopMethod)) {
    const ipc::Fd process(static_cast<int>(syscall(SYS_pidfd_open, status->pid(), 0)));
    if (process) {
      ipc::waitFor(process.get(), POLLIN, ipc::Clock::now() + kAdminTimeout);
    }
    fmt::print("Stopped the daemon (pid {})\n", status->pid());
  }
  return EXIT_SUCCESS;
}

int showCache(const std::string& socket) {
  if (const std::optional<admin::Status> status = ask(socket, kGetStatusMethod)) {
    printCache(status->cache());
  }
  return EXIT_SUCCESS;
}

int clearCache(const std::string& socket) {
  if (const std::optional<admin::Status> status = ask(socket, kClearCacheMethod)) {
    fmt::print("Cleared the cache (entries: {}, size: {})\n", status->cache().entries(),
               formatBytes(status->cache().bytes()));
  }
  return EXIT_SUCCESS;
}

}  // namespace tierup::server
