// Makes each box as late as possible, and at most once.
//
// A `new_box` becomes the constant kUnmade. Its views stay, as carriers of their tags, and a use
// that needs the box calls `make` first; from there on, uses get the new pointer. Where paths that
// made a box meet paths that did not, its pointer is a phi that may be kUnmade. A phi of boxes gets
// a phi of their numbers beside it, and one that says whether it is a box at all. An exit makes the
// boxes of its state with their counts, from a `virtual`. boxes/roots.h finds the boxes, and
// boxes/flow.h decides where each is made.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "hir/analysis/dominators.h"
#include "hir/analysis/patterns.h"
#include "hir/edit.h"
#include "hir/passes/boxes/flow.h"
#include "hir/passes/boxes/roots.h"
#include "hir/passes/duplicate.h"
#include "hir/passes/passes.h"

namespace tierup::hir {
namespace {

/// How many of the latest questions about a pointer are searched for one that dominates.
constexpr size_t kQuestionWindow = 8;

/// What `open_box` and `is_box` give for an object.
struct Contents {
  ValueId number = kNoValue;
  ValueId isBox = kNoValue;
};

struct PointerPhi {
  ValueId phi;
  uint32_t root;
};

class Placer {
 public:
  explicit Placer(Graph& graph)
      : graph_(graph),
        dominators_(graph),
        roots_(graph, dominators_.order()),
        flow_(graph, dominators_.order(), roots_),
        contents_(roots_.size()),
        atEnd_(graph.blocks.size()),
        pointerPhis_(graph.blocks.size()) {}

  void run() {
    for (const BlockId block : dominators_.order()) {
      rewriteBlock(block);
    }
    for (const BlockId block : dominators_.order()) {
      if (BoxFlow::isMerge(graph_, block)) {
        fillInPhis(block);
      }
    }
    replacements_.apply(graph_);
  }

 private:
  ValueId emit(Opcode opcode, Immediates immediates, std::vector<ValueId> operands = {}) {
    return append(graph_, block_, makeInstr(graph_, opcode, immediates, std::move(operands)));
  }
  ValueId integer(int64_t value) { return emit(Opcode::Int, {value}); }
  ValueId boolean(bool value) { return emit(Opcode::Bool, {value ? 1 : 0}); }
  ValueId payloadOf(ValueId value) {
    return graph_[value].rep == Rep::Int
               ? value
               : emit(Opcode::Unbox, {static_cast<int64_t>(Rep::Int)}, {value});
  }
  [[nodiscard]] const BoxKind& kindOf(uint32_t root) const {
    return graph_.vm->boxes()[roots_[root].kind];
  }

  /// Emits at the end of a finished block, with what holds there.
  template <typename Emit>
  void atEndOf(BlockId block, const Emit& emitAll) {
    block_ = block;
    const ValueId end = terminator(graph_, block);
    graph_[block].instrs.pop_back();
    std::swap(here_, atEnd_[index(block)]);
    emitAll();
    std::swap(here_, atEnd_[index(block)]);
    graph_[block].instrs.push_back(end);
  }

  // Views

  ValueId pointerOf(uint32_t root) {
    const BoxState state = stateOf(here_, root);
    if (!state.mayBeMade) {
      return integer(kUnmade);
    }
    return state.pointer != kNoValue ? state.pointer : payloadOf(roots_[root].id);
  }

  /// The same kind of view, of another pointer.
  ValueId viewOf(ValueId pointer, ValueId like) {
    if (graph_[like].rep == Rep::Int) {
      return pointer;
    }
    const Instr& model = graph_[modelValue(graph_, like)];
    return model.opcode == Opcode::Box ? emit(Opcode::Box, model.immediates, {pointer})
                                       : emit(Opcode::Rebox, {}, {like, pointer});
  }

  /// What stands for a value here.
  ValueId current(ValueId value) {
    const ValueId pointer = stateOf(here_, roots_.rootOf(value)).pointer;
    return pointer == kNoValue ? value : viewOf(pointer, value);
  }

  ValueId isUnmade(uint32_t root) {
    const ValueId pointer = pointerOf(root);
    return emit(Opcode::Eq, {}, {pointer, integer(kUnmade)});
  }

  ValueId make(uint32_t root, const BoxState& state, ValueId donor) {
    described_ = kNoValue;
    return emit(Opcode::Call, {kindOf(root).make},
                {pointerOf(root), contents_[root].number, integer(std::max(state.count, 1U)),
                 donor == kNoValue ? integer(0) : current(donor)});
  }

