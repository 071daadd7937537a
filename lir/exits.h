// Exits as data.
//
// An exit lists the values that its state needs. They stay wherever the register allocator has
// them, and its record says where that is. Constants, symbols and the recipes of removed objects go
// straight into the blob and cost no code.
#pragma once

#include <map>
#include <span>
#include <utility>

#include "lir/blob_writer.h"
#include "lir/operands.h"

namespace tierup::lir {

/// Each function gives a number in Function::exits, which is also the BlobWriter's.
class Exits {
 public:
  Exits(Builder& out, BlobWriter& blob, const hir::Graph& graph)
      : out_(out), blob_(blob), graph_(graph) {}

  /// Equal requests share an exit. `values` holds the graph's lowered values by ValueId.
  uint32_t through(hir::ValueId state, ExitKind kind, std::span<const Operand> values);
  /// For use before the region has done anything.
  uint32_t atEntry(ExitKind kind);

 private:
  Builder& out_;
  BlobWriter& blob_;
  const hir::Graph& graph_;
  std::map<std::pair<hir::ValueId, ExitKind>, uint32_t> numbers_;
};

}  // namespace tierup::lir
