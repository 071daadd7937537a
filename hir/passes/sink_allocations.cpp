// Removes the allocations that nothing outside the region's own code sees on the usual path.
//
// A sunk object's fields become SSA values, and a call of `skipped_allocation` takes its place. An
// exit gets a `virtual` that replays the allocation and the latest stores: one for each object,
// however many slots and other objects refer to it. On a rare path where the object escapes, it is
// made just in time. A phi of sunk objects of one shape is sunk too, which covers the objects that
// a loop carries. sinking/objects.h finds the objects, and sinking/plan.h decides their fates.
//
// Under reference counts, a sunk object also has a count, which is a constant at each place. The
// `release` that takes it to 0 releases its owning fields instead. An object whose count depends on
// the path is only found while rewriting, which then starts again without it.
#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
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

constexpr int kMaxAttempts = 4;
/// How far back from a store a state is looked for that owns its value, in instructions.
constexpr size_t kOwnerWindow = 48;

/// A sunk object at one place.
struct Contents {
  /// By field: the last value stored, or kNoValue.
  std::vector<ValueId> stored;
  /// Once it has been made: what stands for each of its aliases.
  bool isBorn = false;
  ValueMap real;
  uint32_t count = 1;
  /// A bit for each owning field that is known not to hold 0.
  uint64_t filled = 0;
};

struct Place {
  std::map<uint32_t, Contents> objects;
  /// The last reusable state, with its virtuals.
  ValueId lastState = kNoValue;
};

