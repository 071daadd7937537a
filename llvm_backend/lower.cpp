#include "llvm_backend/lower.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <queue>
#include <stdexcept>
#include <string>
#include <vector>

#include "hir/effects.h"
#include "llvm_backend/arithmetic.h"
#include "llvm_backend/emitter.h"
#include "llvm_backend/exits.h"

namespace tierup::backend {
namespace {

using hir::BlockId;
using hir::index;
using hir::Instr;
using hir::ValueId;
using llvm::BasicBlock;
using Operands = llvm::ArrayRef<Operand>;

/// Routines that call routines can grow exponentially.
constexpr size_t kMaxInstructions = 1'000'000;
constexpr unsigned kMaxRoutineDepth = 64;

/// The scale of `branch`'s immediate.
constexpr int64_t kAlways = 65536;
constexpr uint32_t kGuardPassesPerExit = 1U << 20U;

/// What the lowerings of a region and of its routines share.
struct Shared {
  Emitter& emitter;
  Exits& exits;
  Routines& routines;
  size_t instructions = 0;
};

/// The call that a routine is expanded for.
struct CallSite {
  Operands arguments;
  unsigned depth = 0;
  /// This routine, and each that it is inside, has no effect besides its result.
  bool onlyReads = true;
};

/// A value that leaves a block, which is still open.
struct Departure {
  BasicBlock* block;
  Operand value;
};

bool onlyReads(const Vm& vm, uint32_t number) {
  const Helper& helper = vm.helpers[number];
  // `push_frame` changes memory that belongs to no class.
  return (helper.role == HelperRole::Plain || helper.role == HelperRole::Projects) &&
         helper.result != Rep::None && helper.writes == 0 && number != vm.frames.pushFrame &&
         number != vm.frames.savePosition && number != vm.frames.restoreFrame &&
         number != vm.skippedAllocation && (helper.reads & hir::volatileClasses(vm)) == 0;
}

/// Lowers one graph at the emitter's position. Blocks are lowered as edges reach them, so code
/// behind a branch that folds, which is common in routines, costs nothing.
class GraphLowering {
 public:
  GraphLowering(Shared& shared, const PreparedGraph& prepared, CallSite site)
      : shared_(shared),
        emitter_(shared.emitter),
        ir_(shared.emitter.ir),
        prepared_(prepared),
        graph_(prepared.graph),
        site_(site),
        values_(graph_.instrs.size()),
        blocks_(graph_.blocks.size()) {}

  /// For a routine, gives the places where it returns.
  std::vector<Departure> run() {
    reach(hir::kEntryBlock, ir_.GetInsertBlock());
    while (!reached_.empty()) {
      const BlockId block = prepared_.order.blocks()[reached_.top()];
      reached_.pop();
      emitter_.enter(blocks_[index(block)]);
      shared_.instructions += graph_[block].instrs.size();
      if (shared_.instructions > kMaxInstructions) {
        throw std::runtime_error("the region is too large once its routines are expanded");
      }
      for (const ValueId id : graph_[block].instrs) {
        lowerInstr(id);
      }
    }
    return std::move(returns_);
  }

 private:
  void lowerInstr(ValueId id) {
    const Instr& instr = graph_[id];
    // Edges lower phis, and exits lower states.
    if (instr.opcode == Opcode::Phi || instr.opcode == Opcode::State ||
        instr.opcode == Opcode::Known) {
      return;
    }
    llvm::SmallVector<Operand, 8> operands;
    for (const ValueId operand : instr.operands) {
      operands.push_back(values_[index(operand)]);
    }
    if (info(instr.opcode).has(op_flags::ENDS)) {
      lowerEnd(instr, operands);
      return;
    }
    const Operand result = lowerOp(id, operands);
    values_[index(id)] = instr.rep == Rep::Value ? emitter_.narrow(result, instr.type) : result;
  }

