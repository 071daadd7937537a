// Assembles a Blob from the exits that the lowering describes and the code that a backend makes.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "hir/graph.h"
#include "proto/blob.pb.h"
#include "proto/blob_place.h"

namespace tierup::lir {

/// What exits call on x86-64: `push self(%rip); jmp *exit_routine(%rip)`. Those two imports follow.
inline constexpr std::array<uint8_t, 16> kExitThunk = {0xff, 0x35, 10, 0, 0,    0,    0xff, 0x25,
                                                       12,   0,    0,  0, 0xcc, 0xcc, 0xcc, 0xcc};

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
  explicit BlobWriter(const hir::Graph& graph);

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
