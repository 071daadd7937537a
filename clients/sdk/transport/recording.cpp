#include "clients/sdk/transport/recording.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/frames.h"
#include "clients/sdk/transport/ipc/process.h"

namespace tierup::sdk {

Recording::Recording() : Recording(ipc::absolutePath(ipc::environmentValue("TIERUP_RECORD"))) {}

Recording::Recording(const std::string& path) : path_(path) {
  if (!path.empty()) {
    const ipc::KeepErrno keep;
    open();
  }
}

void Recording::write(std::string_view message, ipc::FrameKind kind) {
  if (!file_ || getpid() != owner_) {
    return;
  }
  const ipc::KeepErrno keep;
  try {
    if (!file_->isStillOurs()) {
      return fail("the program closed it");
    }
    std::string frame;
    ipc::appendFrame(frame, kind, message);
    append(frame);
  } catch (const std::exception& fault) {
    fail(fault.what());
  }
}

void Recording::open() {
  owner_ = getpid();
  constexpr int kFlags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
  // It holds source. A file that was there before loses its mode with its content.
  constexpr mode_t kPrivate = S_IRUSR | S_IWUSR;
  ipc::Fd opened = ipc::Fd(::open(path_.c_str(), kFlags, kPrivate)).raised();
  struct stat file{};
  if (opened && fstat(opened.get(), &file) == 0 && !S_ISREG(file.st_mode)) {
    // A pipe could stall the VM, or raise SIGPIPE.
    fail("it is not a regular file");
  } else if (opened && flock(opened.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fail("another VM is recording to it");
  } else if (!opened || fchmod(opened.get(), kPrivate) != 0 || ftruncate(opened.get(), 0) != 0) {
    fail(ipc::describeError(errno));
  } else {
    file_.emplace(std::move(opened));
    append(std::string(ipc::kRecordingMagic) + std::to_string(ipc::kRecordingVersion) + '\n');
  }
}

void Recording::append(std::string_view bytes) {
  if (!writeQuietly(file_->get(), bytes)) {
    fail(ipc::describeError(errno));
  }
}

void Recording::fail(std::string_view reason) {
  error_ = ("cannot record to " + path_ + ": ").append(reason);
  file_.reset();
}

}  // namespace tierup::sdk
