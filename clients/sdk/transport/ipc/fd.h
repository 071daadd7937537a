#pragma once

#include <chrono>
#include <utility>

namespace tierup::ipc {

using Clock = std::chrono::steady_clock;
inline constexpr Clock::time_point kNever = Clock::time_point::max();

/// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  ~Fd();
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    const Fd old(std::exchange(fd_, other.release()));
    return *this;
  }
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;

  explicit operator bool() const { return fd_ >= 0; }
  [[nodiscard]] int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }

  /// A close-on-exec copy, numbered well above the standard streams and the descriptors that a
  /// program expects to get next. Empty, with errno set, on failure or if this one is empty.
  [[nodiscard]] Fd raised() const;

 private:
  int fd_ = -1;
};

/// The time left, as `poll` and `epoll_wait` take it.
int millisecondsUntil(Clock::time_point deadline);

/// Waits for `poll` events, a hang-up or an error. False if the deadline passed first.
bool waitFor(int fd, int events, Clock::time_point deadline);

}  // namespace tierup::ipc
