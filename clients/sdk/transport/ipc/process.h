// Finds and starts Tierup's programs.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clients/sdk/transport/ipc/environment.h"
#include "clients/sdk/transport/ipc/fd.h"

namespace tierup::ipc {

inline constexpr std::string_view kRelayProgram = "tierup-relay";
inline constexpr std::string_view kDaemonProgram = "tierupd";
inline constexpr std::string_view kWorkerProgram = "tierup-worker";

/// The number that the first of Launch::descriptors has in the new process.
inline constexpr int kFirstPassedFd = 3;

/// The absolute path of a program: in the `bin` of the prefix that this library is installed under,
/// or else beside the running executable, or else on PATH.
std::optional<std::string> findProgram(std::string_view name);
/// The same, but throws Misconfiguration if there is none.
std::string requireProgram(std::string_view name);

/// Bytes that change whenever the file is rebuilt or replaced.
std::string fileStamp(const std::string& path);

/// A process in a session of its own, in `/`, with default signal handling, only the environment
/// variables that Tierup reads, and no descriptor but those named here.
struct Launch {
  std::string program;
  /// With the program's name first.
  std::vector<std::string> arguments;
  /// Each from Fd::raised, so that none is in the way of another's new number.
  std::vector<int> descriptors;
  /// The file that standard error replaces. If empty, it is shared with the caller.
  std::string errorLog = "/dev/null";
};

/// Starts a child.
pid_t spawn(const Launch& launch);

/// Becomes readable when the process has ended. Empty, with errno set, on failure.
Fd watchProcess(pid_t process);

/// For a service, before it starts threads: ignores SIGPIPE, raises the limit on descriptors, and
/// returns a descriptor that becomes readable on SIGTERM, SIGINT or SIGHUP.
Fd becomeService();

}  // namespace tierup::ipc