  BoxFlow::Maker maker() {
    return [this](uint32_t root, const BoxState& state) { return make(root, state, kNoValue); };
  }

  // Contents

  Contents noBox(uint32_t kind) {
    const bool isFloat = graph_.vm->boxes()[kind].payload == Rep::Float;
    return {emit(isFloat ? Opcode::Float : Opcode::Int, {0}), boolean(false)};
  }

  Contents inspect(uint32_t kind, ValueId pointer, bool mayBeNull) {
    const BoxKind& helpers = graph_.vm->boxes()[kind];
    const ValueId flag = boolean(mayBeNull);
    const ValueId number = emit(Opcode::Call, {helpers.open}, {pointer, flag});
    return {number, emit(Opcode::Call, {helpers.test}, {pointer, flag, number})};
  }

  /// For a value that is a pointer if it has one of these types, or is an integer.
  Contents contentsOf(ValueId value, uint32_t kind, TypeSet types, bool mayBeNull) {
    const uint32_t root = roots_.rootOf(value);
    if (root != kNoRoot && roots_[root].kind == kind) {
      return contents_[root];
    }
    const BoxState state = stateOf(here_, root);
    types &= typesWithPayload(*graph_.vm, Rep::Int);
    const bool isValue = graph_[value].rep == Rep::Value;
    if (!state.mayBeMade || (isValue && (graph_[value].type & types) == 0)) {
      return noBox(kind);
    }
    ValueId pointer = payloadOf(current(value));
    if (state.mayBeUnmade) {
      pointer = emit(Opcode::Select, {}, {isUnmade(root), integer(0), pointer});
    } else if (mayBeNull && wasAsked(value)) {
      return inspect(kind, pointer, false);
    }
    if (!isSubset(graph_[value].type, types)) {
      const ValueId isPointer = emit(Opcode::IsType, {static_cast<int64_t>(types)}, {value});
      pointer = emit(Opcode::Select, {}, {isPointer, pointer, integer(0)});
    }
    return inspect(kind, pointer, mayBeNull || state.mayBeUnmade);
  }

  /// Whether every path to the end of this block has asked about the value, which so is an object.
  /// Asking in the same way lets value numbering reuse the answer.
  [[nodiscard]] bool wasAsked(ValueId value) const {
    const auto found = questions_.find(payloadSource(graph_, value));
    if (found == questions_.end()) {
      return false;
    }
    const std::span<const BlockId> places = found->second;
    return std::ranges::any_of(places.last(std::min(places.size(), kQuestionWindow)),
                               [&](BlockId place) { return dominators_.dominates(place, block_); });
  }

  void answer(ValueId question) {
    const ValueId pointer = graph_[question].operands[0];
    const Contents contents = contentsOf(pointer, imm::boxKind(graph_[question]), 0, false);
    const bool isTest = graph_[question].opcode == Opcode::IsBox;
    replacements_.add(question, isTest ? contents.isBox : contents.number);
    std::vector<BlockId>& places = questions_[payloadSource(graph_, pointer)];
    if (places.empty() || places.back() != block_) {
      places.push_back(block_);
    }
  }

  // Merges

  /// Whether all the edges to this block are known to bring one pointer for a root.
  [[nodiscard]] bool keepsPointer(uint32_t root) const {
    const std::vector<BlockId>& predecessors = graph_[block_].predecessors;
    const auto pointerFrom = [&](BlockId from) {
      return stateOf(atEnd_[index(from)], root).pointer;
    };
    return std::ranges::all_of(predecessors, [&](BlockId from) {
      return !dominators_.order().isBackEdge(from, block_) &&
             pointerFrom(from) == pointerFrom(predecessors[0]);
    });
  }

  ValueId emitPhi(Rep rep) { return append(graph_, block_, {.opcode = Opcode::Phi, .rep = rep}); }

  void enterMerge(std::span<const ValueId> ownPhis) {
    for (const ValueId phi : ownPhis) {
      if (const uint32_t root = roots_.rootOf(phi); root != kNoRoot) {
        contents_[root] = {emitPhi(kindOf(root).payload), emitPhi(Rep::Bool)};
      }
    }
    here_ = flow_.atMerge(block_);
    for (auto& [root, state] : here_) {
      if (!state.mayBeMade || graph_[roots_[root].id].block == block_) {
        continue;
      }
      if (keepsPointer(root)) {
        state.pointer = stateOf(atEnd_[index(graph_[block_].predecessors[0])], root).pointer;
      } else {
        state.pointer = emitPhi(Rep::Int);
        pointerPhis_[index(block_)].push_back({state.pointer, root});
      }
    }
  }

