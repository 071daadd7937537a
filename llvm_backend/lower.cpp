#include "llvm_backend/lower.h"

#include <bit>
#include <stdexcept>
#include <string>
#include <vector>

#include "hir/effects.h"
#include "llvm_backend/arithmetic.h"
#include "llvm_backend/control_flow.h"
#include "llvm_backend/emitter.h"
#include "llvm_backend/exits.h"

namespace tierup::backend {
namespace {

using hir::Instr;
using hir::ValueId;
using llvm::BasicBlock;
using Operands = llvm::ArrayRef<Operand>;

/// Routines that call routines can grow exponentially.
constexpr size_t kMaxInstructions = 1'000'000;
constexpr unsigned kMaxRoutineDepth = 64;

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

bool onlyReads(const Vm& vm, uint32_t number) {
  const Helper& helper = vm.helpers[number];
  return (helper.role == HelperRole::Plain || helper.role == HelperRole::Projects) &&
         helper.result != Rep::None && helper.writes == 0 && !hir::changesFrames(vm, number) &&
         number != vm.skippedAllocation && (helper.reads & hir::volatileClasses(vm)) == 0;
}

/// Lowers one graph at the emitter's position.
class GraphLowering {
 public:
  GraphLowering(Shared& shared, const PreparedGraph& prepared, CallSite site)
      : shared_(shared),
        emitter_(shared.emitter),
        ir_(shared.emitter.ir),
        graph_(prepared.graph),
        site_(site),
        flow_(emitter_, prepared) {}

