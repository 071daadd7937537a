#include "server/tool/recording_reader.h"

#include <fmt/format.h>

#include <charconv>

#include "clients/sdk/transport/ipc/error.h"

namespace tierup::server {

RecordingReader::RecordingReader(std::string path)
    : path_(std::move(path)), file_(path_, std::ios::binary) {
  if (!file_) {
    ipc::throwCannot("open " + path_);
  }
  readHeader();
}

std::optional<std::string> RecordingReader::next() {
  while (std::optional<ipc::Frame> frame = nextFrame()) {
    // A later release may add kinds of frame without a new version.
    if (frame->kind == ipc::FrameKind::Message) {
      return std::move(frame->payload);
    }
  }
  return std::nullopt;
}

std::optional<ipc::Frame> RecordingReader::nextFrame() {
  const std::string bytes = read(ipc::kFrameHeaderSize);
  if (bytes.empty()) {
    return std::nullopt;
  }
  ++frames_;
  if (bytes.size() < ipc::kFrameHeaderSize) {
    fail("the file is truncated");
  }
  ipc::FrameHeader header;
  try {
    header = ipc::parseFrameHeader(bytes);
  } catch (const std::runtime_error& fault) {
    fail(std::string("the file is damaged: ") + fault.what());
  }
  std::string payload = read(header.size);
  if (payload.size() < header.size) {
    fail("the file is truncated");
  }
  return ipc::Frame{header.kind, std::move(payload)};
}

void RecordingReader::fail(const std::string& reason) const {
  throw std::runtime_error(fmt::format("{}: message {}: {}", path_, frames_, reason));
}

void RecordingReader::readHeader() {
  constexpr size_t kMaxDigits = 9;
  const bool hasMagic = read(ipc::kRecordingMagic.size()) == ipc::kRecordingMagic;
  std::string digits;
  std::string next = read(1);
  for (; digits.size() < kMaxDigits && next >= "0" && next <= "9"; next = read(1)) {
    digits += next;
  }
  if (hasMagic && next.empty()) {
    throw std::runtime_error(path_ + ": the file is truncated");
  }
  unsigned version = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), version);
  if (!hasMagic || next != "\n" || version == 0) {
    throw std::runtime_error(path_ + " is not a recording; set TIERUP_RECORD=FILE to make one");
  }
  if (version > ipc::kRecordingVersion) {
    throw std::runtime_error(
        fmt::format("{} is a recording of version {}, and this tierup reads up to version {}",
                    path_, version, ipc::kRecordingVersion));
  }
}

std::string RecordingReader::read(size_t size) {
  std::string bytes(size, '\0');
  file_.read(bytes.data(), static_cast<std::streamsize>(size));
  if (file_.bad()) {
    ipc::throwCannot("read " + path_);
  }
  bytes.resize(static_cast<size_t>(file_.gcount()));
  return bytes;
}

}  // namespace tierup::server
