// tierup-worker: runs the tasks that its parent sends. The only program that contains LLVM.

#include <sys/prctl.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "clients/sdk/transport/ipc/about.h"
#include "clients/sdk/transport/ipc/frames.h"
#include "clients/sdk/transport/ipc/process.h"
#include "server/worker/task_runner.h"
#include "server/worker_process.h"

namespace {

using namespace tierup;

constexpr const char* kUsage = "tierup-worker is started by tierupd and by `tierup compile`.\n";

void serve(ipc::FrameSocket parent) {
  server::TaskRunner runner;
  while (const std::optional<ipc::Frame> frame = parent.await(ipc::kNever)) {
    worker::Task task;
    if (!task.ParseFromString(frame->payload)) {
      return;
    }
    worker::Result result = runner.run(task);
    // Half, so that a Reply has room for its other fields.
    if (result.ByteSizeLong() > ipc::kMaxMessageSize / 2) {
      result.set_failure("the output is too large");
    }
    parent.queue(ipc::FrameKind::Message, result.SerializeAsString());
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (ipc::printsAbout(argc, argv, ipc::kWorkerProgram, kUsage)) {
    return EXIT_SUCCESS;
  }
  struct stat passed{};
  if (argc > 2 || fstat(ipc::kFirstPassedFd, &passed) != 0 || !S_ISSOCK(passed.st_mode)) {
    std::fputs(kUsage, stderr);
    return EXIT_FAILURE;
  }
  // A hung compile would never see the socket close.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // It was started by way of a descriptor, whose number would be its name.
  prctl(PR_SET_NAME, argc > 1 ? argv[1] : std::string(ipc::kWorkerProgram).c_str());
  // An exception must not unwind through LLVM.
  std::set_new_handler([] { std::_Exit(server::kOutOfMemoryStatus); });
  serve(ipc::FrameSocket(ipc::Fd(ipc::kFirstPassedFd)));
  return EXIT_SUCCESS;
}
