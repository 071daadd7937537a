// The shape of a region's control flow, and the order in which the builder visits it.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "hir/graph.h"
#include "regions/region.h"

namespace tierup::hir {

/// The immediates of an `inline_call`.
struct CallSite {
  explicit CallSite(const Op& op);

  uint32_t calleeBase;
  uint32_t firstResult;
  uint32_t results;
  ResultRule rule;
  int64_t word;
  int64_t returnLabel;
  int64_t leaveLabel;
};

/// The instance that an `inline_call` or `inline_tail` enters, if it was accepted.
std::optional<uint32_t> calleeOf(const RegionBlock& block, uint32_t op);
/// What `is_declined` gives at this op.
bool isNextOfferDeclined(const RegionBlock& block, uint32_t op);
const Successor& successorOf(const RegionBlock& block, int64_t offset);

/// A piece of a block that control enters only at the top: from the block's preconditions or from
/// a label, up to the next label.
struct Piece {
  uint32_t instance = 0;
  uint32_t block = 0;
  /// 0 for the piece that has the preconditions; otherwise the op after the label.
  uint32_t firstOp = 0;
  /// An edge from this piece or a later one leads here.
  bool isLoopHeader = false;
  /// Such an edge can be reached without passing through here.
  bool isIrreducible = false;
};

class Plan {
 public:
  /// Where an inlined frame goes on in its caller.
  struct Continuation {
    CallSite site;
    uint32_t returnPiece;
    uint32_t leavePiece;
  };

  explicit Plan(const Region& region);

  [[nodiscard]] const std::vector<Piece>& pieces() const { return pieces_; }
  /// The pieces that control may reach, in reverse postorder.
  [[nodiscard]] const std::vector<uint32_t>& order() const { return order_; }
  [[nodiscard]] uint32_t blockPiece(uint32_t instance, uint32_t block) const {
    return blocks_[instance][block].piece;
  }
  /// A label of the block that `within` is a piece of.
  [[nodiscard]] uint32_t labelPiece(const Piece& within, int64_t label) const {
    return blocks_[within.instance][within.block].labels.at(label);
  }
  /// Absent if the instance runs in the region's own frame.
  [[nodiscard]] const std::optional<Continuation>& continuation(uint32_t instance) const {
    return continuations_[instance];
  }

 private:
  struct BlockPieces {
    uint32_t piece = 0;
    std::unordered_map<int64_t, uint32_t> labels;
  };

  [[nodiscard]] const RegionBlock& blockOf(const Piece& piece) const {
    return region_.instances[piece.instance].blocks[piece.block];
  }
  void cutIntoPieces();
  void findContinuations();
  [[nodiscard]] std::vector<uint32_t> targetsOf(const Piece& piece) const;
  void findOrder();

  const Region& region_;
  std::vector<Piece> pieces_;
  std::vector<std::vector<BlockPieces>> blocks_;
  std::vector<std::optional<Continuation>> continuations_;
  std::vector<uint32_t> order_;
};

}  // namespace tierup::hir
