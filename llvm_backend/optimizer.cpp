#include "llvm_backend/optimizer.h"

#include <llvm/Passes/PassBuilder.h>

#include <array>

namespace tierup::backend {
namespace {

/// By Effort.
constexpr std::array kPipelines{"function(early-cse)", "function(early-cse,simplifycfg)",
                                "default<O2>"};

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

Optimizer::Optimizer(llvm::TargetMachine& machine)
    : managers_(std::make_unique<Managers>(machine)) {}

Optimizer::~Optimizer() = default;

void Optimizer::run(llvm::Module& module, Effort effort) {
  // Some passes keep state, so a pipeline is not run twice.
  llvm::ModulePassManager passes;
  llvm::cantFail(
      managers_->builder.parsePassPipeline(passes, kPipelines.at(static_cast<size_t>(effort))));
  passes.run(module, managers_->modules);
  managers_->loops.clear();
  managers_->functions.clear();
  managers_->components.clear();
  managers_->modules.clear();
}

}  // namespace tierup::backend
