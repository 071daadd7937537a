#include "lir/lower.h"

#include <stdexcept>
#include <string>
#include <vector>

#include "hir/effects.h"
#include "hir/evaluate.h"
#include "lir/arithmetic.h"
#include "lir/control_flow.h"
#include "lir/exits.h"
#include "lir/operands.h"
#include "lir/tidy.h"

namespace tierup::lir {
namespace {

using hir::ValueId;
using Arguments = std::span<const Operand>;

/// Routines that call routines can grow exponentially.
constexpr size_t kMaxInstructions = 1'000'000;
constexpr unsigned kMaxRoutineDepth = 64;

/// What the lowerings of a region and of its routines share.
struct Shared {
  Operands& operands;
  Exits& exits;
  Routines& routines;
  Counting counting;
  size_t instructions = 0;
};

/// The call that a routine is expanded for.
struct CallSite {
  Arguments arguments;
  unsigned depth = 0;
  /// This routine, and each that it is inside, has no effect besides its result.
  bool onlyReads = true;
  /// It fills a new object, perhaps with one store for fields of several classes.
  bool allocates = false;
};

bool onlyReads(const Vm& vm, uint32_t number) {
  const Helper& helper = vm.helpers[number];
  return (helper.role == HelperRole::Plain || helper.role == HelperRole::Projects) &&
         helper.result != Rep::None && helper.writes == 0 && !hir::changesFrames(vm, number) &&
         number != vm.skippedAllocation && (helper.reads & hir::volatileClasses(vm)) == 0;
}

/// Lowers one graph at the builder's position.
class GraphLowering {
 public:
  GraphLowering(Shared& shared, const PreparedGraph& prepared, CallSite site)
      : shared_(shared),
        operands_(shared.operands),
        out_(operands_.out),
        vm_(operands_.vm),
        graph_(prepared.graph),
        site_(site),
        flow_(operands_, prepared) {}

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
    const hir::Instr& instr = graph_[id];
    // Edges lower phis, and exits lower states.
    if (instr.opcode == Opcode::Phi || instr.opcode == Opcode::State ||
        instr.opcode == Opcode::Known) {
      return;
    }
    arguments_.clear();
    for (const ValueId operand : instr.operands) {
      arguments_.push_back(flow_[operand]);
    }
    if (info(instr.opcode).has(op_flags::ENDS)) {
      lowerEnd(instr, arguments_);
      return;
    }
    const Operand result = lowerOp(id, arguments_);
    flow_[id] = instr.rep == Rep::Value ? operands_.narrow(result, instr.type) : result;
  }

