// Frames between a VM and the relay, through a ring for each direction in a memfd that both map.
// The VM then needs no descriptor.
//
//   | RingHeader | ring to the VM | ring to the relay |
//
// A writer starts at the front again whenever its ring is empty, and frees the pages that a burst
// took. The VM maps the last ring only as far as it has written. Neither end trusts the memory:
// each keeps its own positions, and takes an impossible one for the end of the stream.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "clients/sdk/transport/ipc/bell.h"
#include "clients/sdk/transport/ipc/frames.h"
#include "clients/sdk/transport/ipc/mapping.h"

namespace tierup::ipc {

/// Part of the name of the relay's socket. Raise it when the layout or the greeting changes.
inline constexpr int kRingVersion = 1;

/// The fields of tierup.proto's Report, in order.
using Counters = std::array<uint64_t, 3>;

/// What one end writes. Positions count the bytes of the whole stream.
struct alignas(64) RingEnd {
  std::atomic<uint64_t> written;
  /// The position that is at the front of the ring that this end writes.
  std::atomic<uint64_t> origin;
  std::atomic<uint64_t> read;
  /// 0 at first, and has kEnded once this end writes no more. The relay's is a robust futex: it
  /// holds a thread's id once the relay listens, and the kernel sets kEnded if that dies.
  std::atomic<uint32_t> life;
  /// For the other end to wait on.
  Bell bell;
  /// The VM's. The relay looks each second, so they cost the VM no message.
  std::array<std::atomic<uint64_t>, std::tuple_size_v<Counters>> counters;

  static constexpr uint32_t kEnded = FUTEX_OWNER_DIED;
};

struct RingHeader {
  RingEnd vm;
  RingEnd relay;
};

class RingStream : public FrameStream {
 public:
  enum class Side : uint8_t { Vm, Relay };

  static constexpr size_t kToVmSize = size_t{256} << 10U;
  /// The sizes that the memfd may have. It is the largest, unless RLIMIT_FSIZE is less.
  static constexpr size_t kSmallest = 512;
  static constexpr size_t kLargest = kToVmSize + (size_t{2} << 20U);

  /// How much of a memfd the VM maps at first. The relay maps all of it.
  static size_t idleSize(size_t fileSize);

  /// Frames can be queued before there is memory.
  void attach(Side side, Mapping memory, size_t fileSize);
  [[nodiscard]] bool isAttached() const { return static_cast<bool>(memory_); }
  /// Forgets the memory, and leaves the addresses alone.
  void disown() { memory_.release(); }

  [[nodiscard]] RingEnd& own() const { return side_ == Side::Vm ? header().vm : header().relay; }
  [[nodiscard]] RingEnd& peer() const { return side_ == Side::Vm ? header().relay : header().vm; }

  /// Tells the other end that no more comes. Any thread may call these three.
  void close() const;
  /// For a peer that went without a word. What it wrote can still be read.
  void notePeerGone() { isPeerGone_ = true; }
  [[nodiscard]] bool isPeerGone() const {
    return isPeerGone_ || (peer().life & RingEnd::kEnded) != 0;
  }

 private:
  struct Ring {
    size_t start = 0;
    size_t size = 0;

    static Ring writtenBy(Side side, size_t fileSize);
    /// The offset in the file up to which pages stay when it is empty.
    [[nodiscard]] size_t keptEnd() const;
  };

  [[nodiscard]] RingHeader& header() const {
    return *reinterpret_cast<RingHeader*>(memory_.data());
  }
  std::optional<size_t> write(std::string_view bytes) override;
  bool read(std::string& input) override;
  void rewind();
  bool prepare(size_t end);

  Side side_ = Side::Vm;
  Mapping memory_;
  Ring out_;
  Ring in_;
  uint64_t written_ = 0;
  uint64_t origin_ = 0;
  uint64_t read_ = 0;
  /// The offset in the file up to which `out_` is mapped and has pages.
  size_t prepared_ = 0;
  std::atomic<bool> isPeerGone_ = false;
};

}  // namespace tierup::ipc
