#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace tierup::ipc {

/// For each hierarchy, the groups of this process that limit its memory, CPU or tasks, the
/// outermost first. Each is the inode of its folder, which is the same in every namespace. It opens
/// files.
std::vector<std::vector<ino_t>> limitingGroups(const std::string& membership = "/proc/self/cgroup",
                                               const std::string& mounts = "/sys/fs/cgroup");

}  // namespace tierup::ipc
