// The file of a recording. It is opened again for each use, since we keep no descriptor.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "clients/sdk/transport/ipc/fd.h"
#include "clients/sdk/transport/ipc/mapping.h"

namespace tierup::sdk {

class RecordingFile {
 public:
  /// Creates or empties the file. Throws std::runtime_error, also if another object has it.
  explicit RecordingFile(std::string path);

  /// Gives the file's new size, or -1 and errno, which is ESTALE if the path now names another
  /// file. Safe in a signal handler.
  [[nodiscard]] off_t append(std::string_view bytes) const;
  /// Throws std::runtime_error unless all the bytes are there.
  [[nodiscard]] std::string read(off_t offset, size_t size) const;

 private:
  void create();
  [[nodiscard]] ipc::Fd reopen(int flags) const;

  std::string path_;
  dev_t device_ = 0;
  ino_t inode_ = 0;
  /// Keeps the file open: its lock stays held, and no other file gets its inode.
  ipc::Mapping pin_;
};

}  // namespace tierup::sdk
