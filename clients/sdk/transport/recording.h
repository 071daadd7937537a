// Writes a VM's messages to a file, for the `tierup` tool. docs/daemon.md defines the format.
//
// No call here throws or changes errno.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "clients/sdk/transport/ipc/frames.h"
#include "clients/sdk/transport/recording_file.h"

namespace tierup::sdk {

class Recording {
 public:
  /// Records to the file that TIERUP_RECORD names, or nowhere if that is unset.
  Recording();
  /// Replaces the file, unless another Recording is writing to it: a program's subprocesses
  /// inherit TIERUP_RECORD. An empty path records nothing. The last %p in it stands for the
  /// process id.
  explicit Recording(const std::string& path);

  /// Appends a serialized message, unbuffered. A forked child appends nothing to its parent's file.
  void write(std::string_view message, ipc::FrameKind kind = ipc::FrameKind::Message);
  /// In a forked child, if the path has a %p: goes on in a file of its own, which starts with all
  /// that the parent had written. Says whether it has tried that.
  bool followFork();

  [[nodiscard]] bool isOpen() const { return file_ != nullptr; }
  [[nodiscard]] const std::shared_ptr<const RecordingFile>& file() const { return file_; }
  /// Why the file could not be opened or written, or empty.
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  void open();
  void copyFrom(const RecordingFile& source, off_t end);
  void append(std::string_view bytes);
  void fail(std::string_view reason);

  std::string pattern_;
  std::string path_;
  std::shared_ptr<const RecordingFile> file_;
  pid_t owner_ = 0;
  /// Of the last frame that this object wrote.
  off_t end_ = 0;
  std::string error_;
};

}  // namespace tierup::sdk
