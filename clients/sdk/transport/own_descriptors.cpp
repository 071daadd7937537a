// With one thread, it is enough to block signals. With more, the work runs in a task with a
// descriptor table of its own, while the caller sleeps. The task borrows the caller's stack and
// thread-local storage, so it has the caller's locks and its place in malloc, and to the C library
// and to sanitizers it is that thread. A new thread would deadlock in `dlopen` under a library's
// constructor, and get a 64 MiB arena.
#include "clients/sdk/transport/own_descriptors.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/rseq.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include <csignal>
#include <cstdint>
#include <exception>
#include <system_error>

extern "C" int tierupRunTask(void (*work)(void*), void* data, unsigned long cloneFlags);
// NOLINTBEGIN(readability-identifier-naming): ThreadSanitizer's, if the host has it
extern "C" [[gnu::weak]] void AnnotateIgnoreWritesBegin(const char* file, int line);
extern "C" [[gnu::weak]] void AnnotateIgnoreWritesEnd(const char* file, int line);
// NOLINTEND(readability-identifier-naming)

namespace tierup::sdk {
namespace {

/// Blocks cancellation and signals for a scope, the C library's own too. SIGSYS stays as it is,
/// since a sandbox may answer our system calls in its handler.
class Undisturbed {
 public:
  Undisturbed() : error_(change(SIG_BLOCK, ~(uint64_t{1} << (SIGSYS - 1)), &previous_)) {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelState_);
  }
  /// An asynchronous cancellation that came meanwhile unwinds from here.
  ~Undisturbed() noexcept(false) {
    if (error_ == 0) {
      change(SIG_SETMASK, previous_, nullptr);
    }
    pthread_setcancelstate(cancelState_, nullptr);
  }
  Undisturbed(const Undisturbed&) = delete;
  Undisturbed& operator=(const Undisturbed&) = delete;

  [[nodiscard]] int error() const { return error_; }

 private:
  static int change(int how, uint64_t set, uint64_t* previous) {
    return syscall(SYS_rt_sigprocmask, how, &set, previous, sizeof(set)) == 0 ? 0 : errno;
  }

  uint64_t previous_ = 0;
  int error_;
  int cancelState_ = PTHREAD_CANCEL_ENABLE;
};

struct Job {
  void (*work)(void*);
  void* data;
  int error = 0;
};

/// The C library only knows whether there has ever been another.
bool isOnlyThread() {
  constexpr nlink_t kFolderWithOneEntry = 3;
  struct stat threads{};
  return __libc_single_threaded != 0 ||
         (stat("/proc/self/task", &threads) == 0 && threads.st_nlink == kFolderWithOneEntry);
}

/// The standard streams stay, so that no socket of ours gets what a library prints.
void leaveTableAndWork(void* data) {
  Job& job = *static_cast<Job*>(data);
  if (close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0) {
    job.work(job.data);
  } else {
    job.error = errno;
  }
}

int runInTask(Job job) {
  // As a thread it is nobody's child, and ends with the process.
  constexpr unsigned long kThread =
      CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | CLONE_CHILD_CLEARTID;
  if (AnnotateIgnoreWritesBegin != nullptr && AnnotateIgnoreWritesEnd != nullptr) {
    // ThreadSanitizer knows of one table. With a copy of it, the task takes no number that is in
    // use, and another thread that takes the same one meanwhile must not be reported.
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    const int error = tierupRunTask(job.work, job.data, kThread);
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
    return error;
  }
  const int error = tierupRunTask(leaveTableAndWork, &job, kThread | CLONE_FILES);
  // Without `close_range` it takes a copy of the whole table, as `fork` would.
  return job.error == 0 ? error : tierupRunTask(job.work, job.data, kThread);
}

/// The C library is told to leave restartable sequences alone so that an allocator can have them,
/// as TCMalloc does. Its caches for each CPU would be corrupted by a task that the kernel does not
/// restart.
bool mallocMayNeedRealThread() {
  return __rseq_size == 0 && syscall(SYS_rseq, nullptr, 0, 0, 0) != 0 && errno == EINVAL;
}

/// Then this thread may hold the loader's lock.
bool isCalledByLoader() {
  bool isFound = false;
  const auto visit = [](_Unwind_Context* frame, void* found) {
    dl_find_object object{};
    *static_cast<bool*>(found) |=
        _dl_find_object(reinterpret_cast<void*>(_Unwind_GetIP(frame)), &object) == 0 &&
        reinterpret_cast<uintptr_t>(object.dlfo_map_start) == getauxval(AT_BASE);
    return _URC_NO_REASON;
  };
  _Unwind_Backtrace(visit, &isFound);
  return isFound;
}

int runInRealThread(Job job) {
  if (isCalledByLoader()) {
    return EDEADLK;
  }
  const auto start = [](void* data) -> void* {
    leaveTableAndWork(data);
    return nullptr;
  };
  pthread_t thread{};
  if (const int error = pthread_create(&thread, nullptr, start, &job); error != 0) {
    return error;
  }
  pthread_join(thread, nullptr);
  return job.error;
}

int run(Job job, bool allocates) {
  const Undisturbed scope;
  if (scope.error() != 0) {
    return scope.error();
  }
  if (isOnlyThread()) {
    job.work(job.data);
    return 0;
  }
  return allocates && mallocMayNeedRealThread() ? runInRealThread(job) : runInTask(job);
}

}  // namespace

void withOwnDescriptors(const std::function<void()>& work) {
  std::exception_ptr fault;
  auto guarded = [&] {
    try {
      work();
    } catch (const std::exception&) {
      fault = std::current_exception();
    }
  };
  const auto call = [](void* data) { (*static_cast<decltype(guarded)*>(data))(); };
  if (const int error = run({call, &guarded}, true); error != 0) {
    throw std::system_error(error, std::generic_category(), "cannot get descriptors of our own");
  }
  if (fault) {
    std::rethrow_exception(fault);
  }
}

void callWithOwnDescriptors(void (*work)(void*), void* data) {
  if (const int error = run({work, data}, false); error != 0) {
    errno = error;
  }
}

}  // namespace tierup::sdk
