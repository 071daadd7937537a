// Compiles and links a module through ORC and JITLink, into an image for another process.
#pragma once

#include <llvm/ExecutionEngine/Orc/ThreadSafeModule.h>

#include <memory>

#include "llvm_backend/code_generator.h"
#include "llvm_backend/linked_code.h"

namespace tierup::backend {

/// Everything that the module refers to becomes an import at the end of the image, reached relative
/// to the instruction pointer, so the image runs at any address. Nothing is mapped or run here.
class Linker {
 public:
  Linker(Processor processor, CodeGenerator& generator);
  Linker(const Linker&) = delete;
  Linker& operator=(const Linker&) = delete;
  ~Linker();

  /// Throws std::runtime_error.
  LinkedCode link(llvm::orc::ThreadSafeModule module);

 private:
  struct Layers;
  std::unique_ptr<Layers> layers_;
};

}  // namespace tierup::backend
