#pragma once

#include <sys/stat.h>

#include <utility>

#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/fd.h"

namespace tierup::sdk {

/// A file that we hold open in a program, which may close descriptors that it did not open and get
/// their numbers again. The number is then the program's, and is not closed.
class GuestFile {
 public:
  explicit GuestFile(ipc::Fd file) : file_(std::move(file)) { fstat(file_.get(), &identity_); }
  ~GuestFile() {
    if (!isStillOurs()) {
      file_.release();
    }
  }
  GuestFile(const GuestFile&) = delete;
  GuestFile& operator=(const GuestFile&) = delete;

  /// Safe in a signal handler.
  [[nodiscard]] bool isStillOurs() const {
    const ipc::KeepErrno keep;
    struct stat now{};
    return fstat(file_.get(), &now) == 0 && now.st_dev == identity_.st_dev &&
           now.st_ino == identity_.st_ino;
  }
  [[nodiscard]] int get() const { return file_.get(); }
  [[nodiscard]] ipc::Fd copy() const { return file_.raised(); }

 private:
  ipc::Fd file_;
  struct stat identity_{};
};

}  // namespace tierup::sdk
