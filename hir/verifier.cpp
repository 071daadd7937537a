#include "hir/verifier.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "hir/analysis/dominators.h"
#include "hir/edit.h"
#include "hir/text.h"

namespace tierup::hir {
namespace {

constexpr uint32_t kUnlisted = UINT32_MAX;

Rep repOfLetter(char letter) {
  constexpr std::string_view kLetters = "-ifbv";
  return static_cast<Rep>(kLetters.find(letter));
}

class Verifier {
 public:
  explicit Verifier(const Graph& graph)
      : graph_(graph),
        vm_(*graph.vm),
        positions_(graph.instrs.size(), kUnlisted),
        holdsVirtual_(graph.instrs.size()) {}

  void run() {
    checkIds();
    const Dominators dominators(graph_);
    for (uint32_t i = 0; i < graph_.blocks.size(); ++i) {
      block_ = BlockId{i};
      checkBlock(dominators.order());
    }
    for (const BlockId block : dominators.order()) {
      block_ = block;
      for (const ValueId id : graph_[block].instrs) {
        instr_ = id;
        checkUses(dominators);
        checkInstr();
      }
    }
    // Back edges bring a phi operands that were not yet classified.
    for (const BlockId block : dominators.order()) {
      block_ = block;
      for (const ValueId id : graph_[block].instrs) {
        instr_ = id;
        checkVirtualUses();
      }
    }
  }

 private:
  void require(bool condition, std::string_view problem) const {
    if (condition) {
      return;
    }
    std::string place = "a removed block";
    for (const Listing::Entry& entry : list(graph_).entries) {
      if (entry.block == block_) {
        place = entry.name;
        place += instr_ == kNoValue ? "" : ", `" + entry.lines[positions_[index(instr_)]] + '`';
      }
    }
    throw std::logic_error("invalid HIR: " + place + ": " + std::string(problem));
  }

  /// What the printer and the analyses take for granted.
  void checkIds() const {
    const auto isBlock = [&](BlockId id) { return index(id) < graph_.blocks.size(); };
    const auto isInstr = [&](ValueId id) { return index(id) < graph_.instrs.size(); };
    const auto isSound = [&](const Block& block) {
      return std::ranges::all_of(block.successors, isBlock) &&
             std::ranges::all_of(block.predecessors, isBlock) &&
             std::ranges::all_of(block.instrs, isInstr);
    };
    if (graph_.blocks.empty() || !std::ranges::all_of(graph_.blocks, isSound)) {
      throw std::logic_error("invalid HIR: a block or an instruction does not exist");
    }
  }

  void checkEdges(std::vector<BlockId> Block::* here, std::vector<BlockId> Block::* there) const {
    for (const BlockId other : graph_[block_].*here) {
      require(std::ranges::count(graph_[other].*there, block_) == 1,
              "an edge is not listed once at each end");
    }
  }

  void checkBlock(const BlockOrder& order) {
    const Block& block = graph_[block_];
    instr_ = kNoValue;
    if (!order.reaches(block_)) {
      require(block.instrs.empty() && block.successors.empty(), "the block is unreachable");
      return;
    }
    require(!block.instrs.empty(), "the block is empty");
    require(block_ != kEntryBlock || block.predecessors.empty(), "the entry has a predecessor");
    require(block.weight >= 0, "the weight is negative or not a number");
    checkEdges(&Block::successors, &Block::predecessors);
    checkEdges(&Block::predecessors, &Block::successors);
    const size_t phiCount = phis(graph_, block_).size();
    for (uint32_t i = 0; i < block.instrs.size(); ++i) {
      instr_ = block.instrs[i];
      const Instr& instr = graph_[instr_];
      const bool isNew = std::exchange(positions_[index(instr_)], i) == kUnlisted;
      require(isNew && instr.block == block_, "it was removed, or is listed in another place");
      require(instr.opcode != Opcode::Phi || i < phiCount, "a phi follows another instruction");
      require(info(instr.opcode).has(op_flags::ENDS) == (i + 1 == block.instrs.size()),
              "the last instruction, and no other, must end the block");
    }
    const Opcode end = graph_[instr_].opcode;
    const size_t successors = end == Opcode::Branch ? 2 : static_cast<size_t>(end == Opcode::Next);
    require(block.successors.size() == successors, "wrong number of successors");
  }

  void checkUses(const Dominators& dominators) const {
    const Instr& instr = graph_[instr_];
    const std::vector<BlockId>& predecessors = graph_[block_].predecessors;
    const bool isPhi = instr.opcode == Opcode::Phi;
    require(!isPhi || (instr.operands.size() == predecessors.size() && instr.state == kNoValue),
            "a phi needs an operand for each predecessor");
    size_t position = 0;
    forEachUse(instr, [&](ValueId use) {
      require(index(use) < positions_.size() && positions_[index(use)] != kUnlisted,
              "an operand is in no block");
      const BlockId home = graph_[use].block;
      require(home == block_ && !isPhi
                  ? positions_[index(use)] < positions_[index(instr_)]
                  : dominators.dominates(home, isPhi ? predecessors[position] : block_),
              "an operand does not dominate its use");
      ++position;
    });
  }

