#include "llvm_backend/code_generator.h"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Support/raw_ostream.h>

namespace tierup::backend {

llvm::SmallVector<char, 0> CodeGenerator::run(llvm::Module& module, llvm::CodeGenFileType type) {
  llvm::SmallVector<char, 0> output;
  llvm::raw_svector_ostream stream(output);
  llvm::legacy::PassManager passes;
  if (machine_.addPassesToEmitFile(passes, stream, nullptr, type)) {
    module.getContext().emitError("LLVM cannot generate code for this target");
  } else {
    passes.run(module);
  }
  return output;
}

}  // namespace tierup::backend
