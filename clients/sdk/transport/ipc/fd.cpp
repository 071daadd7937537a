#include "clients/sdk/transport/ipc/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdint>

#include "clients/sdk/transport/ipc/error.h"

namespace tierup::ipc {

Fd::~Fd() {
  if (fd_ >= 0) {
    const KeepErrno keep;
    close(fd_);
  }
}

Fd Fd::raised() const {
  // From 64 up the kernel must grow its table, which stalls a threaded process for milliseconds.
  constexpr int kPreferred = 48;
  constexpr int kLowest = 10;
  if (fd_ < 0) {
    return {};
  }
  const int copy = fcntl(fd_, F_DUPFD_CLOEXEC, kPreferred);
  return Fd(copy >= 0 ? copy : fcntl(fd_, F_DUPFD_CLOEXEC, kLowest));
}

int millisecondsUntil(Clock::time_point deadline) {
  if (deadline == kNever) {
    return -1;
  }
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  return static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT_MAX));
}

bool waitFor(int fd, int events, Clock::time_point deadline) {
  pollfd watched{.fd = fd, .events = static_cast<short>(events)};
  int ready = 0;
  do {
    ready = poll(&watched, 1, millisecondsUntil(deadline));
  } while (ready < 0 && errno == EINTR && Clock::now() < deadline);
  return ready > 0;
}

}  // namespace tierup::ipc
