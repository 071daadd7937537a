#include "clients/sdk/relay/watchdog.h"

#include <poll.h>
#include <unistd.h>

#include <filesystem>

#include "clients/sdk/transport/ipc/pulse.h"
#include "clients/sdk/transport/ipc/service_process.h"
#include "clients/sdk/transport/ipc/socket.h"

namespace tierup::relay {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSecondName = "pulse-";

std::string secondName(const std::string& folder, pid_t relay) {
  return folder + '/' + kSecondName + std::to_string(relay);
}

/// On a busy machine, a successor of low priority would fare no better.
bool killUnlessStarved(const ipc::ServiceProcess& service) {
  return !service.isRunnable() && service.kill();
}

}  // namespace

Watchdog::Watchdog(const std::string& socket, const DaemonDialer& dialer)
    : dialer_(dialer),
      patience_(ipc::frozenAfter().count()),
      folder_(fs::path(socket).parent_path()),
      ownName_(secondName(folder_, getpid())) {
  unlink(ownName_.c_str());
  [[maybe_unused]] const int linked = link(socket.c_str(), ownName_.c_str());
}

void Watchdog::tick(bool hasSessions) {
  ipc::beatPulse(ownName_);
  if (patience_ > 0 && ipc::Clock::now() >= nextTick_) {
    nextTick_ = ipc::Clock::now() + std::chrono::milliseconds(900);
    watchDaemon(hasSessions);
    watchRelays();
  }
}

void Watchdog::retire() const { unlink(ownName_.c_str()); }

// A daemon greets a connection from its main thread, however long its queues are.
void Watchdog::watchDaemon(bool hasSessions) {
  const std::string& socket = dialer_.connectedSocket();
  if (dialer_.address().program.empty() || dialer_.fd() < 0 ||
      (probe_ && ipc::waitFor(probe_.get(), POLLIN, ipc::Clock::now()))) {
    probe_ = {};
    return;
  }
  ++ticksSinceProbe_;
  if (probe_ && ticksSinceProbe_ >= patience_) {
    probe_ = {};
    // One that the user started is the user's to end.
    for (const ipc::ServiceProcess& daemon : ipc::findServices(ipc::kDaemonProgram)) {
      if (daemon.hasArgument("unix:" + socket) && daemon.hasArgument("--listen-fd")) {
        killUnlessStarved(daemon);
      }
    }
  } else if (!probe_ && hasSessions && ticksSinceProbe_ >= patience_ / 2) {
    ticksSinceProbe_ = 0;
    try {
      probe_ = ipc::connectTo(socket);
    } catch (const std::runtime_error&) {
      probe_ = {};
    }
  }
}

void Watchdog::watchRelays() {
  const std::set<std::string> earlier = std::exchange(suspects_, {});
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error), end; entry != end; entry.increment(error)) {
    const std::string path = entry->path();
    if (!entry->path().filename().string().starts_with(kSecondName) || !ipc::hasLostPulse(path)) {
      continue;
    }
    if (!earlier.contains(path)) {
      suspects_.insert(path);
      continue;
    }
    bool isGone = true;
    for (const ipc::ServiceProcess& relay : ipc::findServices(ipc::kRelayProgram)) {
      if (path == secondName(folder_, relay.pid) && relay.arguments.size() > 1 &&
          fs::path(relay.arguments[1]).parent_path() == folder_) {
        isGone = killUnlessStarved(relay);
      }
    }
    if (isGone) {
      unlink(path.c_str());
    }
  }
}

}  // namespace tierup::relay
