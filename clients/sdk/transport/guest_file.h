// Files and sockets that we use from inside a program. It may close descriptors that it did not
// open, and get their numbers again. The number is then the program's, and we must not touch it.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <utility>

#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/fd.h"

namespace tierup::sdk {

/// Tells an open file of ours from any that the program opens.
class FileIdentity {
 public:
  FileIdentity() = default;
  explicit FileIdentity(int fd);

  /// Safe in a signal handler.
  [[nodiscard]] bool isAt(int fd) const;

 private:
  dev_t device_ = 0;
  ino_t inode_ = 0;
};

/// A descriptor that is closed only if it is still ours.
class GuestFile {
 public:
  explicit GuestFile(ipc::Fd file) : file_(std::move(file)), identity_(file_.get()) {}
  ~GuestFile() {
    if (!isStillOurs()) {
      file_.release();
    }
  }
  GuestFile(const GuestFile&) = delete;
  GuestFile& operator=(const GuestFile&) = delete;

  /// Safe in a signal handler.
  [[nodiscard]] bool isStillOurs() const { return identity_.isAt(file_.get()); }
  [[nodiscard]] int get() const { return file_.get(); }
  [[nodiscard]] ipc::Fd copy() const { return file_.raised(); }

 private:
  ipc::Fd file_;
  FileIdentity identity_;
};

/// Writes all the bytes, or sets errno and returns false. Raises neither SIGPIPE nor, past
/// RLIMIT_FSIZE, SIGXFSZ. Safe in a signal handler, and no cancellation point.
bool writeQuietly(int fd, std::string_view bytes);

/// The path with this process's id in place of its last %p, if it has one.
std::string withProcessId(std::string path);

}  // namespace tierup::sdk
