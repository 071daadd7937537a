#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <ctime>

namespace tierup::ipc {

/// A futex in shared memory, with which one process tells another to look again. The listener
/// takes the count, then looks, then waits. A call that the system refuses gives false.
class Bell {
 public:
  [[nodiscard]] uint32_t count() const { return count_; }

  bool ring() {
    ++count_;
    return syscall(SYS_futex, &count_, FUTEX_WAKE, 1) >= 0;
  }

  /// Returns when the count is another, at the timeout if there is one, or earlier.
  bool wait(uint32_t count, const timespec* timeout = nullptr) {
    return syscall(SYS_futex, &count_, FUTEX_WAIT, count, timeout) == 0 || errno == EAGAIN ||
           errno == EINTR || errno == ETIMEDOUT;
  }

 private:
  std::atomic<uint32_t> count_;
};

}  // namespace tierup::ipc
