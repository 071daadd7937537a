// LLVM IR to an object file or assembly text.
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include "llvm_backend/effort.h"

namespace tierup::backend {

class CodeGenerator {
 public:
  explicit CodeGenerator(llvm::TargetMachine& machine) : machine_(machine) {}

  /// For the modules that follow.
  void setEffort(Effort effort) { effort_ = effort; }

  /// Errors are reported to the module's context.
  llvm::SmallVector<char, 0> run(llvm::Module& module, llvm::CodeGenFileType type);

 private:
  llvm::TargetMachine& machine_;
  Effort effort_{};
};

}  // namespace tierup::backend
