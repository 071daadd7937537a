// Order, equality and truth.
#include "clients/lua/runtime/scalars.h"
#include "clients/lua/translate/instructions.h"

namespace tierup::lua {
namespace {

/// Lua compares an integer with a float exactly, so only one that a float can hold is converted.
Val toComparableFloat(const Operand& number) {
  constexpr int64_t kLargestExact = int64_t{1} << 53;
  if (number.is(kInt)) {
    number.value.emitter->guard(below(number.payload() + kLargestExact, (2 * kLargestExact) + 1));
  }
  return toFloat(number);
}

void branchOn(Tracelet& t, Val condition) { t.branch(t.k() ? condition : !condition); }

Val hasPayload(Tracelet& t, const Operand& operand, Types type, Val payload) {
  const Val matches = type == kFloat
                          ? t.op(Opcode::FEq, t.unbox(operand.value, Rep::Float), payload)
                          : equal(t.unbox(operand.value), payload);
  return both(t.isType(operand.value, type), matches);
}

Val equalsNumber(Tracelet& t, int reg, const TValue& number, Types seenTypes) {
  lua_Integer whole = 0;
  const bool isWhole = luaV_tointegerns(&number, &whole, F2Ieq) != 0;
  const TValue real{{.n = ttisfloat(&number) ? fltvalue(&number) : cast_num(whole)}, LUA_VNUMFLT};
  const bool isReal = luaV_rawequalobj(&real, &number) != 0;
  const Operand operand = isOneNumberType(seenTypes) ? t.require(reg, seenTypes) : t.get(reg);
  Val result = t.boolean(false);
  if (isWhole && (operand.type & kInt) != 0) {
    result = hasPayload(t, operand, kInt, t.integer(whole));
  }
  if (isReal && (operand.type & kFloat) != 0) {
    result = either(result, hasPayload(t, operand, kFloat, t.number(fltvalue(&real))));
  }
  return result;
}

Val compareAny(Tracelet& t, const Operand& left, const Operand& right) {
  return call(t, Helper::Compare, {left.value, right.value});
}

Val equalsConstant(Tracelet& t, int reg, const TValue& constant, Types seenTypes) {
  if (ttisnumber(&constant)) {
    return equalsNumber(t, reg, constant, seenTypes);
  }
  const Operand operand = t.get(reg);
  const Operand other = t.constant(constant);
  if (other.is(kNil | kBoolean)) {
    return t.isType(t.refine(operand.value, kAny), other.type);
  }
  if (other.is(kShortString)) {
    return hasPayload(t, operand, kShortString, other.payload());
  }
  return equal(compareAny(t, operand, other), Emitter::raw(Comparison::Equal));
}

Val equalsRegister(Tracelet& t, Types leftTypes, Types rightTypes) {
  if (isOneNumberType(leftTypes) && isOneNumberType(rightTypes)) {
    const Operand left = t.require(t.a(), leftTypes);
    const Operand right = t.require(t.b(), rightTypes);
    return left.is(kInt) && right.is(kInt)
               ? equal(left.payload(), right.payload())
               : t.op(Opcode::FEq, toComparableFloat(left), toComparableFloat(right));
  }
  for (const auto& [reg, types, other] :
       {std::tuple(t.a(), leftTypes, t.b()), std::tuple(t.b(), rightTypes, t.a())}) {
    if (types == kShortString) {
      const Val string = t.require(reg, kShortString).payload();
      return hasPayload(t, t.get(other), kShortString, string);
    }
  }
  const Operand left = leftTypes == kTable ? t.require(t.a(), kTable) : t.get(t.a());
  const Operand right = rightTypes == kTable ? t.require(t.b(), kTable) : t.get(t.b());
  const Val comparison = compareAny(t, left, right);
  t.guard(!equal(comparison, Emitter::raw(Comparison::NeedsHandler)));
  return equal(comparison, Emitter::raw(Comparison::Equal));
}

bool orderRegisters(Tracelet& t) {
  const bool orEqual = t.opcode() == OP_LE;
  const Types leftType = t.seen(t.a());
  const Types rightType = t.seen(t.b());
  if (isOneNumberType(leftType) && isOneNumberType(rightType)) {
    const Operand left = t.typed(t.a());
    branchOn(t, isLess(left, t.typed(t.b()), orEqual));
    return true;
  }
  if (isSubset(leftType | rightType, kString)) {
    const Operand left = t.require(t.a(), leftType, kString);
    const Operand right = t.require(t.b(), rightType, kString);
    branchOn(t, call(t, Helper::IsOrdered,
                     {t.context(), left.value, right.value, t.integer(orEqual ? 1 : 0)}));
    return true;
  }
  return leftType == kTable &&
         inlineHandler(
             t, [&] { return t.typed(t.a()).payload(); }, orEqual ? TM_LE : TM_LT, t.pc(),
             [&] { return std::vector{t.get(t.a()), t.get(t.b())}; },
             [&](const Operand& result) { branchOn(t, !isFalsy(result)); });
}

}  // namespace

Val isLess(const Operand& left, const Operand& right, bool orEqual) {
  Emitter& e = *left.value.emitter;
  if (left.is(kInt) && right.is(kInt)) {
    return e.op(orEqual ? Opcode::Le : Opcode::Lt, left.payload(), right.payload());
  }
  const Val x = toComparableFloat(left);
  return e.op(orEqual ? Opcode::FLe : Opcode::FLt, x, toComparableFloat(right));
}

Val isFalsy(const Operand& operand) {
  Emitter& e = *operand.value.emitter;
  return e.isType(e.refine(operand.value, operand.type), kFalsy);
}

bool translateOrder(Tracelet& t) {
  const OpCode op = t.opcode();
  if (op == OP_LT || op == OP_LE) {
    return orderRegisters(t);
  }
  if (!isOneNumberType(t.seen(t.a()))) {
    return false;
  }
  const Operand value = t.typed(t.a());
  const int bound = GETARG_sB(t.instruction());
  const Operand other =
      value.is(kInt) ? boxed(Leaf::Int, t.integer(bound)) : boxed(Leaf::Float, t.number(bound));
  branchOn(t, op == OP_LTI || op == OP_LEI ? isLess(value, other, op == OP_LEI)
                                           : isLess(other, value, op == OP_GEI));
  return true;
}

bool translateEquality(Tracelet& t) {
  const ComparedTypes seen =
      t.function.distrusted.contains(t.pc()) ? ComparedTypes() : ComparedTypes::of(t.profile());
  if (t.opcode() == OP_EQ) {
    if (t.saw(kSeenHandler)) {
      return false;
    }
    branchOn(t, equalsRegister(t, seen.left, seen.right));
    return true;
  }
  const TValue constant = t.opcode() == OP_EQI ? makeValue(GETARG_sB(t.instruction()), LUA_VNUMINT)
                                               : t.function.proto->k[t.b()];
  branchOn(t, equalsConstant(t, t.a(), constant, seen.left));
  return true;
}

void translateTruth(Tracelet& t) {
  if (t.opcode() == OP_TEST) {
    branchOn(t, !isFalsy(t.get(t.a())));
    return;
  }
  const Operand operand = t.get(t.b());
  if (t.opcode() == OP_NOT) {
    t.set(t.a(), {boxBoolean(isFalsy(operand)), kBoolean});
    return;
  }
  const Successors successors = successorsOf(t.function.proto, t.pc());
  t.when(t.k() ? isFalsy(operand) : !isFalsy(operand), Likelihood::Unknown,
         [&] { t.goTo({successors.next}, 1 - t.jumpShare()); });
  t.set(t.a(), operand);
  t.goTo({successors.jump}, t.jumpShare());
}

}  // namespace tierup::lua
