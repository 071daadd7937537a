// Rules for integers, doubles and booleans. A constant ends up as the right operand, and a
// subtracted one as an added one. No rule changes a double's bits, and none folds arithmetic on a
// NaN, whose payload is the target's to choose.
#include <bit>
#include <cmath>
#include <optional>
#include <utility>

#include "hir/analysis/patterns.h"
#include "hir/evaluate.h"
#include "hir/passes/fold.h"

namespace tierup::hir {
namespace {

bool isNan(const Instr& literal) {
  return literal.rep == Rep::Float && std::isnan(std::bit_cast<double>(imm::floatBits(literal)));
}

class ScalarFolder {
 public:
  ScalarFolder(Rewriter& rewriter, ValueId id) : out_(rewriter), graph_(rewriter.graph()), id_(id) {
    Instr& instr = graph_[id];
    opcode_ = instr.opcode;
    if (isCommutative(opcode_) && constness(instr.operands[0]) > constness(instr.operands[1])) {
      std::swap(instr.operands[0], instr.operands[1]);
    }
    left_ = instr.operands.front();
    right_ = instr.operands.back();
    literal_ = literalOf(graph_, right_);
  }

  ValueId run() {
    if (literal_ && literalOf(graph_, left_)) {
      return foldLiterals();
    }
    switch (opcode_) {
      using enum Opcode;
      case Add:
        return literal_ == 0 ? left_ : combineLiterals();
      case Sub:
        return foldSub();
      case Mul:
      case FloorDiv:
      case FloorMod:
      case UnsignedDiv:
        return literal_ ? foldByLiteral(*literal_) : id_;
      case And:
        return foldLattice(0, -1);
      case Or:
        return foldLattice(-1, 0);
      case Both:
        return foldLattice(0, 1);
      case Either:
        return foldLattice(1, 0);
      case Xor:
        if (left_ == right_) {
          return out_.integer(0);
        }
        return literal_ == 0 ? left_ : combineLiterals();
      case Shl:
      case Shr:
      case Sar:
        return (literal_ && *literal_ % 64 == 0) || literalOf(graph_, left_) == 0 ? left_ : id_;
      case AddChecked:
      case SubChecked:
        return literal_ == 0 ? left_ : id_;
      case MulChecked:
        return literal_ && (*literal_ == 0 || *literal_ == 1) ? foldByLiteral(*literal_) : id_;
      case Eq:
        return foldEq();
      case Lt:
      case Le:
        return left_ == right_ ? out_.boolean(opcode_ == Le) : id_;
      case Below:
        return left_ == right_ || literal_ == 0 ? out_.boolean(false) : id_;
      case Not:
      case FNeg:
        return is(left_, opcode_) ? graph_[left_].operands[0] : id_;
      case FFloor:
      case FCeil:
        return is(left_, IntToFloat) ? left_ : id_;
      case FEq:
        return left_ == right_ && is(left_, IntToFloat) ? out_.boolean(true) : id_;
      default:
        return id_;
    }
  }

 private:
  [[nodiscard]] bool is(ValueId id, Opcode opcode) const { return graph_[id].opcode == opcode; }
  [[nodiscard]] int constness(ValueId id) const {
    return (literalOf(graph_, id) ? 1 : 0) + (isConstant(graph_, id) ? 1 : 0);
  }

  ValueId foldLiterals() {
    const auto result = evaluate(opcode_, *literalOf(graph_, left_), *literal_);
    const Instr& instr = graph_[id_];
    if (!result) {
      if (instr.state != kNoValue) {
        const auto kind = static_cast<int64_t>(ExitKind::Speculation);
        overwrite(graph_, id_, makeInstr(graph_, Opcode::Exit, {kind}, {}, instr.state));
      }
      return id_;
    }
    if (instr.rep != Rep::Float) {
      return instr.rep == Rep::Int ? out_.integer(*result) : out_.boolean(*result != 0);
    }
    if (!isExact(opcode_, graph_[left_].immediates[0], *literal_)) {
      return id_;
    }
    const bool isArithmetic = opcode_ != Opcode::FNeg && opcode_ != Opcode::FAbs;
    if (isArithmetic && (isNan(graph_[left_]) || isNan(graph_[right_]) ||
                         std::isnan(std::bit_cast<double>(*result)))) {
      return id_;
    }
    return out_.emit(Opcode::Float, {*result});
  }

  /// (x op a) op b = x op (a op b)
  ValueId combineLiterals() {
    if (!literal_ || !is(left_, opcode_) || !literalOf(graph_, graph_[left_].operands[1])) {
      return id_;
    }
    const ValueId inner = graph_[left_].operands[0];
    return out_.binary(opcode_, inner, out_.binary(opcode_, graph_[left_].operands[1], right_));
  }