  Operand lowerOp(ValueId id, Operands operands) {
    const Instr& instr = graph_[id];
    const auto first = static_cast<uint64_t>(instr.immediates[0]);
    switch (instr.opcode) {
      case Opcode::Int:
        return {ir_.getInt64(first)};
      case Opcode::Float:
        return {
            llvm::ConstantFP::get(ir_.getContext(), llvm::APFloat(std::bit_cast<double>(first)))};
      case Opcode::Bool:
        return {ir_.getInt1(first != 0)};
      case Opcode::Address:
      case Opcode::Word:
        return emitter_.symbol(static_cast<uint32_t>(first));
      case Opcode::Context:
        return {emitter_.context()};
      case Opcode::Frame:
        return {emitter_.frame()};
      case Opcode::SlotAddress:
        return {ir_.CreateAdd(emitter_.slots(), ir_.getInt64(slotAccess(instr).offset))};
      case Opcode::StackPointer:
        return {emitter_.stackPointer()};
      case Opcode::Param:
        return site_.arguments[first];
      case Opcode::Virtual:
        return {.object = id};

      case Opcode::Select:
        return select(id, operands[0].bits, operands[1], operands[2]);
      case Opcode::Box:
        return {
            .bits = operands[0].bits, .type = TypeSet{1} << first, .object = operands[0].object};
      case Opcode::Singleton:
        return {.type = TypeSet{1} << first};
      case Opcode::Unbox:
        return unbox(operands[0], instr.rep);
      case Opcode::TagOf:
        return {ir_.CreateZExt(operands[0].tag, ir_.getInt64Ty())};
      case Opcode::IsType:
        return {emitter_.isType(operands[0], first)};
      case Opcode::Refine:
        return emitter_.narrow(operands[0], first);

      case Opcode::Load:
        if (instr.rep == Rep::Value) {
          return emitter_.loadValue(access(instr, operands[0]), instr.type, bitsType(id));
        }
        return {emitter_.load(access(instr, operands[0]), static_cast<Width>(first))};
      case Opcode::Store:
        emitter_.store(access(instr, operands[0]), static_cast<Width>(first), operands[1]);
        return {};
      case Opcode::LoadSlot:
        return emitter_.loadValue(slotAccess(instr), instr.type, bitsType(id));
      case Opcode::StoreSlot:
        if (instr.immediates[1] == 1) {
          emitter_.storePayload(slotAccess(instr), operands[0]);
        } else {
          emitter_.store(slotAccess(instr), Width::Value, operands[0]);
        }
        return {};

      case Opcode::Guard:
        exitIf(operands[0].bits, false, instr, static_cast<ExitKind>(first));
        return {};
      case Opcode::GuardType: {
        const BasicBlock* before = ir_.GetInsertBlock();
        exitIf(emitter_.isType(operands[0], first), false, instr, ExitKind::Speculation);
        emitter_.delayPayload(operands[0], before);
        return emitter_.narrow(operands[0], first);
      }
      case Opcode::Poll:
        exitIf(emitter_.isInterrupted(), true, instr, ExitKind::Interrupt);
        return {};
      case Opcode::AddChecked:
      case Opcode::SubChecked:
      case Opcode::MulChecked: {
        const CheckedResult result = emitChecked(emitter_, instr.opcode, operands);
        exitIf(result.overflowed, true, instr, ExitKind::Speculation);
        return {result.value};
      }
      case Opcode::Allocate: {
        const Operand object = call(id, operands);
        exitIf(ir_.CreateIsNull(emitter_.integer(object)), true, instr, ExitKind::Interrupt);
        return object;
      }

      case Opcode::CallVm:
        if (instr.state != hir::kNoValue) {
          throw std::runtime_error("call_vm still has a state: the frames are not lowered");
        }
        return call(id, operands);
      case Opcode::Call:
        return call(id, operands);
      case Opcode::CallNative:
        return {emitter_.callRegion(operands[0], operands[1], operands[2])};

      default:
        if (llvm::Value* result = emitArithmetic(emitter_, instr.opcode, operands)) {
          return {result};
        }
        throw unexpected(instr);
    }
  }

  void lowerEnd(const Instr& instr, Operands operands) {
    switch (instr.opcode) {
      case Opcode::Next:
        jump(instr.block, graph_[instr.block].successors[0]);
        break;
      case Opcode::Branch:
        branch(instr, operands[0].bits);
        break;
      case Opcode::Exit:
        ir_.CreateBr(exitBlock(instr, static_cast<ExitKind>(instr.immediates[0])));
        break;
      case Opcode::Return:
        if (site_.depth > 0) {
          returns_.push_back({ir_.GetInsertBlock(), operands[0]});
        } else {
          ir_.CreateRet(emitter_.integer(operands[0]));
        }
        break;
      case Opcode::TailNative: {
        llvm::CallInst* call = emitter_.callRegion(operands[0], {emitter_.frame()}, operands[1]);
        call->setTailCallKind(llvm::CallInst::TCK_MustTail);
        ir_.CreateRet(call);
        break;
      }
      case Opcode::Unreachable:
        ir_.CreateUnreachable();
        break;
      default:
        throw unexpected(instr);
    }
  }

