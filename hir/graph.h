// HIR: a control-flow graph in SSA form over the ops of ops.def.
//
// Every instruction, constants and states too, sits in a block and dominates its uses. A block is
// its phis, then other instructions, then one that ENDS. Guards leave through their state, not
// through an edge. Slots are numbered from the region's own local 0, across all inlined frames.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "proto/blob_place.h"
#include "proto/ops.h"
#include "regions/vm.h"

namespace tierup::hir {

enum class ValueId : uint32_t {};
enum class BlockId : uint32_t {};
inline constexpr ValueId kNoValue{UINT32_MAX};
inline constexpr BlockId kNoBlock{UINT32_MAX};
inline constexpr BlockId kEntryBlock{0};

constexpr uint32_t index(ValueId id) { return static_cast<uint32_t>(id); }
constexpr uint32_t index(BlockId id) { return static_cast<uint32_t>(id); }

using Immediates = std::array<int64_t, imm::kMostInHir>;

struct Instr {
  Opcode opcode{};
  Rep rep = Rep::None;
  /// For Rep::Value, the leaf types that the result may have.
  TypeSet type = 0;
  /// Read by name: `imm::width(instr)`.
  Immediates immediates{};
  std::vector<ValueId> operands;
  /// A `state`, for an op that EXITS, and for `call_vm` until the frames are lowered.
  ValueId state = kNoValue;
  /// kNoBlock once removed.
  BlockId block = kNoBlock;
};

struct Block {
  std::vector<ValueId> instrs;
  /// A block appears at most once in each list. The entry block has no predecessor.
  std::vector<BlockId> predecessors;
  std::vector<BlockId> successors;
  /// Estimated runs, relative to other blocks.
  double weight = 0;
};

struct FrameLayout {
  /// The region's number for the function.
  uint32_t function = 0;
  /// Where the innermost frame resumes; for the others, the call in progress.
  uint32_t offset = 0;
  /// The slot of the frame's local 0.
  uint32_t base = 0;
  /// From `inline_call` and `inline_tail`; 0 for the region's own frame.
  int64_t word = 0;

  bool operator==(const FrameLayout&) const = default;
};

/// What `restore_frame` may be told.
inline int64_t sumOfWords(std::span<const FrameLayout> frames) {
  uint64_t sum = 0;
  for (const FrameLayout& frame : frames) {
    sum += static_cast<uint64_t>(frame.word);
  }
  return static_cast<int64_t>(sum);
}

/// A slot that an exit fills from another, which it does not write.
struct SlotCopy {
  uint32_t to = 0;
  uint32_t from = 0;

  bool operator==(const SlotCopy&) const = default;
};

struct StateLayout {
  /// Outermost first.
  std::vector<FrameLayout> frames;
  /// Ascending: the slot that each operand belongs in. Other slots are dead or already right.
  /// Any further operands are references that the exit must count.
  std::vector<uint32_t> slots;
  /// Only once the frames are lowered.
  std::vector<SlotCopy> copies;

  /// How many of the slots are in the VM's stack. The rest stand for the inlined frames' closures.
  [[nodiscard]] size_t stackSlots() const {
    return std::ranges::lower_bound(slots, blob::kClosureSlots) - slots.begin();
  }

  bool operator==(const StateLayout&) const = default;
};

/// One op of a recipe: `allocate`, `make_box`, `call` of a projecting helper, `box`, `store` or
/// `retain`.
struct RecipeStep {
  Opcode opcode{};
  Immediates immediates{};
  /// Below the `virtual`'s operand count, that operand; from there on, an earlier step's result.
  std::vector<uint32_t> operands;

  bool operator==(const RecipeStep&) const = default;
};

/// How an exit rebuilds a removed object, which is the result of the first step. An exit runs each
/// `virtual` that its state reaches once, however many slots and other objects refer to it.
using Recipe = std::vector<RecipeStep>;

/// What lowering a frame needs to know of its function.
struct FunctionInfo {
  uint32_t frameSize = 0;
  /// A symbol.
  uint32_t position = 0;
};

/// The slots below this are counted from the region's `frame`, and the rest from its `slots`.
inline uint32_t slotsInFrame(const Vm& vm, std::span<const FunctionInfo> functions) {
  return vm.frames.popFrame && !functions.empty() ? functions[0].frameSize : 0;
}

/// A region, or a routine's body.
struct Graph {
  const Vm* vm = nullptr;
  std::vector<Instr> instrs;
  /// A removed block has no instructions.
  std::vector<Block> blocks;
  std::vector<StateLayout> layouts;
  std::vector<Recipe> recipes;
  /// The first is that of the region's own frame. A routine has none.
  std::vector<FunctionInfo> functions;
  /// Where the region's own frame is when the code is entered.
  uint32_t entryOffset = 0;

  Instr& operator[](ValueId id) { return instrs[index(id)]; }
  const Instr& operator[](ValueId id) const { return instrs[index(id)]; }
  Block& operator[](BlockId id) { return blocks[index(id)]; }
  const Block& operator[](BlockId id) const { return blocks[index(id)]; }
};

}  // namespace tierup::hir
