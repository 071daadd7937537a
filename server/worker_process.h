// The parent's side of a tierup-worker process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <stop_token>
#include <string>

#include "clients/sdk/transport/ipc/frames.h"

namespace tierup::worker {
class Result;
class Task;
}  // namespace tierup::worker

namespace tierup::server {

struct WorkerOptions {
  /// Empty for tierup-worker, beside this program or on PATH.
  std::string program;
  /// Wall time for one task.
  double timeoutSeconds = 60;
  /// 0 for no limit.
  uint32_t memoryMiB = 2048;
  /// Added to the parent's nice value.
  int nice = 5;
};

/// What a process is for, which decides its name and its claim on the CPU.
enum class WorkerKind : uint8_t {
  Optimizing,  ///< With the options' nice value.
  FirstTier,   ///< With the parent's: its tasks are short, and a program gains from each at once.
  Idle,        ///< It runs only when nothing else wants the CPU.
};

/// Bytes that differ between builds of a program, and not between copies: its first page, which
/// has the linker's build id.
std::string buildOf(const std::string& program);

/// The workers' executable, held open so that a rebuild cannot mix two builds in one daemon.
class WorkerProgram {
 public:
  /// Throws if there is none.
  explicit WorkerProgram(WorkerOptions options);

  [[nodiscard]] const WorkerOptions& options() const { return options_; }
  [[nodiscard]] std::string build() const;
  /// Starts a child that serves the socket, under the options' limits.
  [[nodiscard]] pid_t start(const ipc::Fd& socket, WorkerKind kind) const;

 private:
  WorkerOptions options_;
  ipc::Fd file_;
};

/// Runs one task at a time. The process does not outlive the thread that started it.
class WorkerProcess {
 public:
  explicit WorkerProcess(const WorkerProgram& program, WorkerKind kind = WorkerKind::Optimizing)
      : program_(program), kind_(kind) {}
  ~WorkerProcess() { kill(); }
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;

  /// Starts a process unless a good one runs, without waiting for it to load. Throws on failure.
  void prepare();
  /// A crash, a hang and a stop all give a failure, and the next task a new process.
  worker::Result run(const worker::Task& task, const std::stop_token& stop = {});
  /// The CPU time that its processes have used since the last call.
  double takeCpuSeconds();

 private:
  [[nodiscard]] double cpuSeconds() const;
  std::string exchange(const std::string& task, const std::stop_token& stop);
  /// Returns the process's wait status.
  int kill();

  const WorkerProgram& program_;
  WorkerKind kind_;
  ipc::FrameSocket socket_;
  pid_t pid_ = 0;
  unsigned tasksRun_ = 0;
  /// What ended processes used, less what `takeCpuSeconds` has given.
  double untakenSeconds_ = 0;
  /// Whether a failure now would be the task's doing.
  bool isAtFault_ = false;
};

/// A worker's exit status when an allocation fails.
inline constexpr int kOutOfMemoryStatus = 12;

}  // namespace tierup::server
