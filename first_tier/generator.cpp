#include "first_tier/generator.h"

#include <algorithm>
#include <utility>

#include "first_tier/arm64/instructions.h"
#include "first_tier/calls.h"
#include "first_tier/x86/instructions.h"
#include "hir/edit.h"

namespace tierup::first_tier {
namespace {

using lir::Op;

constexpr uint32_t kAbsent = UINT32_MAX;

/// `Instructions` is a machine's, and names its Assembler, Flag and Frame. It has:
///
/// - `findFoldedLoads`: by value, the loads that become a memory operand of their only user.
/// - `emit`, for an instruction that has no exit and is not a block's last.
/// - `emitChecked` and `test`, which give the flag under which an op exits or a test holds.
/// - `move`, which leaves the flags alone.
template <typename Instructions>
class Generator {
  using Flag = Instructions::Flag;

 public:
  Generator(const lir::Function& function, const Vm& vm, lir::BlobWriter& blob)
      : function_(function),
        blob_(blob),
        lifetimes_(function, Instructions::findFoldedLoads(function)),
        data_(blob),
        instructions_(function, vm, lifetimes_, code_, data_),
        registers_(instructions_.registers()),
        labels_(function.blocks.size()),
        lastStubs_(function.exits.size(), kAbsent) {
    std::ranges::generate(labels_, [&] { return code_.newLabel(); });
  }

  lir::Image run() && {
    const std::vector<uint32_t>& layout = lifetimes_.layout();
    for (size_t i = 0; i < layout.size(); ++i) {
      next_ = i + 1 < layout.size() ? layout[i + 1] : kAbsent;
      emitBlock(layout[i]);
    }
    for (const Detour& detour : detours_) {
      code_.place(detour.start);
      follow(detour.moves, detour.target);
    }
    const std::vector<Label> returns = emitExits();
    lir::Image image =
        frame_.finish(data_.take(), registers_.preservedInUse(), registers_.frameBytes());
    for (size_t i = 0; i < stubs_.size(); ++i) {
      blob_.placeExit(stubs_[i].exit, code_.offsetOf(returns[i]), stubs_[i].places);
    }
    return image;
  }

 private:
  /// A rare edge's moves, out of line.
  struct Detour {
    Label start;
    Moves moves;
    uint32_t target;
  };
  /// An exit, for one arrangement of its values.
  struct Stub {
    Label start;
    uint32_t exit;
    std::vector<blob::Place> places;
  };

  void emitBlock(uint32_t id) {
    const lir::Block& block = function_.blocks[id];
    code_.place(labels_[id]);
    registers_.enter(id);
    for (const Value value : block.instrs) {
      registers_.advance();
      if (!lifetimes_.isFolded(value)) {
        emitInstr(block, value);
      }
    }
  }

  void emitInstr(const lir::Block& block, Value id) {
    const lir::Instr& instr = function_[id];
    switch (instr.op) {
      case Op::Guard:
        return exitIf(inverse(instructions_.test(instr)), instr);
      case Op::Checked:
      case Op::CountDown:
        return exitIf(instructions_.emitChecked(id), instr);
      case Op::Exit:
        return exitIf(Flag::Always, instr);
      case Op::Jump:
        return follow(registers_.cross(block.edgeRoom[0]), block.edgeRoom[0].to);
      case Op::Branch:
        return branch(block, instr);
      case Op::Return:
        instructions_.move({Location::of(Instructions::kResult),
                            registers_.locate(function_.operandsOf(instr)[0])});
        return frame_.leaveAndReturn();
      case Op::TailCall:
        passToRegion(function_, instr, registers_);
        return frame_.leaveAndJump();
      case Op::Unreachable:
        return code_.trap();
      default:
        return instructions_.emit(id);
    }
  }

  void emitMoves(const Moves& moves) {
    for (const Move& move : moves) {
      instructions_.move(move);
    }
  }

  void follow(const Moves& moves, uint32_t target) {
    emitMoves(moves);
    if (target != next_) {
      code_.jump(labels_[target]);
    }
  }

  void branch(const lir::Block& block, const lir::Instr& instr) {
    const Flag holds = instructions_.test(instr);
    std::array moves{registers_.cross(block.edgeRoom[0]), registers_.cross(block.edgeRoom[1])};
    const size_t likelier = instr.number >= hir::kBranchScale / 2 ? 0 : 1;
    // The edge that goes straight on, and the one that jumps.
    const size_t straight = block.edgeRoom[1 - likelier].to == next_ ? 1 - likelier : likelier;
    const size_t taken = 1 - straight;
    const Flag flag = taken == 0 ? holds : inverse(holds);
    const uint32_t target = block.edgeRoom[taken].to;
    // A few moves cost less on both paths than a jump does on one.
    constexpr size_t kMostEarlyMoves = 2;
    if (moves[taken].empty() ||
        (!block.edgeRoom[taken].isRare && moves[taken].size() <= kMostEarlyMoves &&
         registers_.areHarmless(moves[taken]))) {
      emitMoves(moves[taken]);
      code_.jumpIf(flag, labels_[target]);
    } else if (taken != likelier) {
      detours_.push_back({code_.newLabel(), std::move(moves[taken]), target});
      code_.jumpIf(flag, detours_.back().start);
    } else {
      const Label skip = code_.newLabel();
      code_.jumpIf(inverse(flag), skip);
      follow(moves[taken], target);
      code_.place(skip);
    }
    follow(moves[straight], block.edgeRoom[straight].to);
  }

  void exitIf(Flag flag, const lir::Instr& instr) {
    places_.clear();
    for (const Value value : function_.exitValuesOf(instr)) {
      const Location at = registers_.locate(value);
      places_.push_back(
          at.isRegister()
              ? blob::place(blob::Source::Register, Instructions::dwarfNumberOf(at.name()))
              : blob::place(blob::Source::Stack, static_cast<uint32_t>(at.number)));
    }
    uint32_t& stub = lastStubs_[instr.exit];
    if (stub == kAbsent || stubs_[stub].places != places_) {
      stub = static_cast<uint32_t>(stubs_.size());
      stubs_.push_back({code_.newLabel(), instr.exit, places_});
    }
    code_.jumpIf(flag, stubs_[stub].start);
  }

  /// Gives the address that each stub's call returns to.
  std::vector<Label> emitExits() {
    std::vector<Label> returns;
    const Label exited = code_.newLabel();
    for (const Stub& stub : stubs_) {
      code_.place(stub.start);
      code_.callData(Data::kExitThunk);
      returns.push_back(code_.here());
      code_.jump(exited);
    }
    code_.place(exited);
    frame_.leaveAndReturn();
    return returns;
  }

  const lir::Function& function_;
  lir::BlobWriter& blob_;
  const Lifetimes lifetimes_;
  Instructions::Assembler code_;
  Instructions::Frame frame_{code_};
  Data data_;
  Instructions instructions_;
  Allocator& registers_;

  /// By block.
  std::vector<Label> labels_;
  /// The block whose code comes next.
  uint32_t next_ = kAbsent;
  std::vector<Detour> detours_;
  std::vector<Stub> stubs_;
  /// By exit.
  std::vector<uint32_t> lastStubs_;
  std::vector<blob::Place> places_;
};

}  // namespace

lir::Image generate(const lir::Function& function, const Vm& vm, lir::BlobWriter& blob) {
  return blob.processor() == Processor::Amd64
             ? Generator<x86::Instructions>(function, vm, blob).run()
             : Generator<arm64::Instructions>(function, vm, blob).run();
}

}  // namespace tierup::first_tier
