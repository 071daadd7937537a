// tierup-relay: carries VMs' messages over gRPC, which must stay out of their processes.

#include <sys/socket.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <vector>

#include "clients/sdk/relay/relay.h"
#include "clients/sdk/transport/ipc/about.h"
#include "clients/sdk/transport/ipc/standing.h"

namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr const char* kUsage =
    "usage: tierup-relay RELAY_SOCKET DAEMON DAEMON_PROGRAM CERTIFICATE KEY AUTHORITY\n"
    "DAEMON is a socket or HOST:PORT. An argument that does not apply is empty.\n"
    "A VM starts this program, with the listening socket as descriptor 3.\n"
    "`tierup stop` ends it.\n";

constexpr milliseconds kRelayIdleExit = seconds(30);
constexpr size_t kArgumentCount = 7;
/// A greeting that waits has a descriptor in flight, even after its VM has ended. Once a user has
/// more of those than RLIMIT_NOFILE, usually 1024, the user's programs can send none.
constexpr int kMostWaitingVms = 512;

/// A VM of release 081fb76 leaves out the empty ones. That release's relay, which has no rings,
/// exits at once when it gets all.
std::vector<std::string> withEmptyArguments(std::vector<std::string> arguments) {
  if (arguments.size() == 3 || arguments.size() == 4) {
    arguments.resize(kArgumentCount);
  } else if (arguments.size() == 6) {
    arguments.insert(arguments.begin() + 3, "");
  }
  return arguments;
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace tierup;
  const std::vector<std::string> arguments = withEmptyArguments({argv, argv + argc});
  if (ipc::printsAbout(argc, argv, ipc::kRelayProgram, kUsage)) {
    return EXIT_SUCCESS;
  }
  if (arguments.size() != kArgumentCount) {
    static_cast<void>(std::fputs(kUsage, stderr));
    return EXIT_FAILURE;
  }
  const ipc::Fd signals = ipc::becomeService();
  ipc::shedInheritance();
  ipc::Listener listener(ipc::Fd(ipc::kFirstPassedFd), arguments[1]);
  listen(listener.fd(), kMostWaitingVms);
  const seconds idleExit = relay::daemonIdleExit();
  relay::DaemonDialer dialer({.socket = arguments[2],
                              .program = arguments[3],
                              .idleExit = idleExit,
                              .tls = {arguments[4], arguments[5], arguments[6]}});
  dialer.startEarly();
  // The relay leaves first, so that it never opens a session on a daemon that is leaving.
  relay::serve(listener, dialer, signals, std::min(kRelayIdleExit, milliseconds(idleExit) / 2));
} catch (const std::exception& fault) {
  static_cast<void>(
      std::fputs(("tierup-relay: " + std::string(fault.what()) + '\n').c_str(), stderr));
  return EXIT_FAILURE;
}
