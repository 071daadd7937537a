// The backend under test. CTest runs such a test program once for each.
#pragma once

#include <cstdlib>
#include <optional>
#include <string>

#include "first_tier/compiler.h"
#include "llvm_backend/compiler.h"

namespace tierup::test {

/// LLVM with its verifier, or the first tier if TIERUP_FIRST_TIER_ONLY is set.
class Backend {
 public:
  explicit Backend(const Vm& vm, bool isFullPipeline = false) : firstTier_(vm) {
    if (std::getenv("TIERUP_FIRST_TIER_ONLY") == nullptr) {
      llvm_.emplace(vm, backend::Options{.fullPipeline = isFullPipeline, .verify = true});
    }
  }

  std::string compile(const hir::Graph& graph) {
    return llvm_ ? llvm_->compile(graph) : firstTier_.compile(graph);
  }

 private:
  first_tier::Compiler firstTier_;
  std::optional<backend::Compiler> llvm_;
};

}  // namespace tierup::test
