// A validated VM description. tierup.proto documents the fields.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "proto/immediates.h"

namespace tierup {

/// A set of leaf types, a bit for each.
using TypeSet = uint64_t;
/// A set of memory classes, a bit for each.
using ClassSet = uint64_t;

/// A decoded micro-op. Operands are indices of earlier ops in the same body.
struct Op {
  Opcode opcode{};
  std::vector<int64_t> immediates;
  std::vector<uint32_t> operands;

  bool operator==(const Op&) const = default;
};
using Body = std::vector<Op>;

struct LeafType {
  std::string name;
  Rep payload = Rep::None;
  uint64_t tag = 0;
  bool isReference = false;
};

struct TaggedSlot {
  uint32_t size = 0;
  uint32_t payloadOffset = 0;
  uint32_t tagOffset = 0;
};

struct MemoryClass {
  std::string name;
  bool isConstant = false;
  bool isVolatile = false;
};

enum class HelperRole : uint8_t { Plain, NeedsFrames, Allocates, Projects, Barrier };

struct Helper {
  std::string name;
  std::vector<Rep> parameters;
  Rep result = Rep::None;
  HelperRole role = HelperRole::Plain;
  ClassSet reads = 0;
  ClassSet writes = 0;
  Body body;
  bool isCold = false;
  std::optional<uint32_t> freshPart;
};

struct FrameProtocol {
  uint32_t savePosition = 0;
  uint32_t pushFrame = 0;
  uint32_t restoreFrame = 0;
  uint32_t link = 0;
};

struct ReferenceCounts {
  uint32_t retain = 0;
  uint32_t release = 0;
  /// The leaf type that is counted.
  uint32_t type = 0;

  [[nodiscard]] TypeSet typeSet() const { return TypeSet{1} << type; }
};

struct Vm {
  std::string name;
  std::string triple;
  std::vector<std::string> cpuFeatures;
  std::vector<LeafType> types;
  TaggedSlot slot;
  std::vector<MemoryClass> classes;
  std::vector<Helper> helpers;
  FrameProtocol frames;
  uint32_t interruptOffset = 0;
  uint32_t interruptMask = 0;
  uint32_t missingType = 0;
  /// The memory policy: one of the two.
  std::optional<uint32_t> skippedAllocation;
  std::optional<ReferenceCounts> referenceCounts;

  [[nodiscard]] TypeSet anyType() const {
    return types.size() >= 64 ? ~TypeSet{0} : (TypeSet{1} << types.size()) - 1;
  }
};

}  // namespace tierup
