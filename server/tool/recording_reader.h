#pragma once

#include <cstddef>
#include <fstream>
#include <optional>
#include <string>

#include "clients/sdk/transport/ipc/frames.h"

namespace tierup::server {

/// Reads what sdk::Recording wrote. Errors are thrown, and name the file.
class RecordingReader {
 public:
  explicit RecordingReader(std::string path);

  /// The next serialized ClientMessage, or none at the end.
  std::optional<std::string> next();
  /// The next frame of any kind, or none at the end.
  std::optional<ipc::Frame> nextFrame();
  /// Throws an error about the frame that was read last.
  [[noreturn]] void fail(const std::string& reason) const;

 private:
  void readHeader();
  /// Fewer bytes only at the end of the file.
  std::string read(size_t size);

  std::string path_;
  std::ifstream file_;
  size_t frames_ = 0;
};

}  // namespace tierup::server