  ValueId foldSub() {
    if (literal_) {
      return out_.binary(Opcode::Add, left_, out_.integer(wrappingSub(0, *literal_)));
    }
    const OffsetValue a = splitOffset(graph_, left_);
    const OffsetValue b = splitOffset(graph_, right_);
    if (a.base == b.base) {
      return out_.integer(wrappingSub(a.offset, b.offset));
    }
    const std::vector<ValueId>& sum = graph_[left_].operands;
    if (is(left_, Opcode::Add) && (sum[0] == right_ || sum[1] == right_)) {
      return sum[sum[0] == right_ ? 1 : 0];
    }
    if (is(right_, Opcode::Sub) && graph_[right_].operands[0] == left_) {
      return graph_[right_].operands[1];
    }
    return id_;
  }

  /// Multiplication, division and remainder by 0, 1, -1 and powers of two.
  ValueId foldByLiteral(int64_t literal) {
    const bool isProduct = opcode_ == Opcode::Mul || opcode_ == Opcode::MulChecked;
    if (literal == 0) {
      return isProduct ? right_ : id_;
    }
    if (literal == -1 && opcode_ != Opcode::UnsignedDiv) {
      const ValueId zero = out_.integer(0);
      return opcode_ == Opcode::FloorMod ? zero : out_.binary(Opcode::Sub, zero, left_);
    }
    const auto bits = static_cast<uint64_t>(literal);
    if (literal < 0 || !std::has_single_bit(bits)) {
      return id_;
    }
    if (opcode_ == Opcode::FloorMod) {
      return out_.binary(Opcode::And, left_, out_.integer(literal - 1));
    }
    const Opcode rightShift = opcode_ == Opcode::FloorDiv ? Opcode::Sar : Opcode::Shr;
    return out_.binary(isProduct ? Opcode::Shl : rightShift, left_,
                       out_.integer(std::countr_zero(bits)));
  }

  ValueId foldLattice(int64_t absorbing, int64_t neutral) {
    if (literal_ == absorbing) {
      return right_;
    }
    if (literal_ == neutral || left_ == right_) {
      return left_;
    }
    const auto negates = [&](ValueId a, ValueId b) {
      return is(a, Opcode::Not) && graph_[a].operands[0] == b;
    };
    if (negates(left_, right_) || negates(right_, left_)) {
      return out_.boolean(absorbing != 0);
    }
    return combineLiterals();
  }

  ValueId foldEq() {
    if (left_ == right_ || alwaysDiffer(graph_, left_, right_)) {
      return out_.boolean(left_ == right_);
    }
    if (isNoNewBox(graph_, right_) && newBoxBehind(graph_, left_) != nullptr) {
      return out_.boolean(false);
    }
    if (is(left_, Opcode::Select) && isConstant(graph_, right_)) {
      const std::vector<ValueId> select = graph_[left_].operands;
      if (isConstant(graph_, select[1]) && isConstant(graph_, select[2])) {
        return out_.emit(Opcode::Select, {},
                         {select[0], out_.binary(Opcode::Eq, select[1], right_),
                          out_.binary(Opcode::Eq, select[2], right_)});
      }
    }
    if (!literal_) {
      return id_;
    }
    if (const OffsetValue sum = splitOffset(graph_, left_); sum.offset != 0) {
      return out_.binary(Opcode::Eq, sum.base, out_.integer(wrappingSub(*literal_, sum.offset)));
    }
    if (is(left_, Opcode::TagOf)) {
      return out_.emit(Opcode::IsType, {static_cast<int64_t>(typeWithTag(*literal_))},
                       {graph_[left_].operands[0]});
    }
    return id_;
  }

  [[nodiscard]] TypeSet typeWithTag(int64_t tag) const {
    const std::vector<LeafType>& types = graph_.vm->types;
    for (size_t i = 0; i < types.size(); ++i) {
      if (types[i].tag == static_cast<uint64_t>(tag)) {
        return TypeSet{1} << i;
      }
    }
    return 0;
  }

  Rewriter& out_;
  Graph& graph_;
  ValueId id_;
  Opcode opcode_{};
  /// The same value for an op with one operand.
  ValueId left_{};
  ValueId right_{};
  std::optional<int64_t> literal_;
};

}  // namespace

ValueId foldScalar(Rewriter& rewriter, ValueId id) { return ScalarFolder(rewriter, id).run(); }

}  // namespace tierup::hir
