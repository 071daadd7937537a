#include "clients/sdk/transport/ipc/frames.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <stdexcept>

namespace tierup::ipc {
namespace {

constexpr size_t kSizeBytes = kFrameHeaderSize - 1;
constexpr size_t kReadSize = 8192;

void checkSize(size_t size) {
  if (size > kMaxMessageSize) {
    throw std::runtime_error("a message of " + std::to_string(size) +
                             " bytes is over the limit of " + std::to_string(kMaxMessageSize));
  }
}

/// Drops a buffer's used part once that is most of it, so that each byte moves about once.
void compact(std::string& buffer, size_t& used) {
  if (used > buffer.size() / 2) {
    buffer.erase(0, used);
    buffer.shrink_to_fit();
    used = 0;
  }
}

}  // namespace

void appendFrame(std::string& out, FrameKind kind, std::string_view payload) {
  checkSize(payload.size());
  for (size_t i = 0; i < kSizeBytes; ++i) {
    out.push_back(static_cast<char>(payload.size() >> (8 * i)));
  }
  out.push_back(static_cast<char>(kind));
  out.append(payload);
}

FrameHeader parseFrameHeader(std::string_view bytes) {
  FrameHeader header{.kind = static_cast<FrameKind>(bytes[kSizeBytes])};
  for (size_t i = 0; i < kSizeBytes; ++i) {
    header.size |= size_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
  }
  checkSize(header.size);
  return header;
}

void FrameStream::queue(FrameKind kind, std::string_view payload) {
  appendFrame(output_, kind, payload);
}

bool FrameStream::flush() {
  std::optional<size_t> count;
  do {
    count = write(std::string_view(output_).substr(sent_));
    sent_ += count.value_or(queuedBytes());
  } while (queuedBytes() > 0 && count != 0);
  compact(output_, sent_);
  return count.has_value();
}

std::optional<Frame> FrameStream::next() {
  std::optional<Frame> frame = takeBuffered();
  while (!frame && fill()) {
    frame = takeBuffered();
  }
  return frame;
}

std::optional<Frame> FrameStream::takeBuffered() {
  const std::string_view bytes = std::string_view(input_).substr(taken_);
  if (bytes.size() < kFrameHeaderSize) {
    return std::nullopt;
  }
  const FrameHeader header = parseFrameHeader(bytes);
  if (bytes.size() - kFrameHeaderSize < header.size) {
    return std::nullopt;
  }
  Frame frame{header.kind, std::string(bytes.substr(kFrameHeaderSize, header.size))};
  taken_ += kFrameHeaderSize + header.size;
  compact(input_, taken_);
  return frame;
}

bool FrameStream::fill() {
  const size_t before = input_.size();
  hasEnded_ = hasEnded_ || !read(input_);
  return input_.size() > before;
}

std::optional<Frame> FrameSocket::await(Clock::time_point deadline) {
  for (;;) {
    flush();
    std::optional<Frame> frame = next();
    const int events = queuedBytes() > 0 ? POLLIN | POLLOUT : POLLIN;
    if (frame || hasEnded() || !waitFor(socket_.get(), events, deadline)) {
      return frame;
    }
  }
}

std::optional<size_t> FrameSocket::write(std::string_view bytes) {
  if (bytes.empty()) {
    return 0;
  }
  const ssize_t count =
      send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count >= 0) {
    return count;
  }
  return errno == EAGAIN || errno == ENOBUFS ? std::optional<size_t>(0) : std::nullopt;
}

bool FrameSocket::read(std::string& input) {
  std::array<char, kReadSize> chunk;  // Not zeroed: an idle poll must stay cheap.
  const ssize_t count = recv(socket_.get(), chunk.data(), chunk.size(), MSG_DONTWAIT);
  if (count > 0) {
    input.append(chunk.data(), static_cast<size_t>(count));
  }
  return count > 0 || (count < 0 && errno == EAGAIN);
}

}  // namespace tierup::ipc
