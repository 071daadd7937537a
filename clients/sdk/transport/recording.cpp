#include "clients/sdk/transport/recording.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/frames.h"
#include "clients/sdk/transport/ipc/process.h"

namespace tierup::sdk {

Recording::Recording() : Recording(ipc::absolutePath(ipc::environmentValue("TIERUP_RECORD"))) {}

Recording::Recording(const std::string& path) : pattern_(path) {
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

bool Recording::followFork() {
  if (!file_ || path_ == pattern_ || getpid() == owner_) {
    return false;
  }
  const ipc::KeepErrno keep;
  try {
    const std::string parents = path_;
    const off_t end = end_;
    open();
    copyFrom(parents, end);
  } catch (const std::exception& fault) {
    fail(fault.what());
  }
  return true;
}

void Recording::copyFrom(const std::string& path, off_t end) {
  constexpr off_t kStep = 1 << 16;
  const ipc::Fd source(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  // Both files start with the same line.
  while (file_ && end_ < end) {
    std::string bytes(std::min(end - end_, kStep), '\0');
    if (pread(source.get(), bytes.data(), bytes.size(), end_) != std::ssize(bytes)) {
      return fail("cannot read the start of it from " + path);
    }
    append(bytes);
  }
}

void Recording::open() {
  owner_ = getpid();
  path_ = withProcessId(pattern_);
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
    return fail(ipc::describeError(errno));
  }
  if (path_ != pattern_) {
    // The sampler writes through the same position.
    end_ = lseek(file_->get(), 0, SEEK_CUR);
  }
}

void Recording::fail(std::string_view reason) {
  error_ = ("cannot record to " + path_ + ": ").append(reason);
  file_.reset();
}

}  // namespace tierup::sdk