  /// For a routine, gives the places where it returns.
  std::vector<Departure> run() {
    while (const std::optional<hir::BlockId> block = flow_.enterNextBlock()) {
      shared_.instructions += graph_[*block].instrs.size();
      if (shared_.instructions > kMaxInstructions) {
        throw std::runtime_error("the region is too large once its routines are expanded");
      }
      for (const ValueId id : graph_[*block].instrs) {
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
      operands.push_back(flow_[operand]);
    }
    if (info(instr.opcode).has(op_flags::ENDS)) {
      lowerEnd(instr, operands);
      return;
    }
    const Operand result = lowerOp(id, operands);
    flow_[id] = instr.rep == Rep::Value ? emitter_.narrow(result, instr.type) : result;
  }

  Operand lowerOp(ValueId id, Operands operands) {
    const Instr& instr = graph_[id];
    switch (instr.opcode) {
      case Opcode::Int:
        return {ir_.getInt64(imm::literal(instr))};
      case Opcode::Float:
        return {llvm::ConstantFP::get(ir_.getContext(),
                                      llvm::APFloat(std::bit_cast<double>(imm::floatBits(instr))))};
      case Opcode::Bool:
        return {ir_.getInt1(imm::literal(instr) != 0)};
      case Opcode::Address:
      case Opcode::Word:
        return emitter_.import(blob::Source::Symbol, imm::symbol(instr));
      case Opcode::Extern:
        return emitter_.import(blob::Source::Helper, imm::external(instr));
      case Opcode::Context:
        return {emitter_.context()};
      case Opcode::Frame:
        return {emitter_.frame()};
      case Opcode::SlotAddress: {
        const Access slot = slotAccess(instr);
        return {ir_.CreateAdd(slot.base, ir_.getInt64(slot.offset))};
      }
      case Opcode::StackPointer:
        return {emitter_.stackPointer()};
      case Opcode::Param:
        return site_.arguments[imm::parameter(instr)];
      case Opcode::Virtual:
        return {.object = id};

      case Opcode::Select:
        return flow_.select(id, operands[0].bits, operands[1], operands[2]);
      case Opcode::Box:
        return {.bits = operands[0].bits,
                .type = TypeSet{1} << imm::leaf(instr),
                .object = operands[0].object};
      case Opcode::Rebox:
        return emitter_.rebox(operands[0], operands[1]);
      case Opcode::Singleton:
        return {.type = TypeSet{1} << imm::leaf(instr)};
      case Opcode::Unbox:
        return unbox(operands[0], instr.rep);
      case Opcode::TagOf:
        return {ir_.CreateZExt(emitter_.tagOf(operands[0]), ir_.getInt64Ty())};
      case Opcode::IsType:
        return {emitter_.isType(operands[0], imm::types(instr))};
      case Opcode::Refine:
        return emitter_.narrow(operands[0], imm::types(instr));

      case Opcode::Load:
        if (instr.rep == Rep::Value) {
          return emitter_.loadValue(access(instr, operands[0]), instr.type, flow_.bitsType(id));
        }
        return {emitter_.load(access(instr, operands[0]), imm::width(instr))};
      case Opcode::Store:
        emitter_.store(access(instr, operands[0]), imm::width(instr), operands[1]);
        return {};
      case Opcode::LoadSlot:
        return emitter_.loadValue(slotAccess(instr), instr.type, flow_.bitsType(id));
      case Opcode::StoreSlot:
        if (imm::isPayloadOnly(instr)) {
          emitter_.storePayload(slotAccess(instr), operands[0]);
        } else {
          emitter_.store(slotAccess(instr), Width::Value, operands[0]);
        }
        return {};

      case Opcode::Guard:
        exitIf(operands[0].bits, false, instr, imm::exitKind(instr));
        return {};
      case Opcode::GuardType: {
        const BasicBlock* before = ir_.GetInsertBlock();
        exitIf(emitter_.isType(operands[0], imm::types(instr)), false, instr,
               ExitKind::Speculation);
        emitter_.delayPayload(operands[0], before);
        return emitter_.narrow(operands[0], imm::types(instr));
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
        flow_.jump(instr.block, graph_[instr.block].successors[0]);
        break;
      case Opcode::Branch:
        flow_.branch(instr, operands[0].bits);
        break;
      case Opcode::Exit:
        ir_.CreateBr(exitBlock(instr, imm::exitKind(instr)));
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

  Operand unbox(const Operand& value, Rep rep) {
    if (rep == Rep::Int && (value.object != hir::kNoValue || emitter_.importedFrom(value))) {
      return {.bits = value.bits, .object = value.object};
    }
    return {emitter_.scalar(value, emitter_.typeOf(rep))};
  }

  Access access(const Instr& instr, const Operand& address) {
    return {emitter_.integer(address), imm::displacement(instr), imm::memoryClass(instr)};
  }

  Access slotAccess(const Instr& instr) {
    const int64_t slot = imm::slot(instr);
    const int64_t inFrame = hir::slotsInFrame(emitter_.vm, graph_.functions);
    const int64_t size = slotSize(emitter_.vm.layout);
    return slot < inFrame ? Access{emitter_.frame(), slot * size}
                          : Access{emitter_.slots(), (slot - inFrame) * size};
  }

  BasicBlock* exitBlock(const Instr& instr, ExitKind kind) {
    return shared_.exits.blockFor(graph_, flow_.values(), instr.state, kind);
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

  Operand call(ValueId id, Operands arguments) {
    const auto number = imm::helper(graph_[id]);
    const CallSite site{arguments, site_.depth + 1,
                        site_.onlyReads && onlyReads(emitter_.vm, number)};
    if (emitter_.vm.helpers[number].body.empty()) {
      return emitter_.callHelper(number, arguments, site.onlyReads);
    }
    if (site.depth > kMaxRoutineDepth) {
      throw std::runtime_error("routines are nested more than 64 deep");
    }
    return flow_.join(id, GraphLowering(shared_, shared_.routines[number], site).run());
  }

  Shared& shared_;
  Emitter& emitter_;
  llvm::IRBuilder<>& ir_;
  const hir::Graph& graph_;
  CallSite site_;
  ControlFlow flow_;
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
