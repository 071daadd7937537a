// The passes over LLVM IR that come before the code generator.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <memory>

#include "llvm_backend/effort.h"

namespace tierup::backend {

class Optimizer {
 public:
  explicit Optimizer(llvm::TargetMachine& machine);
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;
  ~Optimizer();

  /// Gives the effort that the code generator needs for the result.
  Effort run(llvm::Module& module, Effort effort);

 private:
  void runPasses(llvm::Module& module, llvm::StringRef pipeline);

  struct Managers;
  std::unique_ptr<Managers> managers_;
};

}  // namespace tierup::backend
