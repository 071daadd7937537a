#include "clients/sdk/transport/guest_file.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>

#include "clients/sdk/transport/ipc/error.h"

namespace tierup::sdk {
namespace {

/// Drops a signal that this thread has blocked and has just caused.
void discard(int signal) {
  const ipc::KeepErrno keep;
  const uint64_t set = uint64_t{1} << (signal - 1);
  const timespec noWait{};
  syscall(SYS_rt_sigtimedwait, &set, nullptr, &noWait, sizeof(set));
}

}  // namespace

bool writeQuietly(int fd, std::string_view bytes) {
  sigset_t raised;
  sigset_t previous;
  sigset_t pending;
  sigemptyset(&raised);
  sigaddset(&raised, SIGPIPE);
  sigaddset(&raised, SIGXFSZ);
  sigemptyset(&pending);
  if (const int error = pthread_sigmask(SIG_BLOCK, &raised, &previous); error != 0) {
    errno = error;
    return false;
  }
  sigpending(&pending);
  ssize_t count = 0;
  while (!bytes.empty() && (count = syscall(SYS_write, fd, bytes.data(), bytes.size())) > 0) {
    bytes.remove_prefix(static_cast<size_t>(count));
  }
  if (count < 0 && (errno == EPIPE || errno == EFBIG)) {
    if (const int signal = errno == EPIPE ? SIGPIPE : SIGXFSZ; sigismember(&pending, signal) == 0) {
      discard(signal);
    }
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return bytes.empty();
}

std::string withProcessId(std::string path) {
  if (const size_t mark = path.rfind("%p"); mark != std::string::npos) {
    path.replace(mark, 2, std::to_string(getpid()));
  }
  return path;
}

}  // namespace tierup::sdk
