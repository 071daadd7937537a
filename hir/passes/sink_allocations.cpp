// Removes the allocations that nothing outside the region's own code sees on the usual path.
//
// A sunk object's fields become SSA values, and a call of `skipped_allocation` takes its place. An
// exit gets a `virtual` that replays the allocation and the latest stores: one for each object,
// however many slots and other objects refer to it. On a rare path where the object escapes, it is
// made just in time. A phi of sunk objects of one shape is sunk too, which covers the objects that
// a loop carries. sinking/objects.h finds the objects, and sinking/plan.h decides their fates.
#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "hir/analysis/patterns.h"
#include "hir/edit.h"
#include "hir/effects.h"
#include "hir/passes/duplicate.h"
#include "hir/passes/passes.h"
#include "hir/passes/sinking/plan.h"
#include "hir/passes/sinking/recipe_writer.h"

namespace tierup::hir {
namespace {

/// A sunk object at one place.
struct Contents {
  /// By field: the last value stored, or kNoValue.
  std::vector<ValueId> stored;
  /// Once it has been made: what stands for each of its aliases.
  bool isBorn = false;
  ValueMap real;
};

struct Place {
  std::map<uint32_t, Contents> objects;
  /// The last reusable state, with its virtuals.
  ValueId lastState = kNoValue;
};

struct FieldPhi {
  ValueId phi;
  uint32_t object;
  uint32_t field;
};

class Sinker {
 public:
  Sinker(Graph& graph, const Objects& objects)
      : graph_(graph),
        objects_(objects),
        dominators_(graph),
        liveness_(graph, dominators_.order()),
        fates_(planSinking(graph, objects, dominators_, liveness_)),
        atEnd_(graph.blocks.size()) {
    for (uint32_t object = 0; object < fates_.size(); ++object) {
      for (const ValueId birth : fates_[object].births) {
        births_[birth].push_back(object);
      }
    }
  }

  bool run() {
    if (std::ranges::none_of(fates_, &Fate::isSunk)) {
      return false;
    }
    for (const BlockId block : dominators_.order()) {
      rewriteBlock(block);
    }
    for (const FieldPhi& phi : fieldPhis_) {
      fillIn(phi);
    }
    for (const ValueId id : dropped_) {
      remove(graph_, id);
    }
    loads_.apply(graph_);
    return true;
  }

 private:
  ValueId emit(Opcode opcode, Immediates immediates, std::vector<ValueId> operands = {},
               ValueId state = kNoValue) {
    return append(graph_, block_,
                  makeInstr(graph_, opcode, immediates, std::move(operands), state));
  }

  /// The sunk object that a value is an alias of, or kNoObject.
  [[nodiscard]] uint32_t sunkObject(ValueId id) const {
    const uint32_t object = objects_.objectOf(id);
    return object != kNoObject && fates_[object].isSunk ? object : kNoObject;
  }
  [[nodiscard]] bool isVirtual(uint32_t object) const {
    return object != kNoObject && fates_[object].isSunk && !here_.objects.at(object).isBorn;
  }
  [[nodiscard]] bool mentionsSunk(ValueId state) const {
    return std::ranges::any_of(graph_[state].operands,
                               [&](ValueId id) { return sunkObject(id) != kNoObject; });
  }
  /// What stands for a value, if it is an alias of an object that has been made.
  [[nodiscard]] ValueId real(ValueId id) const {
    const uint32_t object = sunkObject(id);
    return object == kNoObject ? id : here_.objects.at(object).real[id];
  }

  [[nodiscard]] bool isNeeded(uint32_t object) const {
    return std::ranges::any_of(objects_.all[object].aliases,
                               [&](ValueId alias) { return liveness_.isLiveIn(block_, alias); }) ||
           std::ranges::any_of(fates_[object].holders,
                               [&](uint32_t holder) { return isNeeded(holder); });
  }

  void rewriteBlock(BlockId block) {
    block_ = block;
    here_ = {};
    described_ = kNoValue;
    const std::vector<ValueId> instrs = std::exchange(graph_[block].instrs, {});
    if (block != kEntryBlock) {
      const Place& above = atEnd_[index(dominators_.parent(block))];
      here_.lastState = above.lastState;
      for (const auto& [object, contents] : above.objects) {
        if (isNeeded(object)) {
          here_.objects.emplace(object, contents);
          if (!contents.isBorn && graph_[block].predecessors.size() > 1) {
            addFieldPhis(object);
          }
        }
      }
    }
    for (const ValueId id : instrs) {
      if (rewrite(id)) {
        graph_[block].instrs.push_back(id);
      } else {
        dropped_.push_back(id);
      }
    }
    passToPhis();
    atEnd_[index(block)] = std::move(here_);
  }

