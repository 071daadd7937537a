// Starts a service from inside a program, which must not notice.
#pragma once

#include "clients/sdk/transport/ipc/process.h"

namespace tierup::ipc {

inline constexpr const char* kKeeperName = "tierup-keeper";

/// Whether this is process 1 of a PID namespace, or a subreaper.
bool adoptsOrphans();

/// Whether this thread is within `spawnDetached`, or is one of the processes that it makes.
bool isDetaching();

/// Starts a process that never becomes the caller's child: there is no SIGCHLD, and nothing that
/// `wait` sees. Returns before the program's libraries are loaded.
void spawnDetached(const Launch& launch);

}  // namespace tierup::ipc
