// Lowered HIR to machine code, as a Blob of proto/blob.proto.
#pragma once

#include <memory>
#include <string>

#include "hir/graph.h"
#include "regions/vm.h"

namespace tierup::backend {

struct Options {
  /// Runs LLVM's -O2 and all of its code generator, in place of the short pipeline.
  bool fullPipeline = false;
  /// Runs LLVM's verifier on the IR that the lowering emits.
  bool verify = false;
};

/// Compiles the regions of one VM, one at a time. A graph must be well formed and have its frames
/// lowered. Errors are thrown as std::runtime_error, and leave the compiler usable.
class Compiler {
 public:
  /// Refuses a target that proto/processor.h lacks, and unknown CPU features. `vm` must outlive
  /// this.
  explicit Compiler(const Vm& vm, const Options& options = {});
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;
  ~Compiler();

  /// A serialized Blob. Equal graphs give equal bytes.
  std::string compile(const hir::Graph& graph);
  /// The LLVM IR that reaches the code generator.
  std::string printLlvm(const hir::Graph& graph);
  std::string printAssembly(const hir::Graph& graph);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tierup::backend
