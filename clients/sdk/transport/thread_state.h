#pragma once

#include <pthread.h>

#include <cerrno>
#include <new>

#include "clients/sdk/transport/float_state.h"

namespace tierup::sdk {

/// For work on a thread of the program's. The end of the scope puts back errno and the
/// floating-point flags, and until then no system call is a cancellation point.
class KeepThreadState {
 public:
  KeepThreadState() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelState_); }
  /// An asynchronous cancellation that came meanwhile unwinds from here.
  ~KeepThreadState() noexcept(false) {
    if (FloatState() != floatState_) {
      floatState_.restore();
    }
    errno = errno_;
    pthread_setcancelstate(cancelState_, nullptr);
  }
  KeepThreadState(const KeepThreadState&) = delete;
  KeepThreadState& operator=(const KeepThreadState&) = delete;

 private:
  int errno_ = errno;
  FloatState floatState_;
  int cancelState_ = PTHREAD_CANCEL_ENABLE;
};

/// For work that the program must not notice. It is dropped if memory runs out.
template <typename Work>
void runGuarded(const Work& work) {
  const KeepThreadState keep;
  try {
    work();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the interpreter goes on
  }
}

/// Whether the program has asked for SIGFPE on some floating-point exception.
inline bool trapsFloatExceptions() { return FloatState().traps(); }

}  // namespace tierup::sdk
