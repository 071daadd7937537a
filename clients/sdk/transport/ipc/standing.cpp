#include "clients/sdk/transport/ipc/standing.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "clients/sdk/transport/ipc/control_groups.h"

namespace tierup::ipc {
namespace {

constexpr std::string_view kEnding = ".sock";

std::string stemOf(const std::string& plain) { return plain.substr(0, plain.rfind(kEnding)); }

/// The niceness, and whether the thread runs only in idle time.
std::pair<int, bool> ownPriority() {
  // The kernel's sched_attr, which glibc 2.36 does not declare.
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    std::array<uint64_t, 3> deadline;
  } own{};
  syscall(SYS_sched_getattr, 0, &own, sizeof own, 0);
  return {own.nice, own.policy == SCHED_IDLE};
}

/// Limits count by their power of two, or jobs with a limit each would have a service each.
std::string limitsMark() {
  struct Need {
    int resource;
    rlim_t ample;
  };
  constexpr std::array<Need, 7> kNeeds{{{RLIMIT_AS, RLIM_INFINITY},
                                        {RLIMIT_CPU, RLIM_INFINITY},
                                        {RLIMIT_DATA, RLIM_INFINITY},
                                        {RLIMIT_FSIZE, RLIM_INFINITY},
                                        {RLIMIT_NOFILE, 1024},
                                        {RLIMIT_NPROC, 1024},
                                        {RLIMIT_STACK, rlim_t{8} << 20U}}};
  std::string mark;
  for (const auto& [resource, ample] : kNeeds) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_max < ample) {
      mark += static_cast<char>('a' + resource) + std::to_string(std::bit_width(limit.rlim_max));
    }
  }
  return mark.empty() ? "" : "-l" + mark;
}

/// The names, and then each of them with each mark that is not empty.
void addMarks(std::vector<std::string>& names, const std::vector<std::string>& marks) {
  const size_t count = names.size();
  for (const std::string& mark : marks) {
    for (size_t each = 0; each < count && !mark.empty(); ++each) {
      names.push_back(names[each] + mark);
    }
  }
}

}  // namespace

std::vector<std::string> suitableSockets(const std::string& plain) {
  std::vector<std::string> sockets{stemOf(plain)};
  const auto [nice, isIdle] = ownPriority();
  for (int level = 1; level <= nice; ++level) {
    sockets.push_back(sockets.front() + "-n" + std::to_string(level));
  }
  addMarks(sockets, {isIdle ? "-idle" : ""});
  addMarks(sockets, {prctl(PR_GET_SECCOMP) > 0 ? "-f" : ""});
  addMarks(sockets, {limitsMark()});
  // Not their limits: those who are in another group must not use up this one's memory and time.
  for (const std::vector<ino_t>& groups : limitingGroups()) {
    std::vector<std::string> marks;
    std::ranges::transform(groups, std::back_inserter(marks),
                           [](ino_t group) { return "-g" + std::to_string(group); });
    addMarks(sockets, marks);
  }
  for (std::string& socket : sockets) {
    socket += kEnding;
  }
  return sockets;
}

bool isSocketOfKind(const std::string& path, const std::string& plain) {
  return path == plain || (path.starts_with(stemOf(plain) + '-') && path.ends_with(kEnding));
}

void shedInheritance() {
  umask(S_IRWXG | S_IRWXO);
  // A worker that is pinned to a core must not pin everyone's compiles there. Process 1 has the
  // cores that are meant for general use.
  cpu_set_t own;
  cpu_set_t usual;
  if (sched_getaffinity(0, sizeof own, &own) == 0 &&
      sched_getaffinity(1, sizeof usual, &usual) == 0 && CPU_COUNT(&own) < CPU_COUNT(&usual)) {
    sched_setaffinity(0, sizeof usual, &usual);
  }
}

}  // namespace tierup::ipc
