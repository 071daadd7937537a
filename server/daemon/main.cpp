// tierupd: the compile daemon.

#include <poll.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "clients/sdk/transport/ipc/address.h"
#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/socket.h"
#include "server/command_line.h"
#include "server/daemon/compile_service.h"
#include "server/daemon/rpc_server.h"

namespace tierup::server {
namespace {

/// Creates a folder and its parents, private where they are new.
std::error_code createFolder(const std::string& path) {
  const mode_t mask = umask(S_IRWXG | S_IRWXO);
  std::error_code error;
  std::filesystem::create_directories(path, error);
  umask(mask);
  return error;
}

std::string prepareCacheFolder(const std::string& chosen) {
  std::string path = chosen;
  if (chosen.empty()) {
    const std::string xdg = ipc::environmentValue("XDG_CACHE_HOME");
    const std::string home = ipc::environmentValue("HOME");
    path = xdg.starts_with('/') ? xdg + "/tierup" : home + "/.cache/tierup";
    // A user with no home to write to must still get a compiler.
    if ((!xdg.starts_with('/') && !home.starts_with('/')) || createFolder(path)) {
      path = ipc::runtimeFolder() + "/cache";
    }
  }
  if (const std::error_code error = createFolder(path)) {
    ipc::throwCannot("create the cache folder " + path, error.value());
  }
  return std::filesystem::absolute(path);
}

ipc::Fd openSocket(const std::string& path, int inherited) {
  ipc::Fd socket = inherited >= 0 ? ipc::Fd(inherited) : ipc::claimSocket(path);
  if (!socket) {
    throw std::runtime_error("cannot listen on " + path + ": it is in use by another process");
  }
  return socket;
}

/// Hands connections to the server until a signal comes or the daemon has been idle long enough.
class AcceptLoop {
 public:
  AcceptLoop(ipc::Listener& listener, RpcServer& server, const CompileService& service,
             double idleExitSeconds)
      : listener_(listener),
        server_(server),
        service_(service),
        idleExit_(std::chrono::ceil<ipc::Clock::duration>(
            std::chrono::duration<double>(idleExitSeconds))) {}

  /// Returns why it ended.
  std::string_view run(const ipc::Fd& signals) {
    for (;;) {
      std::array<pollfd, 2> watched = {
          {{.fd = signals.get(), .events = POLLIN}, {.fd = listener_.fd(), .events = POLLIN}}};
      poll(watched.data(), watched.size(), ipc::millisecondsUntil(idleDeadline()));
      if (watched[0].revents != 0) {
        return "asked to stop";
      }
      acceptWaiting();
      if (idleDeadline() <= ipc::Clock::now()) {
        listener_.retire();
        if (!acceptWaiting()) {
          return "idle";
        }
      }
    }
  }

 private:
  [[nodiscard]] ipc::Clock::time_point idleDeadline() const {
    if (idleExit_ == ipc::Clock::duration::zero()) {
      return ipc::kNever;
    }
    return std::max(service_.idleSince().value_or(ipc::Clock::now()), lastAccept_) + idleExit_;
  }

  bool acceptWaiting() {
    const size_t refused = listener_.refusedCount();
    bool accepted = false;
    while (ipc::Fd connection = listener_.accept()) {
      server_.serve(std::move(connection));
      lastAccept_ = ipc::Clock::now();
      accepted = true;
    }
    if (listener_.refusedCount() > refused) {
      spdlog::warn("refused a connection from another user");
    }
    return accepted;
  }

  ipc::Listener& listener_;
  RpcServer& server_;
  const CompileService& service_;
  ipc::Clock::duration idleExit_;
  ipc::Clock::time_point lastAccept_;
};

void runDaemon(DaemonOptions options) {
  const ipc::Fd signals = ipc::becomeService();
  spdlog::set_default_logger(spdlog::stderr_logger_mt("tierupd"));
  spdlog::set_pattern("%Y-%m-%d %T.%e %l: %v");
  spdlog::set_level(spdlog::level::from_str(options.logLevel));

  const std::string path = ipc::daemonSocket(options.listen);
  options.cacheDir = prepareCacheFolder(options.cacheDir);
  ipc::Listener listener(openSocket(path, options.listenFd), path);
  // First, so that a worker loads while gRPC starts.
  CompileService service(options);
  RpcServer server(service, [] { kill(getpid(), SIGTERM); });
  spdlog::info("tierupd {} listens on unix:{}", TIERUP_VERSION, path);

  const std::string_view reason =
      AcceptLoop(listener, server, service, options.idleExitSeconds).run(signals);
  listener.retire();
  spdlog::info("exiting: {}", reason);
}

}  // namespace
}  // namespace tierup::server

int main(int argc, char** argv) {
  using namespace tierup::server;
  return runProgram("tierupd", [&] {
    runDaemon(parseDaemonCommandLine(argc, argv));
    return EXIT_SUCCESS;
  });
}
