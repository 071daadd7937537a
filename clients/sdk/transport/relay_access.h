// Finds or starts the relay for the daemon that TIERUP_SERVER names.
#pragma once

#include "clients/sdk/transport/ipc/fd.h"

namespace tierup::sdk {

/// Empty if it should be tried again. Throws ipc::Misconfiguration or std::runtime_error.
ipc::Fd connectToRelay();

/// A relay that a child starts is an orphan, and a process that adopts orphans would get it as a
/// child. So such a process keeps a relay running for its children.
void holdRelayIfReaper();
/// Does that now, and before each `fork`. Call it once.
void startRelayBeforeReaperForks();

}  // namespace tierup::sdk
