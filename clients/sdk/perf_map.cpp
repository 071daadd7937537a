#include "clients/sdk/perf_map.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <string>

#include "clients/sdk/settings.h"
#include "clients/sdk/transport/guest_file.h"
#include "clients/sdk/transport/ipc/fd.h"
#include "clients/sdk/transport/own_descriptors.h"

namespace tierup::sdk {

void addToPerfMap(std::span<const std::byte> code, std::string_view name) {
  if (!settings().writesPerfMap) {
    return;
  }
  // perf looks only there. Anyone can write to the folder, so the file must be our own.
  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  std::array<char, 48> place{};
  std::snprintf(place.data(), place.size(), "%p %zx ", static_cast<const void*>(code.data()),
                code.size());
  const std::string line = std::string(place.data()).append(name) + '\n';
  callWithOwnDescriptors([&] {
    constexpr int kFlags = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    const ipc::Fd file(open(path.c_str(), kFlags, S_IRUSR | S_IWUSR));
    struct stat status{};
    if (file && fstat(file.get(), &status) == 0 && status.st_uid == geteuid()) {
      writeQuietly(file.get(), line);
    }
  });
}

}  // namespace tierup::sdk
