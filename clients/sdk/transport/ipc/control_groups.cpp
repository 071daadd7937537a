#include "clients/sdk/transport/ipc/control_groups.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <string_view>

#include "clients/sdk/transport/ipc/fd.h"

namespace tierup::ipc {
namespace {

/// The file holds a limit if it starts with a number below `ample`.
struct Setting {
  /// In version 1, which has a hierarchy for each. Empty in version 2.
  std::string_view controller;
  const char* file;
  uint64_t ample;
};

/// Version 1 gives no limit on memory as about 2^63.
constexpr uint64_t kUnlimited = uint64_t{1} << 62U;
/// systemd gives every unit a limit on tasks, of some thousands.
constexpr uint64_t kAmpleTasks = 1024;
constexpr auto kSettings = std::to_array<Setting>({{"", "memory.max", kUnlimited},
                                                   {"", "memory.high", kUnlimited},
                                                   {"", "cpu.max", kUnlimited},
                                                   {"", "cpu.weight", 100},
                                                   {"", "cpuset.cpus", kUnlimited},
                                                   {"", "pids.max", kAmpleTasks},
                                                   {"memory", "memory.limit_in_bytes", kUnlimited},
                                                   {"cpu", "cpu.cfs_quota_us", kUnlimited},
                                                   {"cpu", "cpu.shares", 1024},
                                                   {"pids", "pids.max", kAmpleTasks}});

/// Empty if it cannot be read.
std::string textOf(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 256> part{};
  for (ssize_t size = 0; file && (size = read(file.get(), part.data(), part.size())) > 0;) {
    text.append(part.data(), size);
  }
  return text;
}

/// Removes the text up to a separator, and gives it.
std::string_view takeUntil(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

bool isLimited(const std::string& folder, const std::string& controllers) {
  return std::ranges::any_of(kSettings, [&](const Setting& setting) {
    if ((',' + controllers + ',').find(',' + std::string(setting.controller) + ',') ==
        std::string::npos) {
      return false;
    }
    const std::string text = textOf(folder + '/' + setting.file);
    uint64_t value = kUnlimited;
    std::from_chars(text.data(), text.data() + text.size(), value);
    return value < setting.ample;
  });
}

}  // namespace

std::vector<std::vector<ino_t>> limitingGroups(const std::string& membership,
                                               const std::string& mounts) {
  std::vector<std::vector<ino_t>> hierarchies;
  const std::string text = textOf(membership);
  for (std::string_view lines = text; !lines.empty();) {
    // NUMBER:CONTROLLER,...:PATH
    std::string_view path = takeUntil(lines, '\n');
    takeUntil(path, ':');
    const std::string controllers(takeUntil(path, ':'));
    // The root has limits where a container has its own group mounted there.
    std::string folder = mounts;
    folder.append("/").append(controllers);
    std::vector<ino_t> groups;
    while (!path.empty()) {
      folder.append("/").append(takeUntil(path, '/'));
      if (struct stat group{};
          isLimited(folder, controllers) && stat(folder.c_str(), &group) == 0) {
        groups.push_back(group.st_ino);
      }
    }
    if (!groups.empty()) {
      hierarchies.push_back(std::move(groups));
    }
  }
  return hierarchies;
}

}  // namespace tierup::ipc
