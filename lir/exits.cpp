#include "lir/exits.h"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

namespace tierup::lir {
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
  StateRecorder(Builder& out, BlobWriter& blob, const hir::Graph& graph,
                std::span<const Operand> values)
      : out_(out), blob_(blob), graph_(graph), values_(values) {}

  /// Gives the exit's number.
  uint32_t record(const hir::StateLayout& layout, std::span<const hir::ValueId> operands,
                  ExitKind kind) && {
    exit_.set_kind(static_cast<uint32_t>(kind));
    exit_.set_context(wireOf(placeOf(out_.context())));
    exit_.set_frame(wireOf(placeOf(out_.frame())));
    for (const hir::FrameLayout& frame : layout.frames) {
      Blob::Frame& record = *exit_.add_frames();
      record.set_function(frame.function);
      record.set_offset(frame.offset);
      record.set_base(frame.base);
      record.set_word(frame.word);
    }
    exit_.mutable_slots()->Reserve(3 * static_cast<int>(layout.slots.size()));
    for (size_t i = 0; i < layout.slots.size(); ++i) {
      const Operand& value = values_[index(operands[i])];
      rebuild(value.object);
      const Places places = placesOf(value);
      exit_.add_slots(layout.slots[i]);
      exit_.add_slots(wireOf(places.bits));
      exit_.add_slots(wireOf(places.tag));
    }
    for (const hir::SlotCopy& copy : layout.copies) {
      exit_.add_copies(copy.to);
      exit_.add_copies(copy.from);
    }
    for (const hir::ValueId operand : operands.subspan(layout.slots.size())) {
      addRetain(placesOf(values_[index(operand)]));
    }
    return out_.addExit(std::move(operands_));
  }

 private:
  Place placeOf(Value value) {
    if (value == kNone) {
      return Place::None;
    }
    if (const Instr& instr = out_[value]; instr.isInNoBlock()) {
      return instr.op == Op::Constant ? blob_.constant(instr.number)
                                      : static_cast<Place>(instr.number);
    }
    const auto position = std::ranges::find(operands_, value) - operands_.begin();
    if (position == std::ssize(operands_)) {
      operands_.push_back(value);
    }
    return BlobWriter::exitValue(static_cast<uint32_t>(position));
  }

  Places placesOf(const Operand& operand) {
    if (operand.word != kNone) {
      return {placeOf(operand.word)};
    }
    const Place tag = placeOf(operand.tag);
    return {operand.object != hir::kNoValue ? objects_.at(operand.object) : placeOf(operand.bits),
            tag};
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
    step.set_number(graph_.vm->referenceCounts->retain);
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
              blob_.constant(graph_.vm->types[imm::leaf(step)].tag)};
    }
    Blob::Step& record = *exit_.add_steps();
    for (const uint32_t operand : step.operands) {
      record.add_operands(wireOf(known.at(operand).bits));
    }
    const Places result{blob::place(Source::Step, static_cast<uint32_t>(exit_.steps_size() - 1))};
    if (step.opcode == Opcode::MakeBox) {
      record.set_action(Blob::Step::ACTION_MAKE_BOX);
      record.set_number(graph_.vm->boxes()[imm::boxKind(step)].makeAtExit);
      return result;
    }
    if (step.opcode != Opcode::Store) {
      if (step.operands.size() > blob::kMaxCallOperands) {
        throw std::runtime_error("helper '" + graph_.vm->helpers[imm::helper(step)].name +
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

  Builder& out_;
  BlobWriter& blob_;
  const hir::Graph& graph_;
  std::span<const Operand> values_;
  Blob::Exit& exit_ = blob_.addExit();
  std::vector<Value> operands_;
  std::map<hir::ValueId, Place> objects_;
};

}  // namespace

uint32_t Exits::through(hir::ValueId state, ExitKind kind, std::span<const Operand> values) {
  const auto [entry, isNew] = numbers_.try_emplace({state, kind});
  if (isNew) {
    const hir::Instr& instr = graph_[state];
    entry->second = StateRecorder(out_, blob_, graph_, values)
                        .record(graph_.layouts[imm::layout(instr)], instr.operands, kind);
  }
  return entry->second;
}

uint32_t Exits::atEntry(ExitKind kind) {
  return StateRecorder(out_, blob_, graph_, {})
      .record({.frames = {{.offset = graph_.entryOffset}}}, {}, kind);
}

}  // namespace tierup::lir
