#include "server/private_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/fd.h"

namespace tierup::server {

void writePrivateFile(const std::string& path, std::string_view content) {
  constexpr mode_t kPrivate = S_IRUSR | S_IWUSR;
  const auto require = [&](bool hasWorked) {
    if (!hasWorked) {
      ipc::throwCannot("write " + path);
    }
  };
  const ipc::Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, kPrivate));
  struct stat status{};
  require(file && fstat(file.get(), &status) == 0);
  // It may have been there before, and may be a terminal or a pipe.
  if (S_ISREG(status.st_mode)) {
    require(fchmod(file.get(), kPrivate) == 0 && ftruncate(file.get(), 0) == 0);
  }
  while (!content.empty()) {
    const ssize_t count = write(file.get(), content.data(), content.size());
    require(count >= 0);
    content.remove_prefix(count);
  }
}

void requireNoOtherWriter(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    return;
  }
  if (status.st_uid != geteuid()) {
    throw std::runtime_error(
        fmt::format("{} is not used, since another user (uid {}) owns it. Give --cache-dir a "
                    "folder of your own",
                    path, status.st_uid));
  }
  // With an access control list, the group's bits cover every user and group that it names.
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    throw std::runtime_error(fmt::format(
        "{} is not used, since {} can write to it. Choose another --cache-dir, or, if you trust "
        "what it holds, run chmod go-w on it",
        path, (status.st_mode & S_IWOTH) != 0 ? "any user" : "its group"));
  }
}

}  // namespace tierup::server
