#include "hir/passes/sinking/objects.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "hir/analysis/order.h"
#include "hir/analysis/patterns.h"
#include "hir/edit.h"
#include "hir/effects.h"

namespace tierup::hir {
namespace {

/// Every exit that sees the object replays its stores.
constexpr size_t kMaxFields = 64;

class ObjectFinder {
 public:
  explicit ObjectFinder(const Graph& graph) : graph_(graph), isPooled_(graph.instrs.size()) {
    for (const BlockId block : BlockOrder(graph)) {
      instrs_.insert(instrs_.end(), graph[block].instrs.begin(), graph[block].instrs.end());
    }
    for (size_t i = 0; isConstant(graph, instrs_[i]); ++i) {
      isPooled_[index(instrs_[i])] = true;
    }
    found_.objectByValue.resize(graph.instrs.size(), kNoObject);
    found_.fieldByAccess.resize(graph.instrs.size(), kNoField);
  }

  Objects run() {
    findRoots();
    groupShapes();
    defined_.resize(found_.all.size());
    for (const ValueId id : instrs_) {
      noteAlias(id);
    }
    for (const ValueId id : instrs_) {
      noteAccess(id);
    }
    for (Shape& shape : found_.shapes) {
      checkAgreement(shape);
      if (graph_.vm->referenceCounts && shape.allocations != 0) {
        orderReleases(shape);
      }
    }
    for (const ValueId id : instrs_) {
      noteUses(id);
    }
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool arePooled(std::span<const ValueId> values) const {
    return std::ranges::all_of(values, [&](ValueId id) { return isPooled_[index(id)]; });
  }
  [[nodiscard]] bool isRoot(ValueId id) const {
    return found_.objectOf(id) != kNoObject && found_.all[found_.objectOf(id)].id == id;
  }
  Shape& shapeOf(uint32_t object) { return found_.shapes[found_.all[object].shape]; }

  void findRoots() {
    std::vector<ValueId> roots;
    std::vector<bool> isCandidate(graph_.instrs.size());
    for (const ValueId id : instrs_) {
      const Instr& instr = graph_[id];
      if (instr.opcode == Opcode::Allocate ||
          (instr.opcode == Opcode::Phi && instr.rep == Rep::Int)) {
        roots.push_back(id);
        isCandidate[index(id)] = true;
      }
    }
    const auto mergesOthers = [&](ValueId id) {
      if (graph_[id].opcode == Opcode::Phi) {
        isCandidate[index(id)] = std::ranges::all_of(
            graph_[id].operands, [&](ValueId operand) { return isCandidate[index(operand)]; });
      }
      return !isCandidate[index(id)];
    };
    while (std::erase_if(roots, mergesOthers) != 0) {
    }
    for (const ValueId id : roots) {
      found_.objectByValue[index(id)] = static_cast<uint32_t>(found_.all.size());
      found_.all.push_back({.id = id, .aliases = {id}});
    }
  }

  /// Each set of objects that phis connect gets a shape.
  void groupShapes() {
    Replacements leaders;
    for (const Object& object : found_.all) {
      if (graph_[object.id].opcode != Opcode::Phi) {
        continue;
      }
      for (const ValueId operand : graph_[object.id].operands) {
        if (leaders.resolve(operand) != leaders.resolve(object.id)) {
          leaders.add(leaders.resolve(object.id), leaders.resolve(operand));
        }
      }
    }
    found_.shapes.resize(found_.all.size());
    for (Object& object : found_.all) {
      object.shape = found_.objectOf(leaders.resolve(object.id));
      Shape& shape = found_.shapes[object.shape];
      const Instr& instr = graph_[object.id];
      if (instr.opcode == Opcode::Phi) {
        shape.hasPhi = true;
        continue;
      }
      if (shape.allocations++ == 0) {
        shape.allocation = object.id;
      }
      shape.isValid = shape.isValid && areCongruent(graph_, instr, graph_[shape.allocation]);
      shape.weight = std::max(shape.weight, graph_[instr.block].weight);
    }
  }

  void noteAlias(ValueId id) {
    const Instr& instr = graph_[id];
    const bool isProjection = callsHelper(graph_, instr, HelperRole::Projects) &&
                              arePooled(std::span(instr.operands).subspan(1));
    if ((instr.opcode == Opcode::Box || isProjection) && isRoot(instr.operands[0])) {
      const uint32_t object = found_.objectOf(instr.operands[0]);
      found_.objectByValue[index(id)] = object;
      found_.all[object].aliases.push_back(id);
      if (isProjection) {
        layoutClasses_ |= helperOf(graph_, instr)->reads;
      }
    }
  }

  [[nodiscard]] bool areSamePart(ValueId first, ValueId second) const {
    if (first == kNoValue || second == kNoValue) {
      return first == second;
    }
    return graph_[first].immediates == graph_[second].immediates &&
           std::ranges::equal(decidingOperands(graph_, graph_[first]).subspan(1),
                              decidingOperands(graph_, graph_[second]).subspan(1));
  }

  [[nodiscard]] bool areDisjointParts(ValueId first, ValueId second) const {
    return first != kNoValue && second != kNoValue &&
           graph_[first].immediates == graph_[second].immediates &&
           graph_[first].operands.size() > 1 &&
           alwaysDiffer(graph_, graph_[first].operands[1], graph_[second].operands[1]);
  }

  /// Finds or adds the field, unless that makes the shape invalid.
  uint32_t fieldFor(Shape& shape, const Location& location) {
    const ValueId projection = isRoot(location.base) ? kNoValue : location.base;
    for (uint32_t i = 0; i < shape.fields.size(); ++i) {
      const Field& field = shape.fields[i];
      if (field.location.memoryClass != location.memoryClass) {
        continue;
      }
      if (!areSamePart(field.projection, projection)) {
        shape.isValid = shape.isValid && areDisjointParts(field.projection, projection);
      } else if (field.location.immediates() == location.immediates()) {
        return i;
      } else if (overlapsAtSameBase(*graph_.vm, field.location, location)) {
        shape.isValid = false;
      }
    }
    shape.isValid = shape.isValid && shape.fields.size() < kMaxFields;
    if (!shape.isValid) {
      return kNoField;
    }
    shape.fields.push_back({.projection = projection, .location = location});
    return static_cast<uint32_t>(shape.fields.size() - 1);
  }

  void noteAccess(ValueId id) {
    const Instr& instr = graph_[id];
    const bool isStore = instr.opcode == Opcode::Store;
    if (instr.opcode != Opcode::Load && instr.opcode != Opcode::Known && !isStore) {
      return;
    }
    const Location location = Location::of(instr);
    const uint32_t object = found_.objectOf(location.base);
    // A store that may move the object's parts is left to count as an escape.
    if (object == kNoObject || graph_.vm->classes[location.memoryClass].isVolatile ||
        (isStore && (location.classSet() & layoutClasses_) != 0)) {
      return;
    }
    Shape& shape = shapeOf(object);
    const uint32_t number = fieldFor(shape, location);
    if (number == kNoField) {
      return;
    }
    found_.fieldByAccess[index(id)] = number;
    Field& field = shape.fields[number];
    const Instr& root = graph_[found_.all[object].id];
    const bool isInOwnBlock = root.opcode == Opcode::Allocate && root.block == instr.block;
    const bool isFirst = isInOwnBlock && (defined_[object] >> number & 1U) == 0;
    if (instr.opcode == Opcode::Load) {
      field.isLoaded = true;
      if (isFirst) {
        earlyLoads_.insert(id);
      }
      return;
    }
    if (isFirst) {
      defined_[object] |= uint64_t{1} << number;
      ++field.definedCount;
    }
    if (isStore) {
      field.isStored = true;
      field.isVariable = field.isVariable || shape.hasPhi || !isInOwnBlock;
    } else if (isFirst && (field.knownCount++ == 0 || field.known == instr.operands[1])) {
      field.known = instr.operands[1];
    } else {
      shape.isValid = false;
    }
  }

  /// A phi's object is rebuilt in one way, whichever allocation it came from.
  void checkAgreement(Shape& shape) const {
    if (!shape.hasPhi) {
      return;
    }
    const auto agrees = [&](const Field& field) {
      return (field.definedCount == 0 || field.definedCount == shape.allocations) &&
             (field.knownCount == 0 ||
              (field.knownCount == shape.allocations && isPooled_[index(field.known)]));
    };
    shape.isValid = shape.isValid && shape.allocations != 0 &&
                    arePooled(graph_[shape.allocation].operands) &&
                    std::ranges::all_of(shape.fields, agrees);
  }

  void orderReleases(Shape& shape) const {
    const ReferenceCounts& policy = *graph_.vm->referenceCounts;
    // The object's own fields, then its parts by name.
    std::map<std::tuple<bool, int64_t, int64_t>, uint32_t> byPlace;
    for (uint32_t i = 0; i < shape.fields.size(); ++i) {
      Field& field = shape.fields[i];
      // Nothing says who releases a whole VM value.
      shape.isValid = shape.isValid && field.location.width != Width::Value;
      field.isOwning = isOwningField(policy, field.location.immediates());
      if (field.isOwning) {
        const bool isPart = field.projection != kNoValue;
        const bool isNamed = isPart && graph_[field.projection].operands.size() > 1;
        const std::optional<int64_t> name =
            isNamed ? literalOf(graph_, graph_[field.projection].operands[1]) : 0;
        shape.isValid = shape.isValid && name &&
                        byPlace.try_emplace({isPart, *name, field.location.offset}, i).second;
      }
    }
    for (const auto& [place, field] : byPlace) {
      shape.releaseOrder.push_back(field);
    }
    if (std::ranges::count(policy.backwardAllocators, imm::helper(graph_[shape.allocation])) != 0) {
      std::ranges::reverse(shape.releaseOrder);
    }
  }

  /// Whether a sunk container could keep what this instruction gives it.
  [[nodiscard]] bool mayHold(ValueId id, uint32_t container) const {
    const uint32_t number = found_.fieldOf(id);
    return graph_[id].opcode != Opcode::Known &&
           (!graph_.vm->referenceCounts || number == kNoField ||
            found_.shapeOf(container).fields[number].isOwning);
  }

  /// Whether the field has a value on every path to this access, or needs none.
  [[nodiscard]] bool isTracked(ValueId access) const {
    const Instr& instr = graph_[access];
    const Shape& shape = found_.shapeOf(found_.objectOf(instr.operands[0]));
    const Field& field = shape.fields[found_.fieldOf(access)];
    if (field.definedCount == shape.allocations) {
      return !earlyLoads_.contains(access);
    }
    return instr.opcode == Opcode::Load && !field.isStored && field.projection != kNoValue &&
           field.location.width == Width::Value && field.location.offset == 0 &&
           helperOf(graph_, graph_[field.projection])->freshPart;
  }

  void noteUses(ValueId id) {
    const Instr& instr = graph_[id];
    if (found_.fieldOf(id) != kNoField && !isTracked(id)) {
      found_.fieldByAccess[index(id)] = kNoField;
    }
    const bool isDerived = found_.objectOf(id) != kNoObject && !isRoot(id);
    if (instr.opcode == Opcode::State || isDerived || changesCounts(instr)) {
      return;
    }
    const uint32_t subject = found_.subjectOf(graph_, id);
    for (uint32_t i = subject == kNoObject ? 0 : 1; i < instr.operands.size(); ++i) {
      const ValueId operand = instr.operands[i];
      ObjectUse use{.user = id, .position = i};
      if (instr.opcode == Opcode::Phi) {
        use.kind = ObjectUse::Kind::Phi;
      } else if (subject != kNoObject && mayHold(id, subject) &&
                 graph_[operand].opcode != Opcode::Call) {
        use.kind = ObjectUse::Kind::Held;
        use.container = subject;
      }
      addUse(operand, use);
    }
    if (instr.opcode == Opcode::CallVm && instr.state != kNoValue) {
      for (const ValueId operand : graph_[instr.state].operands) {
        addUse(operand, {.user = id});
      }
    }
  }

  void addUse(ValueId operand, const ObjectUse& use) {
    if (const uint32_t object = found_.objectOf(operand); object != kNoObject) {
      found_.all[object].uses.push_back(use);
    }
  }

  const Graph& graph_;
  /// In reverse postorder.
  std::vector<ValueId> instrs_;
  std::vector<bool> isPooled_;
  Objects found_;
  /// The classes that the projections of objects read.
  ClassSet layoutClasses_ = 0;
  /// By object: a bit for each field that its own block has given a value so far.
  std::vector<uint64_t> defined_;
  /// Loads that come before that.
  std::unordered_set<ValueId> earlyLoads_;
};

}  // namespace

uint32_t Objects::subjectOf(const Graph& graph, ValueId id) const {
  const Instr& instr = graph[id];
  if (fieldOf(id) != kNoField) {
    return objectOf(instr.operands[0]);
  }
  const bool isQuestion = instr.opcode == Opcode::IsBox ||
                          (instr.opcode == Opcode::Eq && isNoNewBox(graph, instr.operands[1]));
  const bool isBarrier = instr.rep == Rep::None && callsHelper(graph, instr, HelperRole::Barrier);
  if (!isQuestion && !isBarrier && instr.opcode != Opcode::ReuseBox) {
    return kNoObject;
  }
  const uint32_t object = objectOf(instr.operands[0]);
  return object != kNoObject && all[object].id == instr.operands[0] ? object : kNoObject;
}

Objects findObjects(const Graph& graph) { return ObjectFinder(graph).run(); }

}  // namespace tierup::hir
