#include "clients/sdk/perf_map.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "clients/sdk/settings.h"
#include "clients/sdk/transport/ipc/fd.h"

namespace tierup::sdk {

void addToPerfMap(const void* code, size_t size, std::string_view name) {
  if (!settings().writesPerfMap) {
    return;
  }
  // perf looks only there. Anyone can write to the folder, so the file must be our own.
  const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
  const ipc::Fd file(open(path.c_str(),
                          O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                          S_IRUSR | S_IWUSR));
  if (struct stat status{}; file && fstat(file.get(), &status) == 0 && status.st_uid == geteuid()) {
    dprintf(file.get(), "%p %zx %s\n", code, size, std::string(name).c_str());
  }
}

}  // namespace tierup::sdk
