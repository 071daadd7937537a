#include "clients/sdk/transport/relay_access.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <mutex>
#include <optional>

#include "clients/sdk/transport/guest_file.h"
#include "clients/sdk/transport/ipc/address.h"
#include "clients/sdk/transport/ipc/detach.h"
#include "clients/sdk/transport/ipc/socket.h"
#include "clients/sdk/transport/process_lock.h"
#include "clients/sdk/transport/thread_state.h"

namespace tierup::sdk {

void holdRelayIfReaper() {
  const KeepThreadState keep;
  if (!ipc::adoptsOrphans()) {
    return;
  }
  const std::scoped_lock lock(processLock());
  try {
    // A relay stays for as long as anything is connected to it.
    static auto& held = *new std::optional<GuestFile>;
    if (!held || !held->isStillOurs() || ipc::waitFor(held->get(), POLLRDHUP, ipc::Clock::now())) {
      held.emplace(connectToRelay());
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a child that gets hot says why
  }
}

ipc::Fd connectToRelay() {
  const std::string address = ipc::environmentValue(ipc::kServerVariable);
  const std::string daemon = ipc::daemonSocket(address);
  if (!address.empty() && !ipc::isRemote(daemon) && access(daemon.c_str(), F_OK) != 0 &&
      errno == ENOENT) {
    throw std::runtime_error("no daemon listens on unix:" + daemon);
  }
  const std::string relay = ipc::relaySocket(daemon);
  return ipc::connectOrStart(relay, [&] {
    ipc::Launch launch{.program = ipc::requireProgram(ipc::kRelayProgram)};
    launch.arguments = {launch.program, relay, daemon};
    if (address.empty()) {
      launch.arguments.push_back(ipc::requireProgram(ipc::kDaemonProgram));
    } else if (ipc::isRemote(daemon)) {
      const ipc::TlsFiles files = ipc::clientTlsFiles();
      launch.arguments.insert(launch.arguments.end(),
                              {files.certificate, files.key, files.authority});
    }
    return launch;
  });
}

void startRelayBeforeReaperForks() {
  // The lock's own handler must be registered first, so that it runs after this one.
  processLock();
  pthread_atfork(holdRelayIfReaper, nullptr, nullptr);
  // `vfork` and `posix_spawn` run no handler.
  holdRelayIfReaper();
}

}  // namespace tierup::sdk
