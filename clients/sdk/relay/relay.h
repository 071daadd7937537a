#pragma once

#include <chrono>

#include "clients/sdk/relay/daemon_dialer.h"
#include "clients/sdk/transport/ipc/socket.h"

namespace tierup::relay {

/// Links each VM that connects to the daemon. Ends the process when `signals` is readable, when it
/// is asked to, when it has no VM and either `idleExit` passes or the daemon goes away, or when it
/// keeps a VM's host waiting.
[[noreturn]] void serve(ipc::Listener& listener, DaemonDialer& dialer, const ipc::Fd& signals,
                        ipc::Clock::duration idleExit);

}  // namespace tierup::relay