/// What an object is taken to be after a merge, going by the edges seen so far.
struct Premise {
  BlockId block;
  uint32_t object;
  uint32_t count;
  uint64_t filled;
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
        policy_(graph.vm->referenceCounts),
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
    for (const Premise& premise : premises_) {
      check(premise);
    }
    for (const ValueId id : dropped_) {
      remove(graph_, id);
    }
    loads_.apply(graph_);
    return true;
  }

  /// The objects that `run` should not have sunk. If there are any, the graph is wrong.
  [[nodiscard]] const std::vector<uint32_t>& failures() const { return failures_; }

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

  void rewriteBlock(BlockId block) {
    block_ = block;
    here_ = {};
    described_ = kNoValue;
    const std::vector<ValueId> instrs = std::exchange(graph_[block].instrs, {});
    if (block != kEntryBlock) {
      const Place& above = atEnd_[index(dominators_.parent(block))];
      here_.lastState = above.lastState;
      for (const auto& [object, contents] : above.objects) {
        if (isNeededIn(block, object, objects_, fates_, liveness_)) {
          here_.objects.emplace(object, contents);
          if (!contents.isBorn && graph_[block].predecessors.size() > 1) {
            merge(object);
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

  /// The object that an edge brings for one that is live after a merge.
  [[nodiscard]] uint32_t sourceOf(uint32_t object, BlockId block, size_t edge) const {
    const Instr& root = graph_[objects_.all[object].id];
    const bool isRootHere = root.opcode == Opcode::Phi && root.block == block;
    return isRootHere ? objects_.objectOf(root.operands[edge]) : object;
  }

  /// Null if that edge's block is yet to be rewritten.
  [[nodiscard]] const Contents* arriving(uint32_t object, BlockId block, size_t edge) const {
    const Place& place = atEnd_[index(graph_[block].predecessors[edge])];
    const auto found = place.objects.find(sourceOf(object, block, edge));
    return found == place.objects.end() ? nullptr : &found->second;
  }

  void merge(uint32_t object) {
    addFieldPhis(object);
    Contents& contents = here_.objects.at(object);
    contents.filled = ~uint64_t{0};
    for (size_t edge = 0; edge < graph_[block_].predecessors.size(); ++edge) {
      if (const Contents* other = arriving(object, block_, edge)) {
        contents.count = other->count;
        contents.filled &= other->filled;
      }
    }
    premises_.push_back({block_, object, contents.count, contents.filled});
  }

  void check(const Premise& premise) {
    for (size_t edge = 0; edge < graph_[premise.block].predecessors.size(); ++edge) {
      const Contents* other = arriving(premise.object, premise.block, edge);
      if (other != nullptr &&
          (other->count != premise.count || (premise.filled & ~other->filled) != 0)) {
        failures_.push_back(premise.object);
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
    const std::vector<BlockId>& predecessors = graph_[block].predecessors;
    for (size_t i = 0; i < predecessors.size(); ++i) {
      const uint32_t source = sourceOf(fieldPhi.object, block, i);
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
      const bool hasState = isResumable(graph_, graph_[id]);
      for (const uint32_t object : due->second) {
        giveBirth(object, hasState ? describeState(graph_[id].state) : here_.lastState);
      }
    }
    if (changesCounts(graph_[id]) && !count(id)) {
      return false;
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
    if (opcode == Opcode::Allocate) {
      noteAllocation();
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

  /// An exit through an earlier state would leak a counted object.
  void noteAllocation() { here_.lastState = policy_ ? kNoValue : here_.lastState; }

  /// Applies a `retain`, `release` or `drop` to sunk objects. Returns whether anything is left of
  /// it.
  bool count(ValueId id) {
    std::vector<ValueId> others;
    for (const ValueId value : std::vector(graph_[id].operands)) {
      const uint32_t object = sunkObject(value);
      if (!isVirtual(object)) {
        others.push_back(real(value));
        if (graph_[value].type == policy_->typeSet()) {
          counted_[payloadSource(graph_, value)] = block_;
        }
      } else if (graph_[value].type != policy_->typeSet()) {
        continue;
      } else if (graph_[id].opcode == Opcode::Retain) {
        ++here_.objects.at(object).count;
        described_ = kNoValue;
      } else {
        release(object, others);
      }
    }
    graph_[id].operands = std::move(others);
    return !graph_[id].operands.empty();
  }

  /// Adds to `released` the values that the object's end lets go of.
  void release(uint32_t object, std::vector<ValueId>& released) {
    described_ = kNoValue;
    Contents& contents = here_.objects.at(object);
    if (contents.count == 0) {
      failures_.push_back(object);
      return;
    }
    if (--contents.count != 0) {
      return;
    }
    for (const uint32_t field : objects_.shapeOf(object).releaseOrder) {
      const ValueId pointer = contents.stored[field];
      if (isVirtual(sunkObject(pointer))) {
        release(sunkObject(pointer), released);
      } else if (pointer != kNoValue) {
        released.push_back(ownedValue(pointer, (contents.filled >> field & 1U) != 0));
      }
    }
  }

  ValueId ownedValue(ValueId pointer, bool isFilled) {
    const ValueId value = emit(Opcode::Box, {policy_->type}, {pointer});
    if (isFilled) {
      return value;
    }
    const ValueId isNull = emit(Opcode::Eq, {}, {pointer, emit(Opcode::Int, {0})});
    return emit(Opcode::Select, {},
                {isNull, emit(Opcode::Singleton, {graph_.vm->missingType}), value});
  }

  /// Whether a pointer is plainly that of an object: it is new, or was seen to be counted.
  [[nodiscard]] bool isObject(ValueId pointer) const {
    const ValueId source = payloadSource(graph_, pointer);
    const Opcode opcode = graph_[source].opcode;
    const auto counted = counted_.find(source);
    if ((counted != counted_.end() && dominators_.dominates(counted->second, block_)) ||
        objects_.objectOf(source) != kNoObject || opcode == Opcode::Allocate ||
        opcode == Opcode::NewBox || opcode == Opcode::Address) {
      return true;
    }
    const auto isOwner = [&](ValueId value) {
      return graph_[value].type == policy_->typeSet() && payloadSource(graph_, value) == source;
    };
    const auto showsOwner = [&](ValueId id) {
      const Instr& instr = graph_[id];
      return instr.opcode == Opcode::State && !imm::isConditional(instr) &&
             std::ranges::any_of(instr.operands, isOwner);
    };
    const std::span<const ValueId> earlier = graph_[block_].instrs;
    return (graph_[pointer].opcode == Opcode::Unbox && isOwner(graph_[pointer].operands[0])) ||
           std::ranges::any_of(earlier.last(std::min(earlier.size(), kOwnerWindow)), showsOwner);
  }

  void define(uint32_t object) {
    here_.objects[object] = {.stored =
                                 std::vector(objects_.shapeOf(object).fields.size(), kNoValue)};
    if (graph_[objects_.all[object].id].opcode == Opcode::Phi) {
      merge(object);
    } else if (!policy_) {
      emit(Opcode::Call, {*graph_.vm->skippedAllocation}, {emit(Opcode::Context, {})});
    }
  }

  void access(ValueId id, uint32_t object) {
    const uint32_t number = objects_.fieldOf(id);
    if (graph_[id].opcode == Opcode::Store) {
      Contents& contents = here_.objects.at(object);
      contents.stored[number] = real(graph_[id].operands[1]);
      const uint64_t bit = uint64_t{1} << number;
      const bool fills =
          objects_.shapeOf(object).fields[number].isOwning && isObject(graph_[id].operands[1]);
      contents.filled = fills ? contents.filled | bit : contents.filled & ~bit;
      described_ = kNoValue;
    } else if (graph_[id].opcode == Opcode::ReuseBox) {
      if (const ValueId settle = lastSettle(graph_, graph_[block_].instrs); settle != kNoValue) {
        dropped_.push_back(settle);
      }
    } else if (graph_[id].rep == Rep::Bool) {
      loads_.add(id, emit(Opcode::Bool, {0}));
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
    if (state == kNoValue || contents.count == 0) {
      failures_.push_back(object);
    }
    noteAllocation();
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
    for (uint32_t i = 1; i < contents.count; ++i) {
      emit(Opcode::Retain, {}, {emit(Opcode::Box, {policy_->type}, {born})});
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
    const uint32_t count = here_.objects.at(object).count;
    if (count == 0) {
      // Only the state of a `drop`, which never exits, can list what it has just freed.
      return emit(Opcode::Int, {0});
    }
    RecipeWriter recipe(graph_[shape.allocation]);
    for (size_t i = 0; i < shape.fields.size(); ++i) {
      if (const ValueId stored = here_.objects.at(object).stored[i]; stored != kNoValue) {
        const ValueId value = describe(stored, descriptions);
        const Field& field = shape.fields[i];
        recipe.store(field.projection == kNoValue ? nullptr : &graph_[field.projection],
                     field.location, value);
      }
    }
    if (policy_) {
      recipe.retain(policy_->type, count - 1);
    }
    return append(graph_, block_, recipe.finish(graph_));
  }

  Graph& graph_;
  const std::optional<ReferenceCounts>& policy_;
  const Objects& objects_;
  Dominators dominators_;
  Liveness liveness_;
  std::vector<Fate> fates_;
  /// The objects to make before an instruction.
  std::unordered_map<ValueId, std::vector<uint32_t>> births_;
  std::vector<Place> atEnd_;
  std::vector<FieldPhi> fieldPhis_;
  /// By pointer: the last block that changed its count.
  std::unordered_map<ValueId, BlockId> counted_;
  std::vector<Premise> premises_;
  std::vector<uint32_t> failures_;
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
  const std::optional<ReferenceCounts>& policy = graph.vm->referenceCounts;
  if ((policy && policy->owningClasses == 0) || !hasOp(graph, {Opcode::Allocate}) ||
      hasOp(graph, {Opcode::Virtual})) {
    return false;
  }
  Objects objects = findObjects(graph);
  splitPhiEdges(graph, objects);
  if (!policy) {
    return Sinker(graph, objects).run();
  }
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    Graph copy = graph;
    Sinker sinker(copy, objects);
    const bool changed = sinker.run();
    if (sinker.failures().empty()) {
      graph = std::move(copy);
      return changed;
    }
    for (const uint32_t object : sinker.failures()) {
      objects.all[object].isKept = true;
    }
  }
  return false;
}

}  // namespace tierup::hir
