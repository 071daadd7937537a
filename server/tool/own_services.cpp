#include "server/tool/own_services.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <functional>

#include "clients/sdk/transport/ipc/address.h"
#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/frames.h"
#include "clients/sdk/transport/ipc/service_process.h"
#include "clients/sdk/transport/ipc/socket.h"
#include "clients/sdk/transport/ipc/standing.h"
#include "server/admin_methods.h"
#include "server/tool/admin_client.h"

namespace tierup::server {
namespace {

std::vector<std::string> socketsOfKind(const std::string& plain) {
  std::vector<std::string> sockets;
  for (const auto& entry : std::filesystem::directory_iterator(ipc::runtimeFolder())) {
    if (ipc::isSocketOfKind(entry.path(), plain)) {
      sockets.push_back(entry.path());
    }
  }
  std::ranges::sort(sockets);
  return sockets;
}

bool awaitEnd(const ipc::Fd& process) {
  return !process || ipc::waitFor(process.get(), POLLIN, ipc::Clock::now() + kAdminTimeout);
}

/// Gives how many there were.
size_t killServices(std::string_view program, const char* role,
                    const std::function<bool(const ipc::ServiceProcess&)>& isMeant) {
  size_t count = 0;
  for (const ipc::ServiceProcess& process : ipc::findServices(program)) {
    const ipc::Fd watched = ipc::watchProcess(process.pid);
    if (isMeant(process) && process.kill()) {
      if (!awaitEnd(watched)) {
        throw std::runtime_error(
            fmt::format("the {} (pid {}) outlasts SIGKILL", role, process.pid));
      }
      fmt::print("Killed the {} (pid {}), which did not answer\n", role, process.pid);
      ++count;
    }
  }
  return count;
}

/// False if one listens there and stays.
bool askRelayToStop(const std::string& socket) try {
  ipc::FrameSocket relay(ipc::connectTo(socket));
  if (!relay.socket()) {
    return true;
  }
  relay.queue(ipc::FrameKind::Stop, "");
  relay.await(ipc::Clock::now() + kAdminTimeout);
  if (relay.hasEnded()) {
    fmt::print("Stopped the relay\n");
  }
  return relay.hasEnded();
} catch (const ipc::Misconfiguration&) {
  throw;
} catch (const std::runtime_error&) {
  return false;
}

void stopRelays(const std::string& daemonSocket) {
  const std::string plain = ipc::relaySocket(daemonSocket);
  // Found first, so that a successor is spared. A frozen one may have lost its socket to another.
  std::vector<pid_t> relays;
  for (const ipc::ServiceProcess& relay : ipc::findServices(ipc::kRelayProgram)) {
    if (relay.arguments.size() > 1 && ipc::isSocketOfKind(relay.arguments[1], plain)) {
      relays.push_back(relay.pid);
    }
  }
  std::string silent;
  for (const std::string& socket : socketsOfKind(plain)) {
    silent = askRelayToStop(socket) ? silent : socket;
  }
  const auto isLeft = [&](const auto& relay) { return std::ranges::count(relays, relay.pid) > 0; };
  if (killServices(ipc::kRelayProgram, "relay", isLeft) == 0 && !silent.empty()) {
    throw std::runtime_error("the relay at " + silent + " does not answer");
  }
}

/// False if there is none.
bool stopDaemon(const std::string& socket) {
  const ipc::Fd connection = ipc::connectTo(socket);
  if (!connection) {
    return false;
  }
  const pid_t listener = ipc::peerProcess(connection);
  // One that starts on demand may be frozen before it has taken over its socket.
  const auto isIt = [&](const ipc::ServiceProcess& daemon) {
    return daemon.pid == listener ||
           (daemon.hasArgument("unix:" + socket) && daemon.hasArgument("--listen-fd"));
  };
  try {
    const std::optional<admin::Status> status = callDaemon(socket, kStopMethod);
    if (status && (awaitEnd(ipc::watchProcess(listener)) ||
                   killServices(ipc::kDaemonProgram, "daemon", isIt) == 0)) {
      fmt::print("Stopped the daemon (pid {})\n", status->pid());
    }
    return status.has_value();
  } catch (const NoAnswer&) {
    if (killServices(ipc::kDaemonProgram, "daemon", isIt) == 0) {
      throw;
    }
    return true;
  }
}

}  // namespace

std::vector<std::string> findDaemons(const std::string& address) {
  const std::string plain = ipc::daemonSocket(address);
  std::vector<std::string> running;
  if (address.empty()) {
    running = socketsOfKind(plain);
    std::erase_if(running, [](const std::string& socket) { return !ipc::connectTo(socket); });
    const std::vector<std::string> suitable = ipc::suitableSockets(plain);
    std::ranges::sort(running, {}, [&](const std::string& socket) {
      return std::pair(std::ranges::find(suitable, socket), socket);
    });
  }
  return running.empty() ? std::vector{plain} : running;
}

void forEachDaemon(const std::vector<std::string>& sockets,
                   const std::function<void(const std::string&)>& visit) {
  std::exception_ptr first;
  for (const std::string& socket : sockets) {
    try {
      visit(socket);
    } catch (const std::runtime_error&) {
      first = first ? first : std::current_exception();
    }
  }
  if (first) {
    std::rethrow_exception(first);
  }
}

int stopServices(const std::string& address) {
  const std::string plain = ipc::daemonSocket(address);
  // The relays first, or a busy VM would have one start another daemon.
  stopRelays(plain);
  if (ipc::isRemote(plain)) {
    return EXIT_SUCCESS;
  }
  bool wasRunning = false;
  for (const std::string& socket : address.empty() ? socketsOfKind(plain) : std::vector{plain}) {
    wasRunning = stopDaemon(socket) || wasRunning;
  }
  if (!wasRunning) {
    fmt::print("No daemon is running at unix:{}\n", plain);
  }
  return EXIT_SUCCESS;
}

}  // namespace tierup::server
