// The first tier: lowered HIR to a Blob of proto/blob.proto, in a few linear passes and no LLVM.
#pragma once

#include <string>

#include "hir/graph.h"
#include "lir/routines.h"
#include "regions/vm.h"

namespace tierup::first_tier {

/// Compiles the regions of one VM, one at a time. A graph must be well formed and have its frames
/// lowered. Errors are thrown as std::runtime_error, and leave the compiler usable.
class Compiler {
 public:
  /// `vm` must outlive this.
  explicit Compiler(const Vm& vm) : routines_(vm) {}

  /// A serialized Blob, whose code counts its runs. Equal graphs give equal bytes.
  std::string compile(const hir::Graph& graph);

 private:
  lir::Routines routines_;
};

}  // namespace tierup::first_tier
