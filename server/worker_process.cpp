#include "server/worker_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>

#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/process.h"
#include "server/worker.pb.h"

namespace tierup::server {
namespace {

/// Whatever LLVM leaks must not add up to the memory limit and fail an innocent task.
constexpr unsigned kTasksPerProcess = 2000;
constexpr int kLowestPriority = 19;

std::string pathOfDescriptor(int fd) { return fmt::format("/proc/self/fd/{}", fd); }

std::string describeDeath(int status) {
  if (WIFSIGNALED(status)) {
    const char* name = sigdescr_np(WTERMSIG(status));
    return fmt::format("the worker died of signal {} ({})", WTERMSIG(status),
                       name != nullptr ? name : "unnamed");
  }
  return WEXITSTATUS(status) == kOutOfMemoryStatus
             ? "the worker ran out of memory"
             : fmt::format("the worker exited with status {}", WEXITSTATUS(status));
}

/// Any other signal comes from outside.
bool isFault(int signal) {
  constexpr std::array kFaults{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
  return std::ranges::count(kFaults, signal) != 0;
}

void lowerPriority(pid_t pid, int increment) {
  const int nice = std::min(getpriority(PRIO_PROCESS, 0) + increment, kLowestPriority);
  setpriority(PRIO_PROCESS, static_cast<id_t>(pid), nice);
  // Where the kernel shares the CPU out by session, only the session's nice value counts.
  std::ofstream(fmt::format("/proc/{}/autogroup", pid)) << nice;
}

}  // namespace

WorkerProgram::WorkerProgram(WorkerOptions options) : options_(std::move(options)) {
  if (options_.program.empty()) {
    options_.program = ipc::requireProgram(ipc::kWorkerProgram);
  }
  file_ = ipc::Fd(open(options_.program.c_str(), O_PATH | O_CLOEXEC)).raised();
  if (!file_ || access(options_.program.c_str(), X_OK) != 0) {
    ipc::throwCannot("run " + options_.program);
  }
}

std::string buildOf(const std::string& program) {
  constexpr size_t kPage = 4096;
  std::string start(kPage, '\0');
  std::ifstream(program, std::ios::binary).read(start.data(), kPage);
  return start;
}

std::string WorkerProgram::build() const { return buildOf(pathOfDescriptor(file_.get())); }

pid_t WorkerProgram::start(const ipc::Fd& socket, WorkerKind kind) const {
  std::vector<std::string> arguments{options_.program};
  if (kind != WorkerKind::Optimizing) {
    arguments.emplace_back(kind == WorkerKind::Idle ? "tierup-idle" : "tierup-first");
  }
  const pid_t pid = ipc::spawn({.program = pathOfDescriptor(ipc::kFirstPassedFd + 1),
                                .arguments = std::move(arguments),
                                .descriptors = {socket.get(), file_.get()},
                                .errorLog = ""});
  if (options_.memoryMiB > 0) {
    const rlim_t bytes = rlim_t{options_.memoryMiB} << 20;
    const rlimit limit{bytes, bytes};
    prlimit(pid, RLIMIT_DATA, &limit, nullptr);
  }
  if (kind == WorkerKind::Idle) {
    lowerPriority(pid, kLowestPriority - getpriority(PRIO_PROCESS, 0));
    const sched_param none{};
    sched_setscheduler(pid, SCHED_IDLE, &none);
  } else if (kind == WorkerKind::Optimizing && options_.nice > 0) {
    lowerPriority(pid, options_.nice);
  }
  return pid;
}

void WorkerProcess::prepare() {
  if (pid_ != 0 && tasksRun_ < kTasksPerProcess &&
      !ipc::waitFor(socket_.socket().get(), POLLIN, ipc::Clock::now())) {
    return;
  }
  kill();
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    ipc::throwCannot("make a socket for a worker");
  }
  socket_.attach(ipc::Fd(ends[0]));
  pid_ = program_.start(ipc::Fd(ends[1]).raised(), kind_);
}

worker::Result WorkerProcess::run(const worker::Task& task, const std::stop_token& stop) {
  worker::Result result;
  try {
    isAtFault_ = false;
    prepare();
    isAtFault_ = true;
    ++tasksRun_;
    if (!result.ParseFromString(exchange(task.SerializeAsString(), stop)) ||
        result.outcome_case() == worker::Result::OUTCOME_NOT_SET) {
      throw std::runtime_error("the worker's answer makes no sense");
    }
  } catch (const std::runtime_error& fault) {
    kill();
    result.set_failure(fault.what());
    result.set_is_transient(!isAtFault_);
  }
  return result;
}

double WorkerProcess::takeCpuSeconds() {
  const double live = cpuSeconds();
  return std::exchange(untakenSeconds_, -live) + live;
}

double WorkerProcess::cpuSeconds() const {
  clockid_t clock{};
  timespec used{};
  if (pid_ != 0 && clock_getcpuclockid(pid_, &clock) == 0) {
    clock_gettime(clock, &used);
  }
  return static_cast<double>(used.tv_sec) + (static_cast<double>(used.tv_nsec) / std::nano::den);
}

std::string WorkerProcess::exchange(const std::string& task, const std::stop_token& stop) {
  const std::chrono::duration<double> timeout(program_.options().timeoutSeconds);
  const double usedBefore = cpuSeconds();
  socket_.queue(ipc::FrameKind::Message, task);
  std::optional<ipc::Frame> answer;
  {
    const std::stop_callback interrupt(stop, [pid = pid_] { ::kill(pid, SIGKILL); });
    answer = socket_.await(ipc::Clock::now() + std::chrono::ceil<ipc::Clock::duration>(timeout));
  }
  if (answer) {
    return std::move(answer->payload);
  }
  if (socket_.hasEnded()) {
    const int status = kill();
    isAtFault_ = !WIFSIGNALED(status) || isFault(WTERMSIG(status));
    throw std::runtime_error(describeDeath(status));
  }
  // A process that was stopped, or starved of the CPU, says nothing about its task.
  isAtFault_ = cpuSeconds() - usedBefore > timeout.count() / 2;
  throw std::runtime_error(fmt::format("the compile took over {} s", timeout.count()));
}

int WorkerProcess::kill() {
  int status = 0;
  untakenSeconds_ += cpuSeconds();
  if (const pid_t pid = std::exchange(pid_, 0); pid != 0) {
    ::kill(pid, SIGKILL);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
  }
  socket_ = {};
  tasksRun_ = 0;
  return status;
}

}  // namespace tierup::server
