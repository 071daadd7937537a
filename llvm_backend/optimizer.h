// The passes over LLVM IR that come before the code generator.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <memory>

namespace tierup::backend {

class Optimizer {
 public:
  Optimizer(llvm::TargetMachine& machine, bool fullPipeline);
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;
  ~Optimizer();

  void run(llvm::Module& module);

 private:
  struct Managers;
  std::unique_ptr<Managers> managers_;
  const char* pipeline_;
};

}  // namespace tierup::backend