  [[nodiscard]] bool isValidImmediate(char letter, int64_t immediate) const {
    const auto value = static_cast<uint64_t>(immediate);
    switch (letter) {
      case 'r':
        return value != 0 && value <= static_cast<uint64_t>(Rep::Value);
      case 'w':
        return value <= static_cast<uint64_t>(Width::Value);
      case 'k':
        return value <= static_cast<uint64_t>(ExitKind::Hot);
      case 't':
        return (value & ~vm_.anyType()) == 0;
      case 'y':
        return value < vm_.types.size();
      case 'c':
        return value < vm_.classes.size();
      case 'h':
        return value < vm_.helpers.size();
      case 'o':
        return value < vm_.boxes().size();
      case 's':
      case 'l':
        return value <= UINT32_MAX;
      default:
        return true;
    }
  }

  void checkRole(Opcode opcode, HelperRole role) const {
    require((opcode == Opcode::Allocate) == (role == HelperRole::Allocates) &&
                (opcode == Opcode::CallVm ? role == HelperRole::NeedsFrames : true),
            "the helper's role does not fit the op");
  }

  /// Checks an op against its row of the table, and gives the Rep of its result.
  [[nodiscard]] Rep checkOp(Opcode opcode, const Immediates& immediates,
                            std::span<const Rep> operands) const {
    const OpInfo& row = info(opcode);
    require(!row.has(op_flags::BODY), "the builder should have consumed this op");
    // What `?` stands for: set by an immediate, or else by the last operand.
    Rep open = operands.empty() ? Rep::None : operands.back();
    std::vector<Rep> expected;
    for (size_t i = 0; i < row.immediates.size(); ++i) {
      const char letter = row.immediates[i];
      require(isValidImmediate(letter, immediates[i]), "an immediate is out of range");
      const auto value = static_cast<size_t>(immediates[i]);
      if (letter == 'r') {
        open = static_cast<Rep>(value);
      } else if (letter == 'w') {
        open = repOf(static_cast<Width>(value));
      } else if (letter == 'y') {
        open = vm_.types[value].payload;
        require((open == Rep::None) == row.operands.empty(), "the type's payload does not fit");
      } else if (letter == 'o') {
        open = vm_.boxes()[value].payload;
      } else if (letter == 'h' && opcode != Opcode::Extern) {
        checkRole(opcode, vm_.helpers[value].role);
        open = vm_.helpers[value].result;
        expected = vm_.helpers[value].parameters;
      }
    }
    for (const char letter : row.isVariadic() ? "" : row.operands) {
      expected.push_back(letter == '?' ? open : repOfLetter(letter));
    }
    if (row.operands == "+") {
      expected.assign(operands.size(), Rep::Value);
    }
    require(std::ranges::equal(operands, expected) && std::ranges::count(operands, Rep::None) == 0,
            "the operands have the wrong number or Reps");
    return row.result == '?' ? open : repOfLetter(row.result);
  }

  void checkLayout(const Instr& state) const {
    const auto position = static_cast<uint64_t>(imm::layout.raw(state));
    require(position < graph_.layouts.size(), "the layout does not exist");
    const StateLayout& layout = graph_.layouts[position];
    require(layout.slots.size() == state.operands.size() ||
                (layout.slots.size() < state.operands.size() && graph_.vm->referenceCounts),
            "a state needs an operand for each slot");
    require(std::ranges::adjacent_find(layout.slots, std::greater_equal{}) == layout.slots.end(),
            "the slots do not ascend");
    for (const SlotCopy& copy : layout.copies) {
      require(!std::ranges::binary_search(layout.slots, copy.from) &&
                  std::ranges::count(layout.copies, copy.from, &SlotCopy::to) == 0,
              "a state writes a slot that it copies");
    }
    require(!layout.frames.empty() && layout.frames[0].base == 0 &&
                std::ranges::is_sorted(layout.frames, {}, &FrameLayout::base),
            "the frames' bases must ascend from 0");
    for (const FrameLayout& frame : layout.frames) {
      require(frame.function < graph_.functions.size(), "a frame's function does not exist");
    }
  }