  void fillInPhis(BlockId block) {
    const std::vector<ValueId> all(phis(graph_, block).begin(), phis(graph_, block).end());
    const std::vector<BlockId>& predecessors = graph_[block].predecessors;
    for (size_t edge = 0; edge < predecessors.size(); ++edge) {
      atEndOf(predecessors[edge], [&] {
        for (const ValueId phi : all) {
          if (roots_.isRoot(phi)) {
            fillIn(phi, edge);
          }
        }
        for (const auto& [phi, root] : pointerPhis_[index(block)]) {
          const ValueId pointer = pointerOf(root);
          graph_[phi].operands.push_back(pointer);
        }
      });
    }
  }

  void fillIn(ValueId phi, size_t edge) {
    const uint32_t number = roots_.rootOf(phi);
    const Root& root = roots_[number];
    const ValueId operand = graph_[phi].operands[edge];
    const uint32_t source = roots_.rootOf(operand);
    const bool isKnown = source != kNoRoot && roots_[source].kind == root.kind;
    const Contents contents = isKnown || root.askedTypes != 0
                                  ? contentsOf(operand, root.kind, root.askedTypes, true)
                                  : noBox(root.kind);
    graph_[contents_[number].number].operands.push_back(contents.number);
    graph_[contents_[number].isBox].operands.push_back(contents.isBox);
    const ValueId value = current(operand);
    graph_[phi].operands[edge] = value;
  }

  // Instructions

  void rewriteBlock(BlockId block) {
    block_ = block;
    const bool isMerge = BoxFlow::isMerge(graph_, block);
    const size_t phiCount = phis(graph_, block).size();
    const std::vector<ValueId> instrs = graph_[block].instrs;
    graph_[block].instrs.resize(phiCount);
    if (isMerge) {
      enterMerge(std::span(instrs).first(phiCount));
    } else if (block != kEntryBlock) {
      here_ = atEnd_[index(graph_[block].predecessors[0])];
      flow_.enter(here_, block);
    }
    described_ = kNoValue;
    for (const ValueId id : std::span(instrs).subspan(phiCount)) {
      if (rewrite(id)) {
        graph_[block].instrs.push_back(id);
      } else {
        remove(graph_, id);
      }
    }
    atEnd_[index(block)] = std::move(here_);
    for (const BlockId to : graph_[block].successors) {
      if (BoxFlow::isMerge(graph_, to)) {
        atEndOf(block, [&] { flow_.cross(here_, block, to, maker()); });
      }
    }
  }

  /// Returns whether the instruction stays.
  bool rewrite(ValueId id) {
    const Opcode opcode = graph_[id].opcode;
    if (opcode == Opcode::ReuseBox) {
      reuse(id);
      return false;
    }
    flow_.pass(here_, id, maker());
    const BoxUse use = roots_.useBy(graph_[id]);
    if (use == BoxUse::Ask) {
      answer(id);
      return false;
    }
    if (opcode == Opcode::NewBox) {
      define(id);
      return true;
    }
    const auto isView = [&](ValueId operand) { return roots_.rootOf(operand) != kNoRoot; };
    if (use != BoxUse::None && std::ranges::any_of(graph_[id].operands, isView)) {
      described_ = kNoValue;
      std::vector<ValueId> operands = graph_[id].operands;
      for (ValueId& operand : operands) {
        operand = use == BoxUse::Count ? counted(operand) : current(operand);
      }
      std::erase(operands, kNoValue);
      if (operands.empty()) {
        return false;
      }
      graph_[id].operands = std::move(operands);
    }
    if (graph_[id].state != kNoValue) {
      const ValueId state = describeState(graph_[id].state);
      graph_[id].state = state;
    }
    return opcode != Opcode::Known || std::ranges::none_of(graph_[id].operands, isView);
  }

  void define(ValueId id) {
    const ValueId number = graph_[id].operands[0];
    described_ = kNoValue;
    contents_[roots_.rootOf(id)] = {number, boolean(true)};
    replacements_.add(id, integer(kUnmade));
  }

