// Assembles a Blob from the exits that the lowering describes and the code that a backend makes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "hir/graph.h"
#include "proto/blob.pb.h"
#include "proto/blob_place.h"
#include "proto/processor.h"

namespace tierup::lir {

/// Throws std::runtime_error if there is no compiler for the VM's target.
Processor requireProcessor(const Vm& vm);

/// The code that exits call. The imports RUNTIME_SELF and RUNTIME_EXIT_ROUTINE must follow it.
std::string_view exitThunk(Processor processor);

/// Code and data, as blob.proto describes them.
struct Image {
  std::string bytes;
  uint32_t entry = 0;
  uint32_t ehFrameOffset = 0;
  uint32_t ehFrameSize = 0;
  uint32_t frameSize = 0;
};

class BlobWriter {
 public:
  /// Throws as `requireProcessor` does.
  explicit BlobWriter(const hir::Graph& graph);

  [[nodiscard]] Processor processor() const { return static_cast<Processor>(blob_.processor()); }

  blob::Place constant(uint64_t word);
  /// Stands for wherever the backend has this one of the exit's values.
  static blob::Place exitValue(uint32_t position);
  /// A record to fill in. They are numbered from 0.
  wire::Blob::Exit& addExit();

  /// Adds a copy of an exit's record for one place in the code, in the order of the code.
  void placeExit(uint32_t exit, uint32_t returnOffset, std::span<const blob::Place> values);
  /// In the order of their offsets.
  void addImport(wire::Blob::Import::Kind kind, uint32_t number, uint32_t offset);
  /// The serialized Blob. Call it once.
  std::string finish(Image image);

 private:
  google::protobuf::Arena arena_;
  wire::Blob& blob_ = *google::protobuf::Arena::CreateMessage<wire::Blob>(&arena_);
  std::vector<wire::Blob::Exit*> exits_;
  std::unordered_map<uint64_t, uint32_t> constantNumbers_;
};

}  // namespace tierup::lir