  static std::runtime_error unexpected(const Instr& instr) {
    return std::runtime_error("'" + std::string(info(instr.opcode).text) + "' is not an op of HIR");
  }

  // Values

  /// The LLVM type of an instruction's result, or of its payload.
  llvm::Type* bitsType(ValueId id) {
    const Rep rep = graph_[id].rep;
    const bool isFloat = rep == Rep::Value && prepared_.floatPayloads[index(id)];
    return emitter_.typeOf(isFloat ? Rep::Float : rep);
  }

  /// An instruction's result, made of the parts that its type needs at run time.
  template <typename MakeBits, typename MakeTag>
  Operand assemble(ValueId id, TypeSet type, MakeBits makeBits, MakeTag makeTag) {
    if (graph_[id].rep != Rep::Value) {
      return {makeBits(bitsType(id))};
    }
    return emitter_.narrow({.bits = emitter_.needsPayload(type) ? makeBits(bitsType(id)) : nullptr,
                            .tag = Emitter::needsTag(type) ? makeTag() : nullptr,
                            .type = type},
                           graph_[id].type);
  }

  Operand unbox(const Operand& value, Rep rep) {
    if (rep == Rep::Int && (value.object != hir::kNoValue || emitter_.symbolNumber(value))) {
      return {.bits = value.bits, .object = value.object};
    }
    return {emitter_.scalar(value, emitter_.typeOf(rep))};
  }

  Operand select(ValueId id, llvm::Value* condition, const Operand& yes, const Operand& no) {
    if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(condition)) {
      return constant->isOne() ? yes : no;
    }
    const auto bits = [&](llvm::Type* type) {
      llvm::Value* first = emitter_.scalar(yes, type);
      return ir_.CreateSelect(condition, first, emitter_.scalar(no, type));
    };
    return assemble(id, yes.type | no.type, bits,
                    [&] { return ir_.CreateSelect(condition, yes.tag, no.tag); });
  }

  Access access(const Instr& instr, const Operand& address) {
    return {emitter_.integer(address), instr.immediates[2],
            static_cast<uint32_t>(instr.immediates[1])};
  }

  Access slotAccess(const Instr& instr) {
    return {emitter_.slots(), instr.immediates[0] * emitter_.vm.slot.size};
  }

  // Control flow

  /// Empty phis in a block, to hold an instruction's result.
  Operand addPhis(BasicBlock* block, ValueId id, TypeSet type) {
    const auto phi = [&](llvm::Type* partType) -> llvm::Value* {
      return llvm::PHINode::Create(partType, 2, "", block);
    };
    return assemble(id, type, phi, [&] { return phi(ir_.getInt8Ty()); });
  }

  /// Gives phis their value for the edge from the emitter's position.
  void feed(const Operand& phis, const Operand& value) {
    if (auto* bits = llvm::dyn_cast_if_present<llvm::PHINode>(phis.bits)) {
      bits->addIncoming(emitter_.scalar(value, bits->getType()), ir_.GetInsertBlock());
    }
    if (auto* tag = llvm::dyn_cast_if_present<llvm::PHINode>(phis.tag)) {
      tag->addIncoming(value.tag, ir_.GetInsertBlock());
    }
  }

  void reach(BlockId block, BasicBlock* lowered) {
    blocks_[index(block)] = lowered;
    reached_.push(prepared_.order.position(block));
  }

  /// Follows an edge from the emitter's position, and gives the block that it leads to. A successor
  /// with no other predecessor goes on in `extensible`, if there is one.
  BasicBlock* follow(BlockId from, BlockId to, BasicBlock* extensible = nullptr) {
    const std::vector<BlockId>& predecessors = graph_[to].predecessors;
    const bool isMerge = predecessors.size() > 1;
    const bool isFirst = blocks_[index(to)] == nullptr;
    if (isFirst) {
      reach(to, isMerge || extensible == nullptr ? emitter_.addBlock() : extensible);
    }
    BasicBlock* block = blocks_[index(to)];
    const auto edge = std::ranges::find(predecessors, from) - predecessors.begin();
    for (const ValueId id : graph_[to].instrs) {
      const Instr& phi = graph_[id];
      if (phi.opcode != Opcode::Phi) {
        break;
      }
      const Operand& incoming = values_[index(phi.operands[edge])];
      if (isFirst) {
        values_[index(id)] = isMerge ? addPhis(block, id, phi.type) : incoming;
      }
      if (isMerge) {
        feed(values_[index(id)], incoming);
      }
    }
    return block;
  }