  void reuse(ValueId id) {
    const uint32_t value = roots_.rootOf(graph_[id].operands[1]);
    const ValueId old = graph_[id].operands[2];
    const bool needsDonor = stateOf(here_, value).count != 0;
    const bool mayGive =
        !stateOf(here_, roots_.rootOf(old)).mayBeUnmade && literalOf(graph_, old) != 0;
    const ValueId donor = needsDonor && mayGive ? old : kNoValue;
    // Only a donor's count is read.
    if (const ValueId settle = lastSettle(graph_, graph_[block_].instrs);
        settle != kNoValue && donor == kNoValue) {
      remove(graph_, settle);
    }
    flow_.pass(here_, id, [&](uint32_t root, const BoxState& state) {
      return make(root, state, root == value ? donor : kNoValue);
    });
  }

  /// What a `retain` or a `release` of a value works on, or kNoValue for nothing.
  ValueId counted(ValueId value) {
    const uint32_t root = roots_.rootOf(value);
    const BoxState state = stateOf(here_, root);
    if (!state.mayBeUnmade) {
      return current(value);
    }
    if (!state.mayBeMade || !roots_.owns(value)) {
      return kNoValue;
    }
    return emit(
        Opcode::Select, {},
        {isUnmade(root), emit(Opcode::Singleton, {graph_.vm->missingType}), current(value)});
  }

  // States

  ValueId describeState(ValueId state) {
    if (std::exchange(described_, state) != state) {
      ValueMap descriptions;
      description_ = describe(state, descriptions);
    }
    return description_;
  }

  /// What an exit uses for a value. `descriptions` keeps each box and object to one `virtual`.
  ValueId describe(ValueId id, ValueMap& descriptions) {
    if (const uint32_t root = roots_.rootOf(id); root != kNoRoot) {
      if (!stateOf(here_, root).mayBeUnmade) {
        return current(id);
      }
      if (!descriptions.contains(roots_[root].id)) {
        descriptions.set(roots_[root].id, makeVirtual(root));
      }
      return viewOf(descriptions[roots_[root].id], id);
    }
    if (roots_.describedBy(id).empty()) {
      return id;
    }
    if (!descriptions.contains(id)) {
      Instr copy = graph_[id];
      for (ValueId& operand : copy.operands) {
        operand = describe(operand, descriptions);
      }
      descriptions.set(id, append(graph_, block_, std::move(copy)));
    }
    return descriptions[id];
  }

  ValueId makeVirtual(uint32_t root) {
    const uint32_t kind = roots_[root].kind;
    const auto [recipe, isNew] = recipes_.try_emplace(kind, std::ssize(graph_.recipes));
    if (isNew) {
      graph_.recipes.push_back({{Opcode::MakeBox, {kind}, {0, 1, 2}}});
    }
    return emit(Opcode::Virtual, {recipe->second},
                {pointerOf(root), contents_[root].number,
                 integer(std::max(stateOf(here_, root).count, 1U))});
  }

  Graph& graph_;
  const Dominators dominators_;
  const Roots roots_;
  const BoxFlow flow_;
  /// By root, for its own kind.
  std::vector<Contents> contents_;
  std::vector<BoxStates> atEnd_;
  std::vector<std::vector<PointerPhi>> pointerPhis_;
  /// By pointer: the blocks that ask about it.
  std::map<ValueId, std::vector<BlockId>> questions_;
  /// By kind.
  std::map<uint32_t, int64_t> recipes_;
  Replacements replacements_;
  BlockId block_ = kNoBlock;
  BoxStates here_;
  /// A state, and its description, which stays right until a box changes.
  ValueId described_ = kNoValue;
  ValueId description_ = kNoValue;
};

/// A box may have to be made or opened on the way into a merge.
void splitMergeEdges(Graph& graph) {
  for (const BlockId block : BlockOrder(graph)) {
    for (const BlockId to : std::vector(graph[block].successors)) {
      if (graph[block].successors.size() > 1 && BoxFlow::isMerge(graph, to)) {
        splitEdge(graph, block, to);
      }
    }
  }
}

}  // namespace

bool placeBoxes(Graph& graph, const Options& /*options*/) {
  if (!hasOp(graph, {Opcode::NewBox, Opcode::IsBox, Opcode::OpenBox, Opcode::ReuseBox})) {
    return false;
  }
  splitMergeEdges(graph);
  Placer(graph).run();
  return true;
}

}  // namespace tierup::hir
