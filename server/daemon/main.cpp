// tierupd: the compile daemon.

#include <malloc.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <optional>

#include "clients/sdk/transport/ipc/address.h"
#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/socket.h"
#include "server/cache/folder.h"
#include "server/command_line.h"
#include "server/daemon/certificates.h"
#include "server/daemon/compile_service.h"
#include "server/daemon/log.h"
#include "server/daemon/metrics.h"
#include "server/daemon/metrics_server.h"
#include "server/daemon/rpc_server.h"

namespace tierup::server {
namespace {

constexpr auto kChoreInterval = std::chrono::seconds(2);

struct Addresses {
  std::string socket;
  std::string port;
};

/// The signal that has come, unless it is SIGHUP; otherwise 0.
uint32_t takeEndingSignal(const ipc::Fd& signals, RpcServer& server) {
  signalfd_siginfo signal{};
  if (read(signals.get(), &signal, sizeof(signal)) <= 0 || signal.ssi_signo != SIGHUP) {
    return signal.ssi_signo;
  }
  server.review();
  spdlog::info("SIGHUP: looked for new certificates");
  return 0;
}

Addresses addressesOf(const std::vector<std::string>& given) {
  Addresses addresses;
  for (const std::string& each : given.empty() ? std::vector<std::string>{""} : given) {
    const std::string address = ipc::daemonSocket(each);
    if (!std::exchange(ipc::isRemote(address) ? addresses.port : addresses.socket, address)
             .empty()) {
      throw std::runtime_error("--listen takes at most one socket and one port");
    }
  }
  return addresses;
}

std::string hostOf(const std::string& address) {
  const size_t colon = address.rfind(':');
  return colon == std::string::npos ? "" : address.substr(0, colon);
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
  AcceptLoop(std::optional<ipc::Listener>& listener, RpcServer& server,
             const CompileService& service, double idleExitSeconds)
      : listener_(listener),
        server_(server),
        service_(service),
        idleExit_(std::chrono::ceil<ipc::Clock::duration>(
            std::chrono::duration<double>(idleExitSeconds))) {}

  /// Returns the signal that ended it, or 0 if the daemon was idle.
  uint32_t run(const ipc::Fd& signals) {
    for (;;) {
      std::array<pollfd, 2> watched = {
          {{.fd = signals.get(), .events = POLLIN},
           {.fd = listener_ ? listener_->fd() : -1, .events = POLLIN}}};
      poll(watched.data(), watched.size(),
           ipc::millisecondsUntil(std::min(idleDeadline(), nextChores_)));
      doChoresIfDue();
      if (const uint32_t signal = takeEndingSignal(signals, server_); signal != 0) {
        return signal;
      }
      acceptWaiting();
      if (idleDeadline() <= ipc::Clock::now()) {
        if (listener_) {
          listener_->retire();
        }
        if (!acceptWaiting()) {
          return 0;
        }
      }
    }
  }

 private:
  void doChoresIfDue() {
    if (ipc::Clock::now() >= nextChores_) {
      // Gives the memory of departed clients back to the system.
      malloc_trim(0);
      server_.review();
      nextChores_ = ipc::Clock::now() + kChoreInterval;
    }
  }

  [[nodiscard]] ipc::Clock::time_point idleDeadline() const {
    if (idleExit_ == ipc::Clock::duration::zero()) {
      return ipc::kNever;
    }
    return std::max(service_.idleSince().value_or(ipc::Clock::now()), lastAccept_) + idleExit_;
  }

  bool acceptWaiting() {
    if (!listener_) {
      return false;
    }
    const size_t refused = listener_->refusedCount();
    bool accepted = false;
    while (ipc::Fd connection = listener_->accept()) {
      server_.serve(std::move(connection));
      lastAccept_ = ipc::Clock::now();
      accepted = true;
    }
    if (listener_->refusedCount() > refused) {
      spdlog::warn("refused a connection from another user");
    }
    return accepted;
  }

  std::optional<ipc::Listener>& listener_;
  RpcServer& server_;
  const CompileService& service_;
  ipc::Clock::duration idleExit_;
  ipc::Clock::time_point lastAccept_;
  ipc::Clock::time_point nextChores_ = ipc::Clock::now() + kChoreInterval;
};

/// Until no work is left, the time is up, or another signal comes.
void drain(RpcServer& server, const CompileService& service, const ipc::Fd& signals,
           double seconds) {
  constexpr auto kPause = std::chrono::milliseconds(2);
  const auto deadline = ipc::Clock::now() + std::chrono::duration<double>(seconds);
  server.drain();
  do {
    ipc::waitFor(signals.get(), POLLIN, ipc::Clock::now() + kPause);
  } while (takeEndingSignal(signals, server) == 0 && !service.idleSince() &&
           ipc::Clock::now() < deadline);
}

void checkTls(const DaemonOptions& options) {
  if (Certificates(options.tls).current()->hasExpired()) {
    throw std::runtime_error("the certificate or its authority has expired");
  }
}

void runDaemon(DaemonOptions options) {
  const ipc::Fd signals = ipc::becomeService();
  startLog(options.logLevel, options.logFormat == "json");
  const Addresses addresses = addressesOf(options.listen);
  options.cache.folder = prepareCacheFolder(options.cache.folder);
  std::optional<ipc::Listener> listener;
  if (!addresses.socket.empty()) {
    listener.emplace(openSocket(addresses.socket, options.listenFd), addresses.socket);
  }
  // First, so that a worker loads while gRPC starts.
  CompileService service(options);
  RpcServer server(service, options, addresses.port, [] { kill(getpid(), SIGINT); });
  std::optional<MetricsServer> metrics;
  if (!options.metrics.empty()) {
    metrics.emplace(
        options.metrics,
        MetricsServer::Pages{[&] { return metricsOf(server.status(), service.latencies()); },
                             [&] { return server.unreadiness(); }});
    spdlog::info("tierupd serves metrics on {}:{}", hostOf(options.metrics), metrics->port());
  }
  if (!addresses.port.empty()) {
    spdlog::info("tierupd {} listens on {}:{}", TIERUP_VERSION, hostOf(addresses.port),
                 server.port());
  }
  if (listener) {
    spdlog::info("tierupd {} listens on unix:{}", TIERUP_VERSION, addresses.socket);
  }

  const uint32_t signal =
      AcceptLoop(listener, server, service, options.idleExitSeconds).run(signals);
  listener.reset();
  if (signal == SIGTERM) {
    spdlog::info("draining");
    drain(server, service, signals, options.drainSeconds);
  }
  spdlog::info("exiting: {}", signal == 0 ? "idle" : "asked to stop");
}

}  // namespace
}  // namespace tierup::server

int main(int argc, char** argv) {
  using namespace tierup::server;
  return runProgram("tierupd", [&] {
    const DaemonOptions options = parseDaemonCommandLine(argc, argv);
    options.onlyChecksTls ? checkTls(options) : runDaemon(options);
    return EXIT_SUCCESS;
  });
}
