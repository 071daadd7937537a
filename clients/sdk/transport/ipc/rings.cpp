#include "clients/sdk/transport/ipc/rings.h"

#include <algorithm>
#include <cstring>

namespace tierup::ipc {
namespace {

/// Enough for most messages, which then take no new page.
constexpr size_t kKeptSize = size_t{32} << 10U;

}  // namespace

RingStream::Ring RingStream::Ring::writtenBy(Side side, size_t fileSize) {
  const size_t border = std::min(kToVmSize, fileSize / 2);
  return side == Side::Vm ? Ring{border, fileSize - border}
                          : Ring{sizeof(RingHeader), border - sizeof(RingHeader)};
}

size_t RingStream::Ring::keptEnd() const {
  return std::min(start + size, roundDownToPage(start + std::max(kKeptSize, pageSize())));
}

size_t RingStream::idleSize(size_t fileSize) {
  return Ring::writtenBy(Side::Vm, fileSize).keptEnd();
}

void RingStream::attach(Side side, Mapping memory, size_t fileSize) {
  side_ = side;
  memory_ = std::move(memory);
  out_ = Ring::writtenBy(side, fileSize);
  in_ = Ring::writtenBy(side == Side::Vm ? Side::Relay : Side::Vm, fileSize);
  prepared_ = out_.start;
}

void RingStream::close() const {
  own().life = RingEnd::kEnded;
  own().bell.ring();
}

std::optional<size_t> RingStream::write(std::string_view bytes) {
  const uint64_t unread = written_ - peer().read;
  if (unread > out_.size) {
    notePeerGone();
  }
  if (isPeerGone()) {
    errno = EPIPE;
    return std::nullopt;
  }
  if (unread == 0) {
    rewind();
  }
  const size_t offset = (written_ - origin_) % out_.size;
  const size_t place = out_.start + offset;
  size_t count = std::min({bytes.size(), out_.size - unread, out_.size - offset});
  if (!prepare(place + count)) {
    // The reader will make room, unless there has never been any.
    if (prepared_ == out_.start) {
      notePeerGone();
      return std::nullopt;
    }
    count = prepared_ - place;
  }
  if (count == 0) {
    return 0;
  }
  std::memcpy(memory_.data() + place, bytes.data(), count);
  own().written = written_ += count;
  return own().bell.ring() ? std::optional(count) : std::nullopt;
}

bool RingStream::read(std::string& input) {
  // In this order, so that a peer's last bytes are not missed.
  const bool wasPeerGone = isPeerGone();
  const uint64_t unread = peer().written - read_;
  if (unread > in_.size) {
    notePeerGone();
  }
  if (unread == 0 || unread > in_.size) {
    return unread == 0 && !wasPeerGone;
  }
  const uint64_t distance = read_ - peer().origin;
  const size_t offset = distance % in_.size;
  const size_t count = std::min(unread, in_.size - offset);
  input.append(memory_.data() + in_.start + offset, count);
  own().read = read_ += count;
  if (in_.start + distance + count >= in_.keptEnd()) {
    // The writer may be waiting for room, or have pages to free.
    own().bell.ring();
  }
  return true;
}

void RingStream::rewind() {
  if (origin_ != written_) {
    own().origin = origin_ = written_;
  }
  if (const size_t kept = out_.keptEnd(); prepared_ > kept) {
    // A last page that is not whole may be the other ring's first.
    madvise(memory_.data() + kept, roundDownToPage(prepared_ - kept), MADV_REMOVE);
    prepared_ = kept;
    if (side_ == Side::Vm) {
      memory_.resize(kept);
    }
  }
}

bool RingStream::prepare(size_t end) {
  if (end <= prepared_) {
    return true;
  }
  end = std::min(roundUpToPage(end), out_.start + out_.size);
  if (end > memory_.size() && !memory_.resize(end)) {
    return false;
  }
  const size_t first = roundDownToPage(prepared_);
  if (!memory_.populate(first, end - first)) {
    return false;
  }
  prepared_ = end;
  return true;
}

}  // namespace tierup::ipc
