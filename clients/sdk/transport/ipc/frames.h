// Messages on a byte stream: between VM and relay, between daemon and worker, and in recordings.
//
// A frame is its payload's size (4 bytes, little-endian), its kind (1 byte), and the payload.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "clients/sdk/transport/ipc/fd.h"

namespace tierup::ipc {

/// Recordings store these numbers.
enum class FrameKind : uint8_t {
  /// A serialized protobuf message.
  Message = 1,
  /// From the relay: the session is over, and the payload says why.
  Ended = 2,
  /// As Ended, because of a Misconfiguration.
  Refused = 3,
  /// To the relay: exit.
  Stop = 4,
  /// In a recording: an Event of journal.proto.
  Event = 5,
  /// To the relay, with the memfd of a VM's rings: carry a session over them.
  Session = 6,
  /// The same, but only stay until they are closed.
  Hold = 7,
  /// As Ended, because of a certificate, which may yet be renewed.
  Untrusted = 8,
};

inline constexpr size_t kFrameHeaderSize = 5;
/// The largest payload, and the largest gRPC message.
inline constexpr size_t kMaxMessageSize = size_t{16} << 20;

/// A recording is this text, its format's version in decimal, a newline, and frames.
inline constexpr std::string_view kRecordingMagic = "tierup recording ";
inline constexpr unsigned kRecordingVersion = 1;

struct FrameHeader {
  size_t size = 0;
  FrameKind kind{};
};

struct Frame {
  FrameKind kind{};
  std::string payload;
};

/// Throws if the payload is too large.
void appendFrame(std::string& out, FrameKind kind, std::string_view payload);
/// Reads the first kFrameHeaderSize bytes. Throws if they announce too large a payload.
FrameHeader parseFrameHeader(std::string_view bytes);

/// Frames in both directions over a stream of bytes. No call blocks, or raises SIGPIPE.
class FrameStream {
 public:
  virtual ~FrameStream() = default;
  FrameStream(const FrameStream&) = delete;
  FrameStream& operator=(const FrameStream&) = delete;

  void queue(FrameKind kind, std::string_view payload);
  /// Sends as much as the stream takes. On an error, which errno has, drops everything and returns
  /// false.
  bool flush();
  [[nodiscard]] size_t queuedBytes() const { return output_.size() - sent_; }

  /// The next frame, if all of it has arrived.
  std::optional<Frame> next();
  /// `next` has reached the end of the peer's data.
  [[nodiscard]] bool hasEnded() const { return hasEnded_; }

 protected:
  FrameStream() = default;
  FrameStream(FrameStream&&) = default;
  FrameStream& operator=(FrameStream&&) = default;

 private:
  /// Gives how many bytes it took, or nothing, with errno set. Each `flush` calls it at least once.
  virtual std::optional<size_t> write(std::string_view bytes) = 0;
  /// Appends some of what has arrived, if anything has. False at the end of the stream.
  virtual bool read(std::string& input) = 0;

  std::optional<Frame> takeBuffered();
  bool fill();

  std::string input_;
  size_t taken_ = 0;
  std::string output_;
  size_t sent_ = 0;
  bool hasEnded_ = false;
};

class FrameSocket final : public FrameStream {
 public:
  FrameSocket() = default;
  explicit FrameSocket(Fd socket) { attach(std::move(socket)); }

  /// Frames can be queued before there is a socket.
  void attach(Fd socket) { socket_ = std::move(socket); }
  [[nodiscard]] const Fd& socket() const { return socket_; }

  /// Flushes, and waits for the next frame. Gives none at the deadline or once `hasEnded`.
  std::optional<Frame> await(Clock::time_point deadline);

 private:
  std::optional<size_t> write(std::string_view bytes) override;
  bool read(std::string& input) override;

  Fd socket_;
};

}  // namespace tierup::ipc