  void passToPhis() {
    for (const BlockId to : graph_[block_].successors) {
      const size_t position = predecessorIndex(graph_, block_, to);
      for (const ValueId phi : phis(graph_, to)) {
        if (sunkObject(phi) == kNoObject && !graph_[phi].operands.empty()) {
          graph_[phi].operands[position] = real(graph_[phi].operands[position]);
        }
      }
    }
  }

  void addFieldPhis(uint32_t object) {
    const Shape& shape = objects_.shapeOf(object);
    for (uint32_t i = 0; i < shape.fields.size(); ++i) {
      const Field& field = shape.fields[i];
      if (field.isVariable && field.definedCount != 0) {
        const Rep rep = repOf(field.location.width);
        const ValueId phi =
            addPhi(graph_, block_, rep, rep == Rep::Value ? graph_.vm->anyType() : 0);
        here_.objects.at(object).stored[i] = phi;
        fieldPhis_.push_back({.phi = phi, .object = object, .field = i});
      }
    }
  }

  void fillIn(const FieldPhi& fieldPhi) {
    const BlockId block = graph_[fieldPhi.phi].block;
    const Instr& root = graph_[objects_.all[fieldPhi.object].id];
    const bool isRootHere = root.opcode == Opcode::Phi && root.block == block;
    const std::vector<BlockId>& predecessors = graph_[block].predecessors;
    for (size_t i = 0; i < predecessors.size(); ++i) {
      const uint32_t source = isRootHere ? objects_.objectOf(root.operands[i]) : fieldPhi.object;
      const ValueId stored =
          atEnd_[index(predecessors[i])].objects.at(source).stored[fieldPhi.field];
      graph_[fieldPhi.phi].operands.push_back(
          stored != kNoValue ? stored : objects_.shapeOf(source).fields[fieldPhi.field].known);
    }
  }

  /// Returns whether the instruction stays.
  bool rewrite(ValueId id) {
    const Opcode opcode = graph_[id].opcode;
    if (opcode == Opcode::State) {
      return !mentionsSunk(id);
    }
    if (const auto due = births_.find(id); due != births_.end()) {
      const ValueId state =
          isResumable(graph_, graph_[id]) ? describeState(graph_[id].state) : here_.lastState;
      for (const uint32_t object : due->second) {
        giveBirth(object, state);
      }
    }
    if (graph_[id].state != kNoValue) {
      const ValueId state = describeState(graph_[id].state);
      graph_[id].state = state;
      here_.lastState = hasReusableState(graph_, graph_[id]) ? state : here_.lastState;
    }
    const uint32_t object = sunkObject(id);
    if (object != kNoObject && objects_.all[object].id == id) {
      define(object);
      return false;
    }
    if (isVirtual(object)) {
      return false;
    }
    if (const uint32_t subject = objects_.subjectOf(graph_, id); isVirtual(subject)) {
      access(id, subject);
      return false;
    }
    if (opcode != Opcode::Phi) {
      std::ranges::transform(graph_[id].operands, graph_[id].operands.begin(),
                             [&](ValueId operand) { return real(operand); });
    }
    if (object != kNoObject) {
      here_.objects.at(object).real.set(id, id);
    }
    return true;
  }

  void define(uint32_t object) {
    here_.objects[object] = {.stored =
                                 std::vector(objects_.shapeOf(object).fields.size(), kNoValue)};
    if (graph_[objects_.all[object].id].opcode == Opcode::Phi) {
      addFieldPhis(object);
    } else {
      emit(Opcode::Call, {*graph_.vm->skippedAllocation}, {emit(Opcode::Context, {})});
    }
  }

  void access(ValueId id, uint32_t object) {
    const uint32_t number = objects_.fieldOf(id);
    if (graph_[id].opcode == Opcode::Store) {
      here_.objects.at(object).stored[number] = real(graph_[id].operands[1]);
      described_ = kNoValue;
    } else if (graph_[id].opcode == Opcode::Load) {
      const ValueId value =
          loaded(objects_.shapeOf(object).fields[number], here_.objects.at(object).stored[number]);
      // The load may have been known to give a narrower type.
      const auto type = static_cast<int64_t>(graph_[id].type);
      loads_.add(id, graph_[id].rep == Rep::Value ? emit(Opcode::Refine, {type}, {value}) : value);
    }
  }