  void jump(BlockId from, BlockId to) {
    if (BasicBlock* block = follow(from, to, ir_.GetInsertBlock());
        graph_[to].predecessors.size() > 1) {
      ir_.CreateBr(block);
    }
  }

  [[nodiscard]] bool callsColdHelper(BlockId block) const {
    return std::ranges::any_of(graph_[block].instrs, [&](ValueId id) {
      const Helper* helper = hir::helperOf(graph_, graph_[id]);
      return helper != nullptr && helper->isCold;
    });
  }

  void branch(const Instr& instr, llvm::Value* condition) {
    const std::vector<BlockId>& successors = graph_[instr.block].successors;
    if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(condition)) {
      jump(instr.block, successors[constant->isOne() ? 0 : 1]);
      return;
    }
    int64_t taken = instr.immediates[0];
    if (const bool isGuess = taken == kAlways / 2; isGuess) {
      taken += callsColdHelper(successors[1]) ? kAlways / 2 : 0;
      taken -= callsColdHelper(successors[0]) ? kAlways / 2 : 0;
    }
    taken = std::clamp<int64_t>(taken, 1, kAlways - 1);
    BasicBlock* ifTrue = follow(instr.block, successors[0]);
    BasicBlock* ifFalse = follow(instr.block, successors[1]);
    emitter_.branch(condition, ifTrue, ifFalse, taken, kAlways - taken);
  }

  BasicBlock* exitBlock(const Instr& instr, ExitKind kind) {
    return shared_.exits.blockFor(graph_, values_, instr.state, kind);
  }

  void exitIf(llvm::Value* condition, bool exitsOn, const Instr& instr, ExitKind kind) {
    if (condition == ir_.getInt1(!exitsOn)) {
      return;
    }
    BasicBlock* exit = exitBlock(instr, kind);
    BasicBlock* next = emitter_.addBlock();
    if (exitsOn) {
      emitter_.branch(condition, exit, next, 1, kGuardPassesPerExit);
    } else {
      emitter_.branch(condition, next, exit, kGuardPassesPerExit, 1);
    }
    emitter_.enter(next);
  }

  // Calls

  Operand call(ValueId id, Operands arguments) {
    const auto number = static_cast<uint32_t>(graph_[id].immediates[0]);
    const CallSite site{arguments, site_.depth + 1,
                        site_.onlyReads && onlyReads(emitter_.vm, number)};
    if (emitter_.vm.helpers[number].body.empty()) {
      return emitter_.callHelper(number, arguments, site.onlyReads);
    }
    if (site.depth > kMaxRoutineDepth) {
      throw std::runtime_error("routines are nested more than 64 deep");
    }
    return merge(id, GraphLowering(shared_, shared_.routines[number], site).run());
  }

  /// Joins a routine's returns, and gives the result of the call.
  Operand merge(ValueId id, const std::vector<Departure>& returns) {
    const bool hasResult = graph_[id].rep != Rep::None;
    if (returns.size() == 1) {
      emitter_.enter(returns[0].block);
      return hasResult ? returns[0].value : Operand{};
    }
    TypeSet type = 0;
    for (const Departure& departure : returns) {
      type |= departure.value.type;
    }
    BasicBlock* join = emitter_.addBlock();
    const Operand result = hasResult ? addPhis(join, id, type & graph_[id].type) : Operand{};
    for (const Departure& departure : returns) {
      ir_.SetInsertPoint(departure.block);
      feed(result, departure.value);
      ir_.CreateBr(join);
    }
    emitter_.enter(join);
    return result;
  }

  Shared& shared_;
  Emitter& emitter_;
  llvm::IRBuilder<>& ir_;
  const PreparedGraph& prepared_;
  const hir::Graph& graph_;
  CallSite site_;
  /// By ValueId.
  std::vector<Operand> values_;
  /// By BlockId: where each block that has been reached starts.
  std::vector<BasicBlock*> blocks_;
  /// The blocks still to be lowered, by their position in reverse postorder.
  std::priority_queue<uint32_t, std::vector<uint32_t>, std::greater<>> reached_;
  std::vector<Departure> returns_;
};

}  // namespace

void lowerRegion(const hir::Graph& graph, Routines& routines, llvm::Module& module,
                 BlobWriter& blob) {
  Emitter emitter(*graph.vm, module);
  Exits exits(emitter, blob);
  Shared shared{emitter, exits, routines};
  const PreparedGraph prepared(graph);
  GraphLowering(shared, prepared, {}).run();
}

}  // namespace tierup::backend
