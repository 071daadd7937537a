// Finds this user's relays and daemons without their help, to end those that are frozen.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "clients/sdk/transport/ipc/fd.h"

namespace tierup::ipc {

struct ServiceProcess {
  pid_t pid = 0;
  /// With the program's path first.
  std::vector<std::string> arguments;
  /// Its folder in /proc, which no later process with that number has.
  Fd folder;

  [[nodiscard]] bool hasArgument(std::string_view argument) const;
  /// Whether its main thread waits for nothing but a CPU.
  [[nodiscard]] bool isRunnable() const;
  /// False if the signal could not be sent.
  [[nodiscard]] bool kill() const;
};

std::vector<ServiceProcess> findServices(std::string_view program);

}  // namespace tierup::ipc
