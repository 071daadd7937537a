// A short-lived go-between starts the service and leaves it an orphan. If the caller would adopt
// that, the go-between starts a keeper instead, which is the service's parent and adopts whatever
// it leaves. Go-between and keeper have no exit signal, which hides them from the program's `wait`.
// The service cannot hide that way itself, since `exec` gives it SIGCHLD again.
#include "clients/sdk/transport/ipc/detach.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <vector>

#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/mapping.h"
#include "clients/sdk/transport/ipc/spawner.h"

extern "C" [[noreturn]] void tierupKeepOrphans(pid_t host, size_t pageSize);
/// `clone` by its other name. ThreadSanitizer takes each call of the first for a fork, and aborts.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int __clone(int (*start)(void*), void* stack, int flags, void* data, ...);

namespace tierup::ipc {
namespace {

constexpr size_t kStackSize = size_t{64} << 10U;

/// Reaped when the next one starts.
std::atomic<pid_t> lastKeeper = 0;

constinit thread_local bool isWithinDetach = false;

struct Errand {
  Spawner spawner;
  pid_t host = getpid();
  bool needsKeeper = false;
  /// The go-between has the upper half, and the keeper the lower.
  std::vector<char> stacks = std::vector<char>(2 * kStackSize);
  int error = 0;
};

bool hasChildren() {
  siginfo_t child{};
  return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 || errno != ECHILD;
}

/// After unshare(CLONE_NEWPID), the next child is the new namespace's process 1, and its end is the
/// namespace's.
bool startsChildrenInAnotherNamespace() {
  struct stat own{};
  struct stat theirs{};
  return stat("/proc/thread-self/ns/pid", &own) == 0 &&
         (stat("/proc/thread-self/ns/pid_for_children", &theirs) != 0 ||
          own.st_ino != theirs.st_ino);
}

/// The service is not the program's, and goes on to serve others.
void liftSoftLimits() {
  constexpr rlim_t kUsualStack = rlim_t{8} << 20U;
  for (const auto resource : {RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_NOFILE,
                              RLIMIT_NPROC, RLIMIT_STACK}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) {
      limit.rlim_cur =
          std::min(limit.rlim_max, resource == RLIMIT_STACK ? kUsualStack : RLIM_INFINITY);
      setrlimit(resource, &limit);
    }
  }
}

/// It has a copy of the program's memory, in which other threads may have left any lock held.
int runKeeper(void* data) {
  const Errand& errand = *static_cast<Errand*>(data);
  prctl(PR_SET_NAME, kKeeperName);
  prctl(PR_SET_CHILD_SUBREAPER, 1L);
  prctl(PR_SET_PDEATHSIG, long{SIGCHLD});
  static_cast<void>(signal(SIGCHLD, SIG_DFL));
  setsid();
  // If that fails, the service's socket closes here, and its client sees that.
  errand.spawner.run();
  closefrom(0);
  [[maybe_unused]] const int moved = chdir("/");
  tierupKeepOrphans(errand.host, pageSize());
}

/// It shares the program's memory, while the calling thread is suspended.
int runGoBetween(void* data) {
  Errand& errand = *static_cast<Errand*>(data);
  liftSoftLimits();
  if (!errand.needsKeeper) {
    errand.error = errand.spawner.run();
    return 0;
  }
  // From here it gets our lack of an exit signal, and none of the C library's registrations with
  // the kernel, which point into memory that it is about to unmap.
  const pid_t keeper = __clone(runKeeper, &errand.stacks[kStackSize], CLONE_PARENT, data);
  errand.error = keeper < 0 ? errno : 0;
  lastKeeper = keeper;
  return 0;
}

/// Gives 0 or the error.
int sendGoBetween(Errand& errand) {
  const auto send = [&](int flags) {
    return __clone(runGoBetween, errand.stacks.data() + errand.stacks.size(),
                   CLONE_VM | CLONE_VFORK | flags, &errand);
  };
  pid_t goBetween = send(CLONE_FILES);
  if (goBetween < 0 && errno == EINVAL) {
    // An emulator such as QEMU makes only ordinary children.
    goBetween = send(SIGCHLD);
  }
  if (goBetween < 0) {
    return errno;
  }
  waitpid(goBetween, nullptr, __WALL);
  return errand.error;
}

int detach(Errand& errand) {
  if (const pid_t keeper = lastKeeper; keeper > 0) {
    waitpid(keeper, nullptr, WNOHANG | __WCLONE);
  }
  if (!adoptsOrphans()) {
    return sendGoBetween(errand);
  }
  // A subreaper with no descendants misses no orphan if it steps aside for a moment.
  if (errand.host != 1 && !hasChildren() && prctl(PR_SET_CHILD_SUBREAPER, 0L) == 0) {
    const int error = sendGoBetween(errand);
    prctl(PR_SET_CHILD_SUBREAPER, 1L);
    return error;
  }
  errand.needsKeeper = true;
  return sendGoBetween(errand);
}

}  // namespace

bool adoptsOrphans() {
  int isSubreaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &isSubreaper);
  return isSubreaper != 0 || getpid() == 1;
}

bool isDetaching() { return isWithinDetach; }

void spawnDetached(const Launch& launch) {
  const std::string action = "start " + launch.arguments.front();
  if (startsChildrenInAnotherNamespace()) {
    throw std::runtime_error("cannot " + action + " in the program's new PID namespace");
  }
  Errand errand{Spawner(launch)};
  // The program's signal handlers must not run in our processes.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  int error = pthread_sigmask(SIG_SETMASK, &all, &previous);
  if (error == 0) {
    isWithinDetach = true;
    error = detach(errand);
    isWithinDetach = false;
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }
  if (error != 0) {
    throwCannot(action, error);
  }
}

}  // namespace tierup::ipc