  Operand lowerOp(ValueId id, Arguments operands) {
    const hir::Instr& instr = graph_[id];
    switch (instr.opcode) {
      case Opcode::Int:
        return {out_.constant(imm::literal(instr))};
      case Opcode::Float:
        return {out_.constant(imm::floatBits(instr))};
      case Opcode::Bool:
        return {out_.constant(imm::literal(instr) != 0 ? 1 : 0)};
      case Opcode::Address:
      case Opcode::Word:
        return {out_.import(blob::Source::Symbol, imm::symbol(instr))};
      case Opcode::Extern:
        return {out_.import(blob::Source::Helper, imm::external(instr))};
      case Opcode::Context:
        return {out_.context()};
      case Opcode::Frame:
        return {out_.frame()};
      case Opcode::SlotAddress: {
        const Access slot = slotAccess(instr);
        return {out_.compute(Opcode::Add, slot.base, slot.offset)};
      }
      case Opcode::StackPointer:
        return {out_.add({.op = Op::StackPointer, .type = Type::Int})};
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
        return operands_.rebox(operands[0], operands[1]);
      case Opcode::Singleton:
        return {.type = TypeSet{1} << imm::leaf(instr)};
      case Opcode::Unbox:
        if (instr.rep == Rep::Int && operands[0].object != hir::kNoValue) {
          return {.object = operands[0].object};
        }
        return {operands_.scalar(operands[0], typeOf(instr.rep))};
      case Opcode::TagOf:
        return {operands_.tagOf(operands[0])};
      case Opcode::IsType:
        return {operands_.isType(operands[0], imm::types(instr))};
      case Opcode::Refine:
        return operands_.narrow(operands[0], imm::types(instr));

      case Opcode::Load:
        if (instr.rep == Rep::Value) {
          return operands_.loadValue(access(instr, operands[0]), instr.type, flow_.bitsType(id));
        }
        return {out_.load(typeOf(instr.rep), imm::width(instr), access(instr, operands[0]))};
      case Opcode::Store:
        operands_.store(access(instr, operands[0]), imm::width(instr), operands[1]);
        return {};
      case Opcode::LoadSlot:
        return operands_.loadValue(slotAccess(instr), instr.type, flow_.bitsType(id));
      case Opcode::StoreSlot:
        if (imm::isPayloadOnly(instr)) {
          operands_.storePayload(slotAccess(instr), operands[0]);
        } else {
          operands_.store(slotAccess(instr), Width::Value, operands[0]);
        }
        return {};

      case Opcode::Guard:
        guard(operands[0].bits, instr, imm::exitKind(instr));
        return {};
      case Opcode::GuardType:
        guard(operands_.isType(operands[0], imm::types(instr)), instr, ExitKind::Speculation);
        if (operands[0].bits != kNone) {
          out_.delay(operands[0].bits);
        }
        return operands_.narrow(operands[0], imm::types(instr));
      case Opcode::Poll:
        poll(instr);
        return {};
      case Opcode::AddChecked:
      case Opcode::SubChecked:
      case Opcode::MulChecked:
        return {out_.add({.op = Op::Checked,
                          .type = Type::Int,
                          .opcode = instr.opcode,
                          .exit = exitOf(instr, ExitKind::Speculation)},
                         {operands_.integer(operands[0]), operands_.integer(operands[1])})};
      case Opcode::Allocate: {
        const Operand object = call(id, operands);
        guard(out_.compare(Condition::NotEqual, object.bits, 0), instr, ExitKind::Interrupt);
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
        return {callRegion(Op::CallRegion, operands[0], operands[1], operands[2])};

      default:
        return {scalarOp(instr, operands)};
    }
  }

  void lowerEnd(const hir::Instr& instr, Arguments operands) {
    switch (instr.opcode) {
      case Opcode::Next:
        flow_.jump(instr.block, graph_[instr.block].successors[0]);
        break;
      case Opcode::Branch:
        flow_.branch(instr, operands[0].bits);
        break;
      case Opcode::Exit:
        out_.add({.op = Op::Exit, .exit = exitOf(instr, imm::exitKind(instr))});
        break;
      case Opcode::Return:
        if (site_.depth > 0) {
          returns_.push_back({out_.block(), operands[0]});
        } else {
          out_.add({.op = Op::Return}, {operands_.integer(operands[0])});
        }
        break;
      case Opcode::TailNative:
        callRegion(Op::TailCall, operands[0], {out_.frame()}, operands[1]);
        break;
      case Opcode::Unreachable:
        out_.add({.op = Op::Unreachable});
        break;
      default:
        throw unexpected(instr);
    }
  }

  static std::runtime_error unexpected(const hir::Instr& instr) {
    return std::runtime_error("'" + std::string(info(instr.opcode).text) + "' is not an op of HIR");
  }

  Value scalarOp(const hir::Instr& instr, Arguments operands) {
    if (!hir::isScalarOp(instr.opcode)) {
      throw unexpected(instr);
    }
    const Type type = info(instr.opcode).operands[0] == 'f' ? Type::Float : Type::Int;
    const Value left = operands_.scalar(operands[0], type);
    return lowerScalar(out_, instr.opcode, left,
                       operands.size() > 1 ? operands_.scalar(operands[1], type) : kNone);
  }

  Access access(const hir::Instr& instr, const Operand& address) {
    const uint32_t memoryClass = imm::memoryClass(instr);
    return {operands_.integer(address), imm::displacement(instr),
            site_.allocates ? kAnyClass : static_cast<uint8_t>(memoryClass),
            vm_.classes[memoryClass].isVolatile};
  }

  Access slotAccess(const hir::Instr& instr) {
    const int64_t slot = imm::slot(instr);
    const int64_t inFrame = hir::slotsInFrame(vm_, graph_.functions);
    const int64_t size = slotSize(vm_.layout);
    return slot < inFrame ? Access{out_.frame(), slot * size}
                          : Access{out_.slots(), (slot - inFrame) * size};
  }

  uint32_t exitOf(const hir::Instr& instr, ExitKind kind) {
    return shared_.exits.through(instr.state, kind, flow_.values());
  }

  void guard(Value condition, const hir::Instr& instr, ExitKind kind) {
    if (out_.literal(condition) != 1) {
      out_.guard(condition, exitOf(instr, kind));
    }
  }

  void poll(const hir::Instr& instr) {
    const Value word =
        out_.load(Type::Int, Width::U32,
                  {.base = out_.context(), .offset = vm_.interruptOffset, .isVolatile = true});
    guard(out_.compare(Condition::NoBits, word, vm_.interruptMask), instr, ExitKind::Interrupt);
    if (shared_.counting == Counting::On) {
      out_.add({.op = Op::CountDown, .exit = exitOf(instr, ExitKind::Hot)});
    }
  }

  Value callRegion(Op op, const Operand& code, const Operand& frame, const Operand& slots) {
    return out_.add({.op = op, .type = Type::Int},
                    {operands_.integer(code), out_.context(), operands_.integer(frame),
                     operands_.integer(slots)});
  }

  Operand call(ValueId id, Arguments arguments) {
    const auto number = imm::helper(graph_[id]);
    const CallSite site{arguments, site_.depth + 1, site_.onlyReads && onlyReads(vm_, number),
                        site_.allocates || vm_.helpers[number].role == HelperRole::Allocates};
    if (vm_.helpers[number].body.empty()) {
      return operands_.callHelper(number, arguments, site.onlyReads);
    }
    if (site.depth > kMaxRoutineDepth) {
      throw std::runtime_error("routines are nested more than 64 deep");
    }
    return flow_.join(id, GraphLowering(shared_, shared_.routines[number], site).run());
  }

  Shared& shared_;
  Operands& operands_;
  Builder& out_;
  const Vm& vm_;
  const hir::Graph& graph_;
  CallSite site_;
  ControlFlow flow_;
  /// Those of the instruction in progress.
  std::vector<Operand> arguments_;
  std::vector<Departure> returns_;
};

}  // namespace

Function lowerRegion(const hir::Graph& graph, Routines& routines, BlobWriter& blob,
                     Counting counting) {
  Function function;
  Builder out(function);
  Operands operands(*graph.vm, out);
  Exits exits(out, blob, graph);
  if (counting == Counting::On) {
    out.add({.op = Op::CountDown, .exit = exits.atEntry(ExitKind::Hot)});
  }
  Shared shared{operands, exits, routines, counting};
  const PreparedGraph prepared(graph);
  GraphLowering(shared, prepared, {}).run();
  tidy(function);
  return function;
}

}  // namespace tierup::lir
