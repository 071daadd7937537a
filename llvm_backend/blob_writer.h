// Assembles a Blob from the exits that the lowering describes and the code that the linker makes.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "hir/graph.h"
#include "llvm_backend/linked_code.h"
#include "proto/blob.pb.h"
#include "proto/blob_place.h"

namespace tierup::backend {

class BlobWriter {
 public:
  explicit BlobWriter(const hir::Graph& graph);

  blob::Place constant(uint64_t word);
  /// Stands for wherever the register allocator puts this operand of the exit's statepoint.
  static blob::Place statepointOperand(uint32_t position);

  /// Gives the id for the exit's statepoint. LLVM may copy or remove that, and the blob has a
  /// record for each one that is left.
  uint64_t addExit(wire::Blob::Exit exit);

  /// The serialized Blob. Call it once.
  std::string finish(const LinkedCode& code);

 private:
  void placeExits(const LinkedCode& code);

  wire::Blob blob_;
  std::vector<wire::Blob::Exit> exits_;
  std::unordered_map<uint64_t, uint32_t> constantNumbers_;
};

}  // namespace tierup::backend
