// A selected region: all that the compiler needs besides the VM description.
//
// Functions and symbols are numbered from 0 in order of first appearance, also inside the bodies,
// so the same code gives the same region in every process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "regions/vm.h"

namespace tierup {

struct Point {
  uint32_t offset = 0;
  /// Ascending.
  std::vector<uint32_t> liveLocals;
  uint32_t stackDepth = 0;
};

/// A function without its translations.
struct FunctionShape {
  std::string name;
  uint32_t locals = 0;
  uint32_t frameSize = 0;
  /// A symbol.
  uint32_t position = 0;
  /// Ascending by offset. In a region, only those that its blocks start at or mention.
  std::vector<Point> points;
};

struct Precondition {
  uint32_t slot = 0;
  TypeSet type = 0;
  TypeSet accepts = 0;

  bool operator==(const Precondition&) const = default;
};

/// Where the `goto`s of a block that name one offset lead.
struct Successor {
  uint32_t offset = 0;
  /// The first block of the chain to try. Without one, control leaves the region.
  std::optional<uint32_t> block;
  /// Leaving is a link (or, when inlined, a Boundary exit) if true, and an Unseen exit if false.
  bool isTranslated = false;
  double weight = 0;
};

/// An `inline_call` or `inline_tail` that was accepted. Those not listed fall through.
struct InlinedCall {
  /// The op's index in the body.
  uint32_t op = 0;
  /// An index into Region::instances, greater than the caller's; each instance has one call.
  uint32_t instance = 0;
};

struct RegionBlock {
  uint32_t offset = 0;
  std::vector<Precondition> preconditions;
  /// The block to try when a precondition fails. Without one, that is a Speculation exit.
  std::optional<uint32_t> nextInChain;
  /// The function immediate of `inline_call` and `inline_tail` is 0: see `calls`.
  Body body;
  /// One for each offset that a `goto` of the body names.
  std::vector<Successor> successors;
  std::vector<InlinedCall> calls;
  /// Runs, on one scale for the whole region.
  double weight = 0;
};

/// The blocks of one frame: the region's own, or an inlined callee's. Block 0 is the entry.
struct Instance {
  /// An index into Region::functions.
  uint32_t function = 0;
  std::vector<RegionBlock> blocks;
};

struct Region {
  std::vector<FunctionShape> functions;
  /// Instance 0 is the frame that the region is entered with.
  std::vector<Instance> instances;
  uint32_t symbolCount = 0;
  /// The size budget left out blocks that were hot enough.
  bool truncated = false;
};

}  // namespace tierup
