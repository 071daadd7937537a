// Arithmetic that passes 64 bits, as hashes do before they mask. A result that only the next such
// instruction takes is never made.
#include "clients/python/runtime/wide_ints.h"

#include "clients/python/runtime/numbers.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

constexpr int64_t kHalf = 64;

Val asBit(Tracelet& t, Val truth) { return t.select(truth, t.integer(1), t.integer(0)); }

bool wasWide(const Tracelet& t, int position) {
  const tierup_distribution& seen = t.profile().types;
  bool isWide = false;
  for (int n = 0; n < TIERUP_DISTRIBUTION_SIZE && seen.counts[n] != 0; ++n) {
    isWide = isWide || Signature{seen.keys[n]}[position] == Kind::WideInt;
  }
  return isWide;
}

Halves halvesOf(Tracelet& t, int position) {
  const Operand operand = t.operand(position);
  if (operand.halves) {
    return *operand.halves;
  }
  if (!wasWide(t, position)) {
    const Val number = t.toInt(operand);
    t.check(!less(number, 0));
    return {number, t.integer(0)};
  }
  const bool isLiteral = operand.constant != nullptr && PyLong_CheckExact(operand.constant);
  const Val object = t.exact(operand, Kind::WideInt);
  const Val high =
      isLiteral ? t.integer(highHalfOf(operand.constant)) : t.call(Helper::HighHalf, {object});
  t.check(!equal(high, kNoHalf));
  return {isLiteral ? t.integer(lowHalfOf(operand.constant)) : t.call(Helper::LowHalf, {object}),
          high};
}

Halves shift(Tracelet& t, bool isLeft, Halves x, Val count) {
  // The bits that cross over, in two steps since the count may be 0.
  const Val rest = t.integer(kHalf - 1) - (count & (kHalf - 1));
  if (isLeft) {
    t.check(both(equal(x.high, 0), below(count, kHalf)));
    return {x.low << count, x.low >> 1 >> rest};
  }
  t.check(below(count, 2 * kHalf));
  const Val isShort = below(count, kHalf);
  const Val high = x.high >> (count & (kHalf - 1));
  return {t.select(isShort, (x.low >> (count & (kHalf - 1))) | (x.high << 1 << rest), high),
          t.select(isShort, high, t.integer(0))};
}

Halves productOf(Tracelet& t, Halves x, Halves y) {
  const Variable high = t.newVariable(Rep::Int);
  t.write(high, t.op(Opcode::MulHigh, x.low, y.low));
  t.when(!equal(x.high | y.high, 0), Likelihood::Rare, [&] {
    const Val sum = t.read(high) + (x.high * y.low);
    t.check(
        both(equal(y.high | t.op(Opcode::MulHigh, x.high, y.low), 0), !below(sum, t.read(high))));
    t.write(high, sum);
  });
  return {x.low * y.low, t.read(high)};
}

Halves remainderOf(Tracelet& t, Halves x, Halves y) {
  // The low half of a divisor of 2 ** 64 is 0.
  t.check(equal(y.high, asBit(t, equal(y.low, 0))));
  // CPython may give the dividend itself.
  t.leaveIf(both(equal(x.high, 0), either(below(x.low, y.low), equal(y.low, 0))), Likelihood::Rare,
            [&] { translateGenerically(t); });
  const Variable low = t.newVariable(Rep::Int);
  t.write(low, x.low & (y.low - 1));
  t.when(!equal(y.low & (y.low - 1), 0), Likelihood::Unknown,
         [&] { t.write(low, t.call(Helper::WideRemainder, {x.low, x.high, y.low})); });
  return {t.read(low), t.integer(0)};
}

Halves resultOf(Tracelet& t, int operation, Halves x, Halves y) {
  switch (operation) {
    case NB_ADD: {
      const Val low = x.low + y.low;
      const Val high = x.high + y.high + asBit(t, below(low, x.low));
      t.check(!below(high, x.high));
      return {low, high};
    }
    case NB_SUBTRACT: {
      const Val borrows = below(x.low, y.low);
      t.check(either(below(y.high, x.high), both(equal(x.high, y.high), !borrows)));
      return {x.low - y.low, x.high - y.high - asBit(t, borrows)};
    }
    case NB_MULTIPLY:
      return productOf(t, x, y);
    case NB_AND:
      return {x.low & y.low, x.high & y.high};
    case NB_OR:
      return {x.low | y.low, x.high | y.high};
    case NB_XOR:
      return {t.op(Opcode::Xor, x.low, y.low), t.op(Opcode::Xor, x.high, y.high)};
    case NB_REMAINDER:
      return remainderOf(t, x, y);
    default:
      t.check(equal(y.high, 0));
      return shift(t, operation == NB_LSHIFT, x, y.low);
  }
}

void operate(Tracelet& t) {
  const Halves left = halvesOf(t, 0);
  const Halves result = resultOf(t, t.i().arg % NB_INPLACE_ADD, left, halvesOf(t, 1));
  const Val isNarrow = equal(result.high, 0);
  if (!t.saw(kSeenWideResult)) {
    t.check(both(isNarrow, !less(result.low, 0)));
    return t.finish({t.newInt(result.low)});
  }
  t.check(!equal(result.high, kNoHalf));
  t.leaveIf(both(isNarrow, below(result.low, kGreatestSmallInt + 1)), Likelihood::Rare,
            [&] { t.finish({t.newInt(result.low)}); });
  Operand made = t.owned(t.allocate(Helper::NewWideInt, &PyLong_Type, {result.low, result.high}));
  made.halves = result;
  t.finish({made});
}

}  // namespace

Plan planWideArithmetic(Tracelet& t) {
  const bool isWide = t.saw(kSeenWide) && !t.saw(kSeenNegative) && !t.isUnreliable();
  return isWide ? Plan([&t] { operate(t); }) : nullptr;
}

}  // namespace tierup::python
