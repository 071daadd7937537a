// The values of a graph that may be boxes which are not made yet, and what their uses need.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "hir/analysis/dataflow.h"
#include "hir/analysis/order.h"
#include "hir/graph.h"

namespace tierup::hir {

inline constexpr uint32_t kNoRoot = UINT32_MAX;

/// A `new_box`, or a phi of any view. Its views are itself, and what
/// `box`, `unbox`, `refine` and `guard_type` make of them.
struct Root {
  ValueId id = kNoValue;
  /// That of the hottest `new_box` that reaches it.
  uint32_t kind = 0;
  /// The leaf types in which something asks for its number, or whether it is a box of its kind.
  /// Only their payloads are known to be pointers.
  TypeSet askedTypes = 0;
  /// It is needed about as often as it is defined, so there is little to gain by waiting.
  bool isSoonNeeded = false;
};

/// What an instruction does with the views among its operands.
enum class BoxUse : uint8_t {
  None,    ///< It is right for a box that is not made, or it only passes the view on.
  Ask,     ///< `is_box` or `open_box`.
  Count,   ///< It takes or gives up references.
  Escape,  ///< The box must exist.
};

class Roots {
 public:
  Roots(const Graph& graph, const BlockOrder& order);

  [[nodiscard]] size_t size() const { return roots_.size(); }
  const Root& operator[](uint32_t root) const { return roots_[root]; }
  /// The root that a value is a view of, or kNoRoot.
  [[nodiscard]] uint32_t rootOf(ValueId id) const {
    return index(id) < rootByValue_.size() ? rootByValue_[index(id)] : kNoRoot;
  }
  [[nodiscard]] bool isRoot(ValueId id) const {
    return rootOf(id) != kNoRoot && roots_[rootOf(id)].id == id;
  }
  /// Whether a view is a counted reference while its box is not made.
  [[nodiscard]] bool owns(ValueId view) const;
  /// The roots that a state, a `virtual` or a `box` of one has views of, at any depth.
  [[nodiscard]] std::span<const uint32_t> describedBy(ValueId id) const;
  [[nodiscard]] BoxUse useBy(const Instr& instr) const;
  /// Whether the box itself may be needed after a block's phis; its number alone does not count.
  [[nodiscard]] bool isLive(BlockId block, uint32_t root) const {
    return live_.atStart[index(block)].contains(root);
  }

  /// Calls `visit` with each root that must be made before an instruction.
  template <typename Visit>
  void forEachEscape(const Instr& instr, const Visit& visit) const {
    if (useBy(instr) != BoxUse::Escape) {
      return;
    }
    // `visit` may add instructions, so `instr` is not read after it.
    std::vector<uint32_t> escaping;
    for (const ValueId operand : instr.operands) {
      if (rootOf(operand) != kNoRoot) {
        escaping.push_back(rootOf(operand));
      }
    }
    if (instr.opcode == Opcode::CallVm) {
      const std::span<const uint32_t> inFrames = describedBy(instr.state);
      escaping.insert(escaping.end(), inFrames.begin(), inFrames.end());
    }
    for (const uint32_t root : escaping) {
      visit(root);
    }
  }

 private:
  void findViews(std::span<const ValueId> instrs);
  void findDescribed(std::span<const ValueId> instrs);
  void findAsked(std::span<const ValueId> instrs);
  void findSoonNeeded(std::span<const ValueId> instrs);
  void findLive(const BlockOrder& order);
  void noteUses(const Instr& instr, BitSet& live) const;
  [[nodiscard]] bool asksOwnKind(const Instr& instr) const;

  const Graph& graph_;
  std::vector<Root> roots_;
  std::vector<uint32_t> rootByValue_;
  std::vector<std::vector<uint32_t>> described_;
  DataflowSolution live_;
};

}  // namespace tierup::hir
