#include "llvm_backend/exits.h"

#include <llvm/IR/Statepoint.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "llvm_backend/linked_code.h"

namespace tierup::backend {
namespace {

using blob::Place;
using blob::Source;
using hir::index;
using wire::Blob;

/// A word's place; for a VM value, its payload's and its tag's, or only that of its whole word.
struct Places {
  Place bits = Place::None;
  Place tag = Place::None;
};

uint32_t wireOf(Place place) { return static_cast<uint32_t>(place); }

/// Describes one state.
class StateRecorder {
 public:
  StateRecorder(Emitter& emitter, BlobWriter& blob, const hir::Graph& graph,
                std::span<const Operand> values)
      : emitter_(emitter), blob_(blob), graph_(graph), values_(values) {}

  Blob::Exit record(const hir::Instr& state, ExitKind kind) {
    const hir::StateLayout& layout = graph_.layouts[imm::layout(state)];
    exit_.set_kind(static_cast<uint32_t>(kind));
    exit_.set_context(wireOf(placeOf(emitter_.context())));
    exit_.set_frame(wireOf(placeOf(emitter_.frame())));
    for (const hir::FrameLayout& frame : layout.frames) {
      Blob::Frame& record = *exit_.add_frames();
      record.set_function(frame.function);
      record.set_offset(frame.offset);
      record.set_base(frame.base);
      record.set_word(frame.word);
    }
    exit_.mutable_slots()->Reserve(3 * static_cast<int>(layout.slots.size()));
    for (const auto& [slot, operand] : llvm::zip(layout.slots, state.operands)) {
      const Operand& value = values_[index(operand)];
      rebuild(value.object);
      const Places places = placesOf(value);
      exit_.add_slots(slot);
      exit_.add_slots(wireOf(places.bits));
      exit_.add_slots(wireOf(places.tag));
    }
    for (const hir::ValueId operand : llvm::drop_begin(state.operands, layout.slots.size())) {
      addRetain(placesOf(values_[index(operand)]));
    }
    return std::move(exit_);
  }

  /// What the statepoint must list.
  [[nodiscard]] llvm::ArrayRef<llvm::Value*> operands() const { return operands_; }

 private:
  Place placeOf(llvm::Value* value) {
    if (value == nullptr) {
      return Place::None;
    }
    if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(value)) {
      return blob_.constant(integer->getZExtValue());
    }
    if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(value)) {
      return blob_.constant(real->getValue().bitcastToAPInt().getZExtValue());
    }
    const auto [entry, isNew] = positions_.try_emplace(value, operands_.size());
    if (isNew) {
      operands_.push_back(value);
    }
    return BlobWriter::statepointOperand(entry->second);
  }

  Places placesOf(const Operand& operand) {
    if (operand.word != nullptr) {
      return {placeOf(operand.word)};
    }
    const Place tag = placeOf(operand.tag);
    if (operand.object != hir::kNoValue) {
      return {objects_.at(operand.object), tag};
    }
    if (const std::optional<Place> import = emitter_.importedFrom(operand)) {
      return {*import, tag};
    }
    return {placeOf(operand.bits), tag};
  }

  /// Adds the steps for an object, after those for the objects that it refers to.
  void rebuild(hir::ValueId root) {
    const auto isPending = [&](hir::ValueId object) {
      return object != hir::kNoValue && !objects_.contains(object);
    };
    if (!isPending(root)) {
      return;
    }
    std::vector<std::pair<hir::ValueId, size_t>> path{{root, 0}};
    while (!path.empty()) {
      auto& [object, next] = path.back();
      const hir::Instr& instr = graph_[object];
      if (next == instr.operands.size()) {
        objects_.emplace(object, follow(instr));
        path.pop_back();
      } else if (const hir::ValueId part = values_[index(instr.operands[next++])].object;
                 isPending(part)) {
        path.emplace_back(part, 0);
      }
    }
  }

  /// Adds the steps of a `virtual`'s recipe, and gives the object's place.
  Place follow(const hir::Instr& object) {
    std::vector<Places> known;
    known.reserve(object.operands.size());
    for (const hir::ValueId operand : object.operands) {
      known.push_back(placesOf(values_[index(operand)]));
    }
    for (const hir::RecipeStep& step : graph_.recipes[imm::recipe(object)]) {
      known.push_back(addStep(step, known));
    }
    return known.at(object.operands.size()).bits;
  }

