// The checks that follow a body's jumps. The body is cut into straight-line blocks, and one forward
// dataflow finds the blocks that have run, and the variables written, on every path to each.
// These sets only shrink, so a use that fails in any round is wrong. Code that no path reaches is
// allowed, and has no uses to check.
#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "regions/limits.h"
#include "regions/validate/body.h"
#include "regions/validate/errors.h"

namespace tierup {
namespace {

constexpr size_t kWordBits = 64;

class FlowChecker {
 public:
  FlowChecker(const BodyScope& scope, const PackedBody& body) : scope_(scope), body_(body) {}

  void check(size_t labels, size_t variables) {
    cutIntoBlocks(labels);
    checkJumps();
    words_ = (blocks_.size() + variables + kWordBits - 1) / kWordBits;
    defined_.assign(words_ * blocks_.size(), 0);
    blocks_[0].depth = scope_.function == nullptr ? 0 : depthAt(scope_.offset);
    blocks_[0].offset = scope_.offset;
    for (size_t round = 1; isStale_; ++round) {
      requireAtMost("levels of loops", round, limits::kFlowRounds);
      isStale_ = false;
      for (uint32_t block = 0; block < blocks_.size(); ++block) {
        visit(block);
      }
    }
  }

  /// The op that a failure is about.
  [[nodiscard]] uint32_t op() const { return op_; }

 private:
  struct Block {
    uint32_t start = 0;
    uint32_t end = 0;
    /// Of the operand stack at the start. Absent until a path gets here.
    std::optional<uint32_t> depth;
    /// The offset of the last `at`. Absent if paths disagree.
    std::optional<uint32_t> offset;
  };

  static constexpr uint32_t kNowhere = UINT32_MAX;

  template <typename Visit>
  static void forEachTarget(const OpView& op, Visit visit) {
    const std::string_view letters = info(op.opcode).immediates;
    for (size_t position = 0; position < letters.size(); ++position) {
      if (letters[position] == 'b' && op.opcode != Opcode::Label) {
        visit(op.number(position));
      }
    }
  }

  void cutIntoBlocks(size_t labels) {
    labelBlocks_.assign(labels, kNowhere);
    blockOf_.resize(body_.size());
    bool isCut = true;
    for (op_ = 0; op_ < body_.size(); ++op_) {
      const OpView op = body_[op_];
      if (isCut || op.opcode == Opcode::Label) {
        blocks_.push_back({.start = op_});
        requireAtMost("blocks between labels and jumps", blocks_.size(), limits::kBodyBlocks);
      }
      blocks_.back().end = op_ + 1;
      blockOf_[op_] = static_cast<uint32_t>(blocks_.size() - 1);
      if (op.opcode == Opcode::Label) {
        require(labelBlocks_[imm::label(op)] == kNowhere, "the label is placed twice");
        labelBlocks_[imm::label(op)] = blockOf_[op_];
      }
      isCut = info(op.opcode).has(op_flags::ENDS);
      forEachTarget(op, [&](uint32_t /*label*/) { isCut = true; });
    }
    op_ = body_.size() - 1;
    require(info(body_[op_].opcode).has(op_flags::ENDS), "control runs off the end of the body");
  }

  void checkJumps() {
    for (const Block& block : blocks_) {
      op_ = block.end - 1;
      forEachTarget(body_[op_], [&](uint32_t label) {
        require(labelBlocks_[label] != kNowhere, "the label is never placed");
        require(scope_.function == nullptr || labelBlocks_[label] > blockOf_[op_],
                "only a routine may jump backwards");
      });
    }
  }

  [[nodiscard]] uint32_t depthAt(uint32_t offset) const {
    return scope_.function->pointAt(offset)->stackDepth;
  }
  std::span<uint64_t> definedAt(uint32_t block) { return {&defined_[block * words_], words_}; }
  [[nodiscard]] bool has(size_t bit) const {
    return ((current_[bit / kWordBits] >> (bit % kWordBits)) & 1U) != 0;
  }
  void add(size_t bit) { current_[bit / kWordBits] |= uint64_t{1} << (bit % kWordBits); }