  /// `reps` starts as those of the operands, and gains one for each step.
  void checkRecipe(const Instr& instr, std::vector<Rep> reps) const {
    const auto position = static_cast<uint64_t>(imm::recipe.raw(instr));
    require(position < graph_.recipes.size(), "the recipe does not exist");
    const Recipe& recipe = graph_.recipes[position];
    const bool makesBox = recipe.size() == 1 && recipe[0].opcode == Opcode::MakeBox;
    require(makesBox || (!recipe.empty() && recipe[0].opcode == Opcode::Allocate),
            "a recipe must start with `allocate`");
    for (const RecipeStep& step : recipe) {
      require(makesBox || step.opcode == Opcode::Allocate || step.opcode == Opcode::Call ||
                  step.opcode == Opcode::Box || step.opcode == Opcode::Store ||
                  step.opcode == Opcode::Retain,
              "a recipe cannot hold this op");
      std::vector<Rep> operands;
      for (const uint32_t operand : step.operands) {
        require(operand < reps.size(), "a step uses a later one");
        operands.push_back(reps[operand]);
      }
      reps.push_back(checkOp(step.opcode, step.immediates, operands));
    }
  }

  void checkResult(const Instr& instr) const {
    std::vector<Rep> reps;
    reps.reserve(instr.operands.size());
    for (const ValueId operand : instr.operands) {
      reps.push_back(graph_[operand].rep);
    }
    const auto allAre = [&](Rep rep) { return std::ranges::count(reps, rep) == std::ssize(reps); };
    Rep result = Rep::None;
    if (instr.opcode == Opcode::Phi) {
      result = instr.rep;
      require(result != Rep::None && allAre(result), "a phi's operands must have its Rep");
    } else if (instr.opcode == Opcode::State) {
      checkLayout(instr);
      require(allAre(Rep::Value), "a state's operands must be VM values");
    } else if (instr.opcode == Opcode::Virtual) {
      checkRecipe(instr, reps);
      result = Rep::Int;
    } else {
      result = checkOp(instr.opcode, instr.immediates, reps);
    }
    require(instr.rep == result, "the result has the wrong Rep");
    require((instr.type & ~(result == Rep::Value ? vm_.anyType() : 0)) == 0,
            "the result's type set is out of range");
  }

  void checkInstr() {
    const Instr& instr = graph_[instr_];
    checkResult(instr);
    require(instr.opcode != Opcode::MakeBox, "only a recipe can hold this op");
    if (instr.opcode == Opcode::Box || instr.opcode == Opcode::Singleton) {
      require(instr.type == TypeSet{1} << imm::leaf(instr), "the result must have that leaf type");
    } else if (instr.opcode == Opcode::GuardType || instr.opcode == Opcode::Refine) {
      require((instr.type & ~imm::types(instr)) == 0, "the result's type must be within the set");
    } else if (instr.opcode == Opcode::Unbox) {
      require(instr.rep == Rep::Int || instr.rep == Rep::Float, "no payload has this Rep");
    } else if (instr.opcode == Opcode::FrameLeft) {
      require(imm::depth.raw(instr) > 0, "the frame is not an inlined one");
    } else if (instr.opcode == Opcode::Branch) {
      require(imm::odds(instr) >= 0 && imm::odds(instr) <= kBranchScale,
              "the probability is out of range");
    }

    const bool exits = info(instr.opcode).has(op_flags::EXITS);
    if (instr.state == kNoValue) {
      require(!exits, "an op that exits needs a state");
    } else {
      require(exits || instr.opcode == Opcode::CallVm, "this op takes no state");
      require(graph_[instr.state].opcode == Opcode::State, "the state is not a `state`");
      require(instr.opcode != Opcode::PopFrame ||
                  (vm_.frames.popFrame &&
                   graph_.layouts[imm::layout(graph_[instr.state])].frames.size() > 1),
              "there is no kept frame to pop");
    }
    holdsVirtual_[index(instr_)] =
        instr.opcode == Opcode::Virtual || (describes(instr) && usesVirtual(instr));
  }

  /// Whether the op can be part of the description of an exit.
  static bool describes(const Instr& instr) {
    return instr.opcode == Opcode::Virtual || instr.opcode == Opcode::Box ||
           instr.opcode == Opcode::Rebox || instr.opcode == Opcode::State;
  }
  [[nodiscard]] bool usesVirtual(const Instr& instr) const {
    return std::ranges::any_of(instr.operands,
                               [&](ValueId operand) { return holdsVirtual_[index(operand)]; });
  }

  void checkVirtualUses() const {
    const Instr& instr = graph_[instr_];
    const bool callSeesIt = instr.opcode == Opcode::CallVm && instr.state != kNoValue &&
                            holdsVirtual_[index(instr.state)];
    require(describes(instr) || !(usesVirtual(instr) || callSeesIt),
            "only the state of an exit can reach a `virtual`");
  }

  const Graph& graph_;
  const Vm& vm_;
  /// Each instruction's position in its block.
  std::vector<uint32_t> positions_;
  std::vector<bool> holdsVirtual_;
  /// The place being checked.
  BlockId block_ = kNoBlock;
  ValueId instr_ = kNoValue;
};

}  // namespace

void verify(const Graph& graph) { Verifier(graph).run(); }

}  // namespace tierup::hir