  void addRetain(const Places& value) {
    Blob::Step& step = *exit_.add_steps();
    step.set_action(Blob::Step::ACTION_RETAIN);
    step.set_number(emitter_.vm.referenceCounts->retain);
    step.add_operands(wireOf(value.bits));
    step.add_operands(wireOf(value.tag));
  }

  Places addStep(const hir::RecipeStep& step, const std::vector<Places>& known) {
    if (step.opcode == Opcode::Retain) {
      addRetain(known.at(step.operands[0]));
      return {};
    }
    if (step.opcode == Opcode::Box) {
      return {known.at(step.operands[0]).bits,
              blob_.constant(emitter_.vm.types[imm::leaf(step)].tag)};
    }
    Blob::Step& record = *exit_.add_steps();
    for (const uint32_t operand : step.operands) {
      record.add_operands(wireOf(known.at(operand).bits));
    }
    const Places result{blob::place(Source::Step, static_cast<uint32_t>(exit_.steps_size() - 1))};
    if (step.opcode == Opcode::MakeBox) {
      record.set_action(Blob::Step::ACTION_MAKE_BOX);
      record.set_number(emitter_.vm.boxes()[imm::boxKind(step)].makeAtExit);
      return result;
    }
    if (step.opcode != Opcode::Store) {
      if (step.operands.size() > blob::kMaxCallOperands) {
        throw std::runtime_error("helper '" + emitter_.vm.helpers[imm::helper(step)].name +
                                 "' has too many parameters to be called by an exit");
      }
      record.set_action(Blob::Step::ACTION_CALL);
      record.set_number(imm::helper(step));
      return result;
    }
    record.set_offset(imm::displacement(step));
    if (const Width width = imm::width(step); width == Width::Value) {
      record.set_action(Blob::Step::ACTION_STORE_VALUE);
      record.add_operands(wireOf(known.at(step.operands[1]).tag));
    } else {
      record.set_action(Blob::Step::ACTION_STORE);
      record.set_number(sizeOf(width));
    }
    return {};
  }

  Emitter& emitter_;
  BlobWriter& blob_;
  const hir::Graph& graph_;
  std::span<const Operand> values_;
  Blob::Exit exit_;
  llvm::SmallVector<llvm::Value*, 32> operands_;
  llvm::SmallDenseMap<llvm::Value*, uint32_t, 32> positions_;
  std::map<hir::ValueId, Place> objects_;
};

}  // namespace

llvm::BasicBlock* Exits::blockFor(const hir::Graph& graph, std::span<const Operand> values,
                                  hir::ValueId state, ExitKind kind) {
  llvm::BasicBlock*& block = blocks_[{state, kind}];
  if (block == nullptr) {
    StateRecorder recorder(emitter_, blob_, graph, values);
    const uint64_t id = blob_.addExit(recorder.record(graph[state], kind));
    const llvm::IRBuilderBase::InsertPointGuard resume(emitter_.ir);
    block = emitter_.addBlock("exit");
    emitter_.ir.SetInsertPoint(block);
    emitCall(id, recorder.operands());
  }
  return block;
}

void Exits::emitCall(uint64_t id, llvm::ArrayRef<llvm::Value*> operands) {
  llvm::IRBuilder<>& ir = emitter_.ir;
  llvm::FunctionCallee routine =
      emitter_.function().getParent()->getOrInsertFunction(names::kExit, ir.getInt64Ty());
  llvm::cast<llvm::Function>(routine.getCallee())->setDSOLocal(true);

  llvm::CallInst* statepoint =
      ir.CreateGCStatepointCall(id, 0, routine, llvm::ArrayRef<llvm::Value*>(), operands, {});
  // The operands need only be intact when the call starts, so any register will do.
  statepoint->setArgOperand(llvm::GCStatepointInst::FlagsPos,
                            ir.getInt32(static_cast<uint32_t>(llvm::StatepointFlags::DeoptLiveIn)));
  llvm::Value* status = ir.CreateGCResult(statepoint, ir.getInt64Ty());

  if (status_ == nullptr) {
    llvm::IRBuilder<> epilogue(emitter_.addBlock("exited"));
    status_ = epilogue.CreatePHI(ir.getInt64Ty(), 0);
    epilogue.CreateRet(status_);
  }
  status_->addIncoming(status, ir.GetInsertBlock());
  ir.CreateBr(status_->getParent());
}

}  // namespace tierup::backend
