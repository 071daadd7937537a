#include "server/tool/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "proto/tierup.pb.h"
#include "regions/codec.h"
#include "regions/invalid_input.h"
#include "regions/print.h"
#include "server/client_model.h"
#include "server/failed_task.h"
#include "server/stopwatch.h"
#include "server/timings.h"
#include "server/tool/recording_reader.h"
#include "server/worker.pb.h"
#include "server/worker_process.h"

namespace tierup::server {
namespace {

struct Format {
  worker::Output output;
  /// What starts a comment, so that the whole output stays valid in its language.
  std::string_view comment;
};

Format formatOf(Emit emit) {
  switch (emit) {
    case Emit::Hir:
      return {worker::OUTPUT_HIR, "#"};
    case Emit::Dot:
      return {worker::OUTPUT_DOT, "//"};
    case Emit::Llvm:
      return {worker::OUTPUT_LLVM, ";"};
    case Emit::Asm:
      return {worker::OUTPUT_ASM, "#"};
    case Emit::Region:
    case Emit::Size:
      break;
  }
  return {worker::OUTPUT_BLOB, "#"};
}

class Replay {
 public:
  explicit Replay(const ReplayOptions& options) : options_(options), reader_(options.recording) {
    if (options.emit != Emit::Region) {
      worker_.emplace(program_.emplace(WorkerOptions{.memoryMiB = 0, .nice = 0}));
      worker_->prepare();
    }
  }

  int run() {
    uint64_t count = 0;
    bool anyChosen = false;
    bool anyFailed = false;
    while (const std::optional<Request> request = nextRequest()) {
      if (const uint64_t index = count++; isChosen(index, *request)) {
        anyChosen = true;
        anyFailed = !show(index, *request) || anyFailed;
      }
    }
    checkChoice(count, anyChosen);
    return anyFailed ? EXIT_FAILURE : EXIT_SUCCESS;
  }

 private:
  std::optional<Request> nextRequest() {
    while (const std::optional<std::string> bytes = reader_.next()) {
      try {
        const wire::ClientMessage message = parseClientMessage(*bytes);
        if (message.has_description()) {
          model_ = {};
        }
        if (std::optional<Request> request = model_.apply(message)) {
          return request;
        }
      } catch (const InvalidInput& fault) {
        reader_.fail(fault.what());
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool isChosen(uint64_t index, const Request& request) const {
    return (options_.requests.empty() || std::ranges::count(options_.requests, index) > 0) &&
           model_.functionName(request).find(options_.function) != std::string::npos;
  }

  void checkChoice(uint64_t count, bool anyChosen) const {
    for (const uint64_t index : options_.requests) {
      if (index >= count) {
        throw std::runtime_error(fmt::format("there is no request {}: {} has {}, numbered from 0",
                                             index, options_.recording, count));
      }
    }
    if (!anyChosen && !options_.function.empty()) {
      throw std::runtime_error(
          fmt::format("no request is for a function whose name contains {:?}", options_.function));
    }
    if (count == 0) {
      fmt::print(stderr, "tierup: {} has no requests: nothing got hot\n", options_.recording);
    }
  }

  /// False if the request failed.
  bool show(uint64_t index, const Request& request) {
    const std::string title =
        fmt::format("request {}: {:?} at {}", index, model_.functionName(request), request.offset);
    const worker::Result result = compile(request);
    if (result.has_failure()) {
      std::fflush(stdout);
      fmt::print(stderr, "tierup: {}: {}\n", title, result.failure());
      return false;
    }
    const std::string_view comment = formatOf(options_.emit).comment;
    fmt::print("{} {}\n", comment, title);
    if (options_.times) {
      fmt::print("{} stages (ms): {}\n", comment, formatTimings(result.stages()));
      if (!result.passes().empty()) {
        fmt::print("{} passes (ms): {}\n", comment, formatTimings(result.passes()));
      }
    }
    fmt::print("{}\n", result.output());
    return true;
  }

  worker::Result compile(const Request& request) {
    worker::Result result;
    Stopwatch watch;
    Selection selection;
    try {
      selection = selectRegion(model_.vm(), model_.profile(), request, options_.regions);
    } catch (const std::runtime_error& fault) {
      result.set_failure(fault.what());
      return result;
    }
    worker::Timing& selecting = *result.add_stages();
    selecting.set_name("select");
    selecting.set_milliseconds(watch.lap());
    if (options_.emit == Emit::Region) {
      result.set_output(printSelection(model_.vm(), selection));
      return result;
    }
    result.MergeFrom(worker_->run(taskFor(selection.region)));
    if (options_.emit == Emit::Size && result.has_output()) {
      result.set_output(fmt::format("{} ops, {} bytes\n", selection.size, result.output().size()));
    }
    return result;
  }

  [[nodiscard]] worker::Task taskFor(const Region& region) const {
    worker::Task task;
    task.set_description(*model_.description());
    task.set_region(encodeRegion(region));
    *task.mutable_settings() = encodeOptions(options_.compile);
    task.set_output(formatOf(options_.emit).output);
    task.set_unoptimized(options_.unoptimized);
    task.set_each_pass(options_.eachPass);
    return task;
  }

  const ReplayOptions& options_;
  RecordingReader reader_;
  ClientModel model_;
  std::optional<WorkerProgram> program_;
  std::optional<WorkerProcess> worker_;
};

/// It keeps the daemon's settings, with which it failed.
int replayTask(worker::Task task, const ReplayOptions& options) {
  task.set_output(formatOf(options.emit).output);
  task.set_unoptimized(options.unoptimized);
  task.set_each_pass(options.eachPass);
  const WorkerProgram program({.memoryMiB = 0, .nice = 0});
  const worker::Result result = WorkerProcess(program).run(task);
  if (result.has_failure()) {
    throw std::runtime_error(result.failure());
  }
  fmt::print("{}\n", task.output() == worker::OUTPUT_BLOB
                         ? fmt::format("{} bytes", result.output().size())
                         : result.output());
  return EXIT_SUCCESS;
}

}  // namespace

int replay(const ReplayOptions& options) {
  const std::optional<worker::Task> task = readFailedTask(options.recording);
  return task ? replayTask(*task, options) : Replay(options).run();
}

}  // namespace tierup::server