  ValueId loaded(const Field& field, ValueId stored) {
    if (stored != kNoValue) {
      return asLoaded(*graph_.vm, field.location.width, stored,
                      [&](Opcode opcode, ValueId value, int64_t constant) {
                        return emit(opcode, {}, {value, emit(Opcode::Int, {constant})});
                      });
    }
    return field.known != kNoValue
               ? field.known
               : emit(Opcode::Singleton, {*helperOf(graph_, graph_[field.projection])->freshPart});
  }

  /// The same box or projection, of another object.
  ValueId rebased(ValueId alias, ValueId object) {
    Instr copy = graph_[alias];
    copy.operands[0] = object;
    return append(graph_, block_, std::move(copy));
  }

  void giveBirth(uint32_t object, ValueId state) {
    const Shape& shape = objects_.shapeOf(object);
    Contents& contents = here_.objects.at(object);
    const ValueId born = emit(Opcode::Allocate, graph_[shape.allocation].immediates,
                              graph_[shape.allocation].operands, state);
    for (size_t i = 0; i < shape.fields.size(); ++i) {
      const Field& field = shape.fields[i];
      const ValueId base = field.projection == kNoValue ? born : rebased(field.projection, born);
      if (field.known != kNoValue) {
        emit(Opcode::Known, field.location.immediates(), {base, field.known});
      }
      if (contents.stored[i] != kNoValue) {
        emit(Opcode::Store, field.location.immediates(), {base, contents.stored[i]});
      }
    }
    const Object& source = objects_.all[object];
    for (const ValueId alias : source.aliases) {
      contents.real.set(alias, alias == source.id ? born : rebased(alias, born));
    }
    contents.isBorn = true;
    described_ = kNoValue;
  }

  ValueId describeState(ValueId state) {
    if (!mentionsSunk(state)) {
      return state;
    }
    if (std::exchange(described_, state) != state) {
      ValueMap descriptions;
      Instr copy = graph_[state];
      for (ValueId& operand : copy.operands) {
        operand = describe(operand, descriptions);
      }
      description_ = append(graph_, block_, std::move(copy));
    }
    return description_;
  }

  /// What an exit uses for a value. `descriptions` keeps each object to one `virtual`.
  ValueId describe(ValueId id, ValueMap& descriptions) {
    const uint32_t object = sunkObject(id);
    if (!isVirtual(object)) {
      return real(id);
    }
    if (!descriptions.contains(id)) {
      const ValueId root = objects_.all[object].id;
      descriptions.set(id, id == root ? makeVirtual(object, descriptions)
                                      : rebased(id, describe(root, descriptions)));
    }
    return descriptions[id];
  }

  ValueId makeVirtual(uint32_t object, ValueMap& descriptions) {
    const Shape& shape = objects_.shapeOf(object);
    RecipeWriter recipe(graph_[shape.allocation]);
    for (size_t i = 0; i < shape.fields.size(); ++i) {
      if (const ValueId stored = here_.objects.at(object).stored[i]; stored != kNoValue) {
        const ValueId value = describe(stored, descriptions);
        const Field& field = shape.fields[i];
        recipe.store(field.projection == kNoValue ? nullptr : &graph_[field.projection],
                     field.location, value);
      }
    }
    return append(graph_, block_, recipe.finish(graph_));
  }

  Graph& graph_;
  const Objects& objects_;
  Dominators dominators_;
  Liveness liveness_;
  std::vector<Fate> fates_;
  /// The objects to make before an instruction.
  std::unordered_map<ValueId, std::vector<uint32_t>> births_;
  std::vector<Place> atEnd_;
  std::vector<FieldPhi> fieldPhis_;
  std::vector<ValueId> dropped_;
  Replacements loads_;
  BlockId block_ = kNoBlock;
  Place here_;
  /// A state, and its description, which stays right until an object changes.
  ValueId described_ = kNoValue;
  ValueId description_ = kNoValue;
};

/// An object may have to be made on the way into a phi.
void splitPhiEdges(Graph& graph, const Objects& objects) {
  for (const Object& object : objects.all) {
    for (const ObjectUse& use : object.uses) {
      const BlockId block = graph[use.user].block;
      if (use.kind == ObjectUse::Kind::Phi) {
        const BlockId from = graph[block].predecessors[use.position];
        if (graph[from].successors.size() > 1) {
          splitEdge(graph, from, block);
        }
      }
    }
  }
}

}  // namespace

bool sinkAllocations(Graph& graph, const Options& /*options*/) {
  if (!hasOp(graph, {Opcode::Allocate}) || hasOp(graph, {Opcode::Virtual})) {
    return false;
  }
  const Objects objects = findObjects(graph);
  splitPhiEdges(graph, objects);
  return Sinker(graph, objects).run();
}

}  // namespace tierup::hir
