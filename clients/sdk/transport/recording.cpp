#include "clients/sdk/transport/recording.h"

#include <unistd.h>

#include <algorithm>

#include "clients/sdk/transport/guest_file.h"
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
    const std::shared_ptr<const RecordingFile> parents = file_;
    const off_t end = end_;
    open();
    copyFrom(*parents, end);
  } catch (const std::exception& fault) {
    fail(fault.what());
  }
  return true;
}

void Recording::copyFrom(const RecordingFile& source, off_t end) {
  constexpr off_t kStep = 1 << 16;
  // Both files start with the same line.
  while (file_ && end_ < end) {
    append(source.read(end_, std::min(end - end_, kStep)));
  }
}

void Recording::open() {
  owner_ = getpid();
  path_ = withProcessId(pattern_);
  try {
    file_ = std::make_shared<RecordingFile>(path_);
  } catch (const std::runtime_error& fault) {
    return fail(fault.what());
  }
  append(std::string(ipc::kRecordingMagic) + std::to_string(ipc::kRecordingVersion) + '\n');
}

void Recording::append(std::string_view bytes) {
  end_ = file_->append(bytes);
  if (end_ < 0) {
    fail(errno == ESTALE ? "another file has taken its name" : ipc::describeError(errno));
  }
}

void Recording::fail(std::string_view reason) {
  error_ = ("cannot record to " + path_ + ": ").append(reason);
  file_.reset();
}

}  // namespace tierup::sdk
