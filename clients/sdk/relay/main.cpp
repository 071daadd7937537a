// tierup-relay: carries VMs' sockets over gRPC, which must stay out of their processes.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <span>

#include "clients/sdk/relay/relay.h"
#include "clients/sdk/transport/ipc/about.h"

namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr const char* kUsage =
    "usage: tierup-relay RELAY_SOCKET DAEMON_SOCKET [DAEMON_PROGRAM]\n"
    "       tierup-relay RELAY_SOCKET HOST:PORT CERTIFICATE KEY AUTHORITY\n"
    "A VM starts this program, with the listening socket as descriptor 3.\n"
    "`tierup stop` ends it.\n";

constexpr milliseconds kRelayIdleExit = seconds(30);

}  // namespace

int main(int argc, char** argv) try {
  using namespace tierup;
  const std::span arguments(argv, static_cast<size_t>(argc));
  if (ipc::printsAbout(argc, argv, ipc::kRelayProgram, kUsage)) {
    return EXIT_SUCCESS;
  }
  if (argc != 3 && argc != 4 && argc != 6) {
    static_cast<void>(std::fputs(kUsage, stderr));
    return EXIT_FAILURE;
  }
  const ipc::Fd signals = ipc::becomeService();
  ipc::Listener listener(ipc::Fd(ipc::kFirstPassedFd), arguments[1]);
  const seconds idleExit = relay::daemonIdleExit();
  relay::DaemonDialer dialer({.socket = arguments[2],
                              .program = argc == 4 ? arguments[3] : "",
                              .idleExit = idleExit,
                              .tls = argc == 6
                                         ? ipc::TlsFiles{arguments[3], arguments[4], arguments[5]}
                                         : ipc::TlsFiles()});
  dialer.startEarly();
  // The relay leaves first, so that it never opens a session on a daemon that is leaving.
  relay::serve(listener, dialer, signals, std::min(kRelayIdleExit, milliseconds(idleExit) / 2));
} catch (const std::exception& fault) {
  static_cast<void>(
      std::fputs(("tierup-relay: " + std::string(fault.what()) + '\n').c_str(), stderr));
  return EXIT_FAILURE;
}
