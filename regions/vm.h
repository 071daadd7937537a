// A validated VM description. tierup.proto documents the fields.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "proto/immediates.h"
#include "proto/value_layout.h"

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
  /// If present, inlined frames stay pushed, and lie apart from the region's own.
  std::optional<uint32_t> popFrame;
  /// How many inlined frames may lie above the region's own.
  uint32_t maxInlined = UINT32_MAX;
};

/// The pointer of a box that is not made yet.
inline constexpr int64_t kUnmade = -8;

struct BoxKind {
  Rep payload = Rep::None;
  uint32_t open = 0;
  uint32_t test = 0;
  uint32_t make = 0;
  uint32_t makeAtExit = 0;
  int64_t sharedMin = 0;
  int64_t sharedMax = -1;
};

struct ReferenceCounts {
  uint32_t retain = 0;
  uint32_t release = 0;
  /// The leaf type that is counted.
  uint32_t type = 0;
  std::vector<BoxKind> boxes;
  ClassSet owningClasses = 0;
  std::vector<uint32_t> backwardAllocators;

  [[nodiscard]] TypeSet typeSet() const { return TypeSet{1} << type; }
};

struct Vm {
  std::string name;
  std::string triple;
  std::vector<std::string> cpuFeatures;
  std::vector<LeafType> types;
  ValueLayout layout;
  std::vector<MemoryClass> classes;
  std::vector<Helper> helpers;
  FrameProtocol frames;
  uint32_t interruptOffset = 0;
  uint32_t interruptMask = 0;
  uint32_t missingType = 0;
  /// The memory policy: one of the two.
  std::optional<uint32_t> skippedAllocation;
  std::optional<ReferenceCounts> referenceCounts;
  bool allowsReloads = false;

  [[nodiscard]] TypeSet anyType() const {
    return types.size() >= 64 ? ~TypeSet{0} : (TypeSet{1} << types.size()) - 1;
  }
  /// Whether `push_frame` takes a closure after its five integers.
  [[nodiscard]] bool framesHaveClosures() const {
    const size_t push = frames.pushFrame;
    return push < helpers.size() && helpers[push].parameters.size() == 6 &&
           helpers[push].parameters.back() == Rep::Value;
  }
  /// The types that a value of these may have once it is stored and loaded again.
  [[nodiscard]] TypeSet asStored(TypeSet type) const {
    const auto* slot = std::get_if<PointerSlot>(&layout);
    if (slot != nullptr && slot->immortalMask != 0 && (type & referenceCounts->typeSet()) != 0) {
      const auto marked =
          std::ranges::find(types, slot->countedTag | slot->immortalMask, &LeafType::tag);
      type |= TypeSet{1} << (marked - types.begin());
    }
    return type;
  }
  /// None for a VM without reference counts.
  [[nodiscard]] std::span<const BoxKind> boxes() const {
    return referenceCounts ? std::span(referenceCounts->boxes) : std::span<const BoxKind>();
  }
};

inline TypeSet typesWithPayload(const Vm& vm, Rep rep) {
  TypeSet types = 0;
  for (size_t leaf = 0; leaf < vm.types.size(); ++leaf) {
    if (vm.types[leaf].payload == rep) {
      types |= TypeSet{1} << leaf;
    }
  }
  return types;
}

}  // namespace tierup
