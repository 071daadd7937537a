// LLVM IR to an object file or assembly text.
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

namespace tierup::backend {

class CodeGenerator {
 public:
  CodeGenerator(llvm::TargetMachine& machine, bool fullPipeline)
      : machine_(machine), fullPipeline_(fullPipeline) {}

  /// Errors are reported to the module's context.
  llvm::SmallVector<char, 0> run(llvm::Module& module, llvm::CodeGenFileType type);

 private:
  llvm::TargetMachine& machine_;
  bool fullPipeline_;
};

}  // namespace tierup::backend
