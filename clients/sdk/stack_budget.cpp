// tierup_stack_limit: how much of a thread's stack native recursion may use.
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "clients/sdk/tierup.h"
#include "clients/sdk/transport/own_descriptors.h"
#include "clients/sdk/transport/thread_state.h"

namespace tierup::sdk {
namespace {

/// At most this, and at most a quarter of the stack.
constexpr size_t kBudget = size_t{2} << 20U;
/// What the kernel gives a main thread's stack at the start.
constexpr size_t kStep = size_t{128} << 10U;

/// Has the kernel grow the stack to an address, if it will. A system call fails where a load would
/// crash, and this one reads its second argument before it finds the first invalid.
bool reach(uintptr_t address) {
  return syscall(SYS_rt_sigprocmask, -1L, address, nullptr, sizeof(uint64_t)) != 0 &&
         errno == EINVAL;
}

bool describeThread(pthread_attr_t& attributes, bool isMainThread) {
  bool isDescribed = false;
  const auto describe = [&, thread = pthread_self()] {
    isDescribed = pthread_getattr_np(thread, &attributes) == 0;
  };
  try {
    // For the main thread, the C library reads /proc/self/maps.
    isMainThread ? withOwnDescriptors(describe) : describe();
  } catch (const std::exception&) {
    return false;
  }
  return isDescribed;
}

/// The main thread's stack grows on demand, within limits that the program may lower at any time.
/// What it has grown to stays, so native code gets the budget in steps, each once the stack
/// reaches twice as deep. The other half is for the C code that the deepest frame calls.
class StackBudget {
 public:
  /// On a fiber's stack there is no telling how much room is left.
  uintptr_t limitAt(uintptr_t here) {
    if (here < limit_ && limit_ > lowest_) [[unlikely]] {
      extend(here);
    }
    return here < top_ ? limit_ : UINTPTR_MAX;
  }

 private:
  [[gnu::noinline]] void extend(uintptr_t here) {
    const KeepThreadState keep;
    if (top_ == 0) {
      measure();
    }
    while (here < limit_ && limit_ > lowest_) {
      const uintptr_t next = std::max(limit_ - std::max(top_ - limit_, kStep), lowest_);
      if (reach(next - (top_ - next))) {
        limit_ = next;
      } else {
        lowest_ = limit_;
      }
    }
  }

  void measure() {
    const bool isMainThread = gettid() == getpid();
    pthread_attr_t attributes;
    if (!describeThread(attributes, isMainThread)) {
      lowest_ = limit_;
      return;
    }
    void* bottom = nullptr;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
    top_ = reinterpret_cast<uintptr_t>(bottom) + size;
    lowest_ = top_ - std::min(size / 4, kBudget);
    limit_ = isMainThread ? top_ : lowest_;
  }

  uintptr_t top_ = 0;
  uintptr_t limit_ = UINTPTR_MAX;
  /// What the limit may yet come down to.
  uintptr_t lowest_ = 0;
};

}  // namespace
}  // namespace tierup::sdk

uintptr_t tierup_stack_limit() {
  thread_local tierup::sdk::StackBudget budget;
  return budget.limitAt(reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
}