  void visit(uint32_t index) {
    const Block& block = blocks_[index];
    if (!block.depth) {
      return;
    }
    depth_ = *block.depth;
    offset_ = block.offset;
    current_.assign(definedAt(index).begin(), definedAt(index).end());
    add(index);
    for (op_ = block.start; op_ < block.end; ++op_) {
      checkUses(body_[op_]);
    }
    op_ = block.end - 1;
    forEachTarget(body_[op_], [&](uint32_t label) { flow(index, labelBlocks_[label]); });
    if (!info(body_[op_].opcode).has(op_flags::ENDS)) {
      flow(index, index + 1);
    }
  }

  void checkSlots(const OpView& op) const {
    const uint32_t slots = scope_.function->locals + depth_;
    const auto requireSlot = [](uint32_t slot, uint32_t end) {
      require(slot < end, "there is no local {}", slot);
    };
    switch (op.opcode) {
      case Opcode::Get:
      case Opcode::Set:
      case Opcode::SlotAddress:
        requireSlot(imm::slot(op), slots);
        break;
      case Opcode::CallVm:
        // The range that it overwrites may end with the frame, and be empty there.
        requireSlot(imm::endOverwritten(op), slots + 1);
        break;
      case Opcode::InlineCall:
        requireSlot(imm::calleeBase(op), slots + 1);
        requireSlot(imm::firstResult(op), slots);
        require(imm::resultCount(op) <= slots - imm::firstResult(op),
                "the number of results is {}, not from 0 to {}", imm::resultCount(op),
                slots - imm::firstResult(op));
        break;
      default:
        break;
    }
  }

  void checkUses(const OpView& op) {
    if (scope_.function != nullptr) {
      checkSlots(op);
    }
    for (const int64_t operand : op.operands) {
      require(has(blockOf_[static_cast<size_t>(operand)]),
              "its operand, op {}, has not run on every path here", operand);
    }
    const bool needsOffset = info(op.opcode).has(op_flags::EXITS) || op.opcode == Opcode::CallVm ||
                             op.opcode == Opcode::InlineCall;
    require(offset_ || !needsOffset,
            "paths from different instructions meet before it: add an `at`");
    switch (op.opcode) {
      case Opcode::Read:
        require(has(blocks_.size() + imm::variable(op)),
                "the variable is not written on every path here");
        break;
      case Opcode::Write:
        add(blocks_.size() + imm::variable(op));
        break;
      case Opcode::Push:
        requireAtMost("stack depth", ++depth_, limits::kStackDepth);
        break;
      case Opcode::Pop:
        require(depth_-- > 0, "the operand stack is empty");
        break;
      case Opcode::At:
      case Opcode::Goto: {
        const uint32_t expected = depthAt(imm::offset(op));
        require(depth_ == expected, "the stack depth is {}, but the point at {} has {}", depth_,
                imm::offset(op), expected);
        offset_ = imm::offset(op);
        break;
      }
      default:
        break;
    }
  }

  void flow(uint32_t from, uint32_t to) {
    const std::span<uint64_t> defined = definedAt(to);
    std::optional<uint32_t>& depth = blocks_[to].depth;
    bool changed = !depth;
    if (!depth) {
      depth = depth_;
      blocks_[to].offset = offset_;
      std::ranges::copy(current_, defined.begin());
    } else if (blocks_[to].offset != offset_) {
      blocks_[to].offset.reset();
    }
    require(*depth == depth_, "the stack depth is {}, but {} on another path to op {}", depth_,
            *depth, blocks_[to].start);
    for (size_t word = 0; word < words_; ++word) {
      changed = changed || (defined[word] & ~current_[word]) != 0;
      defined[word] &= current_[word];
    }
    isStale_ = isStale_ || (changed && to <= from);
  }

  const BodyScope& scope_;
  const PackedBody& body_;
  std::vector<Block> blocks_;
  std::vector<uint32_t> blockOf_;
  std::vector<uint32_t> labelBlocks_;
  /// For each block, `words_` words: a bit for each block, then one for each variable.
  std::vector<uint64_t> defined_;
  size_t words_ = 0;
  bool isStale_ = true;

  uint32_t op_ = 0;
  uint32_t depth_ = 0;
  std::optional<uint32_t> offset_;
  std::vector<uint64_t> current_;
};

}  // namespace

void validateFlow(const BodyScope& scope, const PackedBody& body, size_t labels, size_t variables) {
  FlowChecker checker(scope, body);
  try {
    checker.check(labels, variables);
  } catch (const InvalidInput& error) {
    body.failAt(checker.op(), error.what(), error.isLimit);
  }
}

}  // namespace tierup
