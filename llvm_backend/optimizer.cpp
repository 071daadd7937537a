#include "llvm_backend/optimizer.h"

#include <llvm/Passes/PassBuilder.h>

#include "llvm_backend/linked_code.h"
#include "llvm_backend/unchecked_loops.h"

namespace tierup::backend {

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

void Optimizer::runPasses(llvm::Module& module, llvm::StringRef pipeline) {
  // Some passes keep state, so a pipeline is not run twice.
  llvm::ModulePassManager passes;
  llvm::cantFail(managers_->builder.parsePassPipeline(passes, pipeline));
  passes.run(module, managers_->modules);
}

Effort Optimizer::run(llvm::Module& module, Effort effort) {
  if (effort == Effort::Loops) {
    runPasses(module, "function(early-cse,simplifycfg)");
    llvm::Function& region = *module.getFunction(names::kRegion);
    if (addUncheckedLoops(region, managers_->functions)) {
      runPasses(module, "function(dce,loop-vectorize)");
      restoreRounding(region);
      runPasses(module, "function(invalidate<all>,early-cse,simplifycfg)");
      effort = Effort::Vectors;
    }
  } else {
    runPasses(module, effort == Effort::Full ? "default<O2>" : "function(early-cse)");
  }
  managers_->loops.clear();
  managers_->functions.clear();
  managers_->components.clear();
  managers_->modules.clear();
  return effort;
}

}  // namespace tierup::backend
