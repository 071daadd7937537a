#include "llvm_backend/optimizer.h"

#include <llvm/Passes/PassBuilder.h>

namespace tierup::backend {
namespace {

constexpr const char* kShortPipeline = "function(early-cse,simplifycfg)";
constexpr const char* kFullPipeline = "default<O2>";

}  // namespace

struct Optimizer::Managers {
  explicit Managers(llvm::TargetMachine& machine) : builder(&machine) {
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(components);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, components, modules);
  }

  llvm::PassBuilder builder;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
};

Optimizer::Optimizer(llvm::TargetMachine& machine, bool fullPipeline)
    : managers_(std::make_unique<Managers>(machine)),
      pipeline_(fullPipeline ? kFullPipeline : kShortPipeline) {}

Optimizer::~Optimizer() = default;

void Optimizer::run(llvm::Module& module) {
  // Some passes keep state, so a pipeline is not run twice.
  llvm::ModulePassManager passes;
  llvm::cantFail(managers_->builder.parsePassPipeline(passes, pipeline_));
  passes.run(module, managers_->modules);
  managers_->loops.clear();
  managers_->functions.clear();
  managers_->components.clear();
  managers_->modules.clear();
}

}  // namespace tierup::backend
