#include "server/worker/task_runner.h"

#include <optional>

#include "first_tier/compiler.h"
#include "hir/builder.h"
#include "hir/dot.h"
#include "hir/text.h"
#include "proto/tierup.pb.h"
#include "regions/codec.h"
#include "regions/wire.h"
#include "server/compile_options.h"
#include "server/stopwatch.h"

namespace tierup::server {
namespace {

void record(worker::Timing& timing, std::string_view name, double milliseconds) {
  timing.set_name(std::string(name));
  timing.set_milliseconds(milliseconds);
}

std::string printGraph(const hir::Graph& graph, worker::Output output) {
  return output == worker::OUTPUT_DOT ? hir::printDot(graph) : hir::print(graph);
}

std::string printStep(std::string_view step, const hir::Graph& graph, worker::Output output) {
  return (output == worker::OUTPUT_DOT ? "// after " : "# after ") + std::string(step) + '\n' +
         printGraph(graph, output);
}

}  // namespace

/// What is worth keeping between the tasks of one VM.
struct TaskRunner::Target {
  Vm vm;
  CompileOptions options;
  /// Made when it is first needed: printing HIR works for any machine.
  std::optional<backend::Compiler> compiler;
  first_tier::Compiler firstTier{vm};
};

worker::Result TaskRunner::run(const worker::Task& task) {
  worker::Result result;
  try {
    result.set_output(compile(task, result));
  } catch (const std::exception& fault) {
    result.set_failure(fault.what());
  }
  return result;
}

std::shared_ptr<TaskRunner::Target> TaskRunner::targetFor(const worker::Task& task) {
  const std::string settings = task.settings().SerializeAsString();
  std::string key = std::to_string(settings.size()) + ' ' + settings + task.description();
  if (const std::shared_ptr<Target>* known = targets_.find(key)) {
    return *known;
  }
  wire::VmDescription description;
  if (!description.ParseFromString(task.description())) {
    throw std::runtime_error("the task's VM description is damaged");
  }
  auto target = std::make_shared<Target>();
  target->vm = decodeVm(description);
  target->options = decodeOptions(task.settings());
  targets_.insert(std::move(key), target, 1);
  return target;
}

std::string TaskRunner::compile(const worker::Task& task, worker::Result& timings) {
  Stopwatch watch;
  const auto endStage = [&](std::string_view name) {
    record(*timings.add_stages(), name, watch.lap());
  };
  const worker::Output output = task.output();
  const bool printsGraph = output == worker::OUTPUT_HIR || output == worker::OUTPUT_DOT;

  const std::shared_ptr<Target> target = targetFor(task);
  const bool isFirstTier = target->options.firstTier && !printsGraph;
  if (isFirstTier && output != worker::OUTPUT_BLOB) {
    throw std::runtime_error("first-tier code has no LLVM IR and no assembly text");
  }
  if (!printsGraph && !isFirstTier && !target->compiler) {
    target->compiler.emplace(target->vm, target->options.backend);
  }
  endStage("set-up");

  hir::Graph graph = hir::buildRegion(target->vm, decodeRegion(task.region()));
  endStage("build");
  if (printsGraph && task.unoptimized()) {
    return printGraph(graph, output);
  }

  const bool printsSteps = printsGraph && task.each_pass();
  std::string steps = printsSteps ? printStep("build", graph, output) : "";
  hir::optimize(graph, target->options.optimizer,
                [&](std::string_view pass, const hir::Graph& after, std::chrono::nanoseconds time) {
                  record(*timings.add_passes(), pass, Milliseconds(time).count());
                  if (printsSteps) {
                    steps += printStep(pass, after, output);
                  }
                });
  endStage("optimize");
  if (printsGraph) {
    return printsSteps ? steps : printGraph(graph, output);
  }

  if (isFirstTier) {
    std::string code = target->firstTier.compile(graph);
    endStage("first-tier");
    return code;
  }
  backend::Compiler& compiler = *target->compiler;
  std::string code = output == worker::OUTPUT_LLVM  ? compiler.printLlvm(graph)
                     : output == worker::OUTPUT_ASM ? compiler.printAssembly(graph)
                                                    : compiler.compile(graph);
  endStage("llvm");
  return code;
}

}  // namespace tierup::server
