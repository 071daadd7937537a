// Rules for VM values, selects, addresses, guards and branches.
#include "hir/passes/fold.h"

#include <optional>
#include <utility>

#include "hir/analysis/patterns.h"
#include "hir/evaluate.h"

namespace tierup::hir {
namespace {

constexpr auto kSpeculation = static_cast<int64_t>(ExitKind::Speculation);
/// An offset beyond this does not fit an addressing mode.
constexpr int64_t kMaxOffset = int64_t{1} << 30U;
constexpr int kAddressDepth = 4;

std::optional<bool> decideType(TypeSet type, TypeSet tested) {
  if (isSubset(type, tested)) {
    return true;
  }
  return (type & tested) == 0 ? std::optional(false) : std::nullopt;
}

class Folder {
 public:
  Folder(Rewriter& rewriter, ValueId id)
      : out_(rewriter),
        graph_(rewriter.graph()),
        id_(id),
        opcode_(graph_[id].opcode),
        operand_(graph_[id].operands[0]) {}

  ValueId run() {
    switch (opcode_) {
      using enum Opcode;
      case Select:
        return foldSelect();
      case Box:
        return foldBox();
      case Rebox:
        return foldRebox();
      case IsBox:
      case OpenBox:
        return foldBoxQuestion();
      case Unbox:
      case TagOf:
      case IsType:
        return foldInspection();
      case Refine:
        return isSubset(graph_[operand_].type, graph_[id_].type) ? operand_ : id_;
      case GuardType:
        return foldGuardType();
      case Guard:
        return foldGuard();
      case Branch:
        return foldBranchTest();
      case Load:
      case Store:
      case Known:
        return foldAddress();
      default:
        return id_;
    }
  }

 private:
  [[nodiscard]] bool is(ValueId id, Opcode opcode) const { return graph_[id].opcode == opcode; }

  ValueId foldSelect() {
    const ValueId yes = graph_[id_].operands[1];
    const ValueId no = graph_[id_].operands[2];
    if (const auto known = literalOf(graph_, operand_)) {
      return *known != 0 ? yes : no;
    }
    if (yes == no) {
      return yes;
    }
    if (is(operand_, Opcode::Not)) {
      return out_.emit(Opcode::Select, {}, {graph_[operand_].operands[0], no, yes});
    }
    if (graph_[id_].rep == Rep::Bool) {
      if (const auto known = literalOf(graph_, yes)) {
        return *known != 0 ? out_.binary(Opcode::Either, operand_, no)
                           : out_.binary(Opcode::Both, out_.negation(operand_), no);
      }
      if (const auto known = literalOf(graph_, no)) {
        return *known != 0 ? out_.binary(Opcode::Either, out_.negation(operand_), yes)
                           : out_.binary(Opcode::Both, operand_, yes);
      }
    }
    if (is(yes, Opcode::Box) && is(no, Opcode::Box) && graph_[yes].type == graph_[no].type) {
      const ValueId payload = out_.emit(
          Opcode::Select, {}, {operand_, graph_[yes].operands[0], graph_[no].operands[0]});
      return out_.emit(Opcode::Box, graph_[yes].immediates, {payload});
    }
    return id_;
  }

  ValueId foldBox() {
    if (!is(operand_, Opcode::Unbox)) {
      return id_;
    }
    const ValueId source = out_.current(graph_[operand_].operands[0]);
    return graph_[source].type == graph_[id_].type ? source : id_;
  }

  /// It goes by the model value, so that all the states that list a slot still agree.
  ValueId foldRebox() {
    const ValueId model = modelValue(graph_, operand_);
    const ValueId payload = graph_[id_].operands[1];
    if (is(payload, Opcode::Unbox) && modelValue(graph_, graph_[payload].operands[0]) == model) {
      return operand_;
    }
    const auto leaf = onlyLeaf(graph_[model].type);
    if (!leaf) {
      return id_;
    }
    return payloadOf(graph_, *leaf) == Rep::Int ? out_.emit(Opcode::Box, {*leaf}, {payload})
                                                : operand_;
  }

  ValueId foldBoxQuestion() {
    const Instr* box = newBoxBehind(graph_, operand_);
    if (box == nullptr && !is(operand_, Opcode::Allocate)) {
      return id_;
    }
    const bool isSameKind = box != nullptr && imm::boxKind(*box) == imm::boxKind(graph_[id_]);
    if (opcode_ == Opcode::IsBox) {
      return out_.boolean(isSameKind);
    }
    return isSameKind ? box->operands[0]
                      : out_.emit(graph_[id_].rep == Rep::Float ? Opcode::Float : Opcode::Int, {0});
  }

  /// The result of this `unbox`, `tag_of` or `is_type` on a value, if it needs no instruction.
  ValueId inspect(ValueId value) {
    const TypeSet type = graph_[value].type;
    if (opcode_ == Opcode::IsType) {
      const auto known = decideType(type, imm::types(graph_[id_]));
      return known ? out_.boolean(*known) : kNoValue;
    }
    if (opcode_ == Opcode::TagOf) {
      const auto leaf = onlyLeaf(type);
      return leaf ? out_.integer(static_cast<int64_t>(graph_.vm->types[*leaf].tag)) : kNoValue;
    }
    const Instr& model = graph_[modelValue(graph_, value)];
    const bool fits = (model.opcode == Opcode::Box || model.opcode == Opcode::Rebox) &&
                      graph_[model.operands.back()].rep == graph_[id_].rep;
    return fits ? model.operands.back() : kNoValue;
  }

