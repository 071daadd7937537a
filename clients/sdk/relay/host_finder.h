#pragma once

#include <sys/types.h>

#include <map>
#include <string>

namespace tierup::relay {

/// Tells a process that has the SDK from any other, by the note in one of its files.
class HostFinder {
 public:
  /// False also if this user may not look at the process.
  bool hostsVm(pid_t process);

 private:
  /// Whether each file that was looked at has the note.
  std::map<std::string, bool> files_;
};

}  // namespace tierup::relay
