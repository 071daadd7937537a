// Exits as data.
//
// An exit's block is one call, a statepoint, that lists the values which the state needs. They stay
// wherever the register allocator has them, and LLVM's stack map says where that is. Constants,
// symbols and the recipes of removed objects go straight into the blob and cost no code.
#pragma once

#include <map>
#include <span>
#include <utility>

#include "llvm_backend/blob_writer.h"
#include "llvm_backend/emitter.h"

namespace tierup::backend {

class Exits {
 public:
  Exits(Emitter& emitter, BlobWriter& blob) : emitter_(emitter), blob_(blob) {}

  /// The block that leaves the region through a state; equal requests share it. `values` holds the
  /// graph's lowered values by ValueId.
  llvm::BasicBlock* blockFor(const hir::Graph& graph, std::span<const Operand> values,
                             hir::ValueId state, ExitKind kind);

 private:
  void emitCall(uint64_t id, llvm::ArrayRef<llvm::Value*> operands);

  Emitter& emitter_;
  BlobWriter& blob_;
  std::map<std::pair<hir::ValueId, ExitKind>, llvm::BasicBlock*> blocks_;
  /// In the block that all exits return through, so that they share an epilogue.
  llvm::PHINode* status_ = nullptr;
};

}  // namespace tierup::backend