  ValueId foldInspection() {
    if (const ValueId known = inspect(operand_); known != kNoValue) {
      return known;
    }
    const ValueId model = modelValue(graph_, operand_);
    if (!is(model, Opcode::Select)) {
      return id_;
    }
    const std::vector<ValueId> select = graph_[model].operands;
    const ValueId yes = inspect(select[1]);
    const ValueId no = inspect(select[2]);
    // A guard may since have ruled out one of the two.
    const auto isExcluded = [&](ValueId arm) {
      return (graph_[arm].type & graph_[operand_].type) == 0;
    };
    if (yes != kNoValue && isExcluded(select[2])) {
      return yes;
    }
    if (no != kNoValue && isExcluded(select[1])) {
      return no;
    }
    return yes == kNoValue || no == kNoValue ? id_
                                             : out_.emit(Opcode::Select, {}, {select[0], yes, no});
  }

  ValueId exit(ExitKind kind) {
    overwrite(graph_, id_,
              makeInstr(graph_, Opcode::Exit, {static_cast<int64_t>(kind)}, {}, graph_[id_].state));
    return id_;
  }

  ValueId foldGuardType() {
    const auto tested = imm::types(graph_[id_]);
    if (const auto known = decideType(graph_[operand_].type, tested)) {
      return *known ? operand_ : exit(ExitKind::Speculation);
    }
    const Instr& model = graph_[modelValue(graph_, operand_)];
    if (model.opcode == Opcode::Select && decideType(graph_[model.operands[1]].type, tested) &&
        decideType(graph_[model.operands[2]].type, tested)) {
      const ValueId test = out_.emit(Opcode::IsType, {static_cast<int64_t>(tested)}, {operand_});
      if (!literalOf(graph_, test) && !is(test, Opcode::IsType)) {
        out_.emit(Opcode::Guard, {kSpeculation}, {test}, graph_[id_].state);
        return out_.narrowed(operand_, tested);
      }
    }
    return id_;
  }

  ValueId foldGuard() {
    const ExitKind kind = imm::exitKind(graph_[id_]);
    if (const auto known = literalOf(graph_, operand_)) {
      return *known != 0 ? kNoValue : exit(kind);
    }
    const bool isNegated = is(operand_, Opcode::Not);
    const Instr& test = graph_[isNegated ? graph_[operand_].operands[0] : operand_];
    if (test.opcode != Opcode::IsType || kind != ExitKind::Speculation) {
      return id_;
    }
    const ValueId value = out_.current(test.operands[0]);
    if (is(modelValue(graph_, value), Opcode::Select)) {
      return id_;  // `foldGuardType` goes the other way for these.
    }
    const TypeSet type = graph_[value].type & (isNegated ? ~imm::types(test) : imm::types(test));
    if (type == 0) {
      return exit(kind);
    }
    out_.emit(Opcode::GuardType, {static_cast<int64_t>(type)}, {value}, graph_[id_].state);
    return kNoValue;
  }

  ValueId foldBranchTest() {
    const BlockId block = graph_[id_].block;
    std::vector<BlockId>& successors = graph_[block].successors;
    if (is(operand_, Opcode::Not)) {
      std::swap(successors[0], successors[1]);
      imm::odds.raw(graph_[id_]) = kBranchScale - imm::odds(graph_[id_]);
      operand_ = out_.current(graph_[operand_].operands[0]);
      graph_[id_].operands[0] = operand_;
    }
    if (const auto known = literalOf(graph_, operand_)) {
      removeEdge(graph_, block, successors[*known != 0 ? 1 : 0]);
      overwrite(graph_, id_, makeInstr(graph_, Opcode::Next));
    }
    return id_;
  }

  /// Takes the constant terms out of a sum of scaled terms.
  OffsetValue pullOffset(ValueId id, int depth) {
    const Opcode opcode = graph_[id].opcode;
    if (depth == 0 || (opcode != Opcode::Add && opcode != Opcode::Shl && opcode != Opcode::Mul)) {
      return {.base = id};
    }
    const ValueId right = graph_[id].operands[1];
    const auto literal = literalOf(graph_, right);
    if (!literal && opcode != Opcode::Add) {
      return {.base = id};
    }
    const OffsetValue a = pullOffset(graph_[id].operands[0], depth - 1);
    if (literal && opcode == Opcode::Add) {
      return {.base = a.base, .offset = wrappingAdd(a.offset, *literal)};
    }
    const OffsetValue b = literal ? OffsetValue{right, *literal} : pullOffset(right, depth - 1);
    const int64_t offset = *evaluate(opcode, a.offset, b.offset);
    return {.base = offset == 0 ? id : out_.binary(opcode, a.base, b.base), .offset = offset};
  }

  /// `a + ((i + 1) << 4)` becomes `a + (i << 4)` with 16 more in the offset, so that neighbouring
  /// accesses share a base.
  ValueId foldAddress() {
    const OffsetValue address = pullOffset(operand_, kAddressDepth);
    const int64_t offset = wrappingAdd(address.offset, imm::displacement(graph_[id_]));
    if (address.base != operand_ && offset > -kMaxOffset && offset < kMaxOffset) {
      graph_[id_].operands[0] = out_.current(address.base);
      imm::displacement.raw(graph_[id_]) = offset;
    }
    return id_;
  }

  Rewriter& out_;
  Graph& graph_;
  ValueId id_;
  Opcode opcode_;
  ValueId operand_;
};

}  // namespace

ValueId fold(Rewriter& rewriter, ValueId id) {
  const Instr& instr = rewriter.graph()[id];
  if (instr.operands.empty()) {
    return id;
  }
  return isScalarOp(instr.opcode) ? foldScalar(rewriter, id) : Folder(rewriter, id).run();
}

}  // namespace tierup::hir
