// Slices of strings, bytes, lists and tuples, with no slice object.
#include "clients/python/runtime/numbers.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

using namespace field;

void giveSlice(Tracelet& t, Kind kind, Val start, Val stop) {
  const Val slice = t.nonNull(t.call(Helper::Slice, {t.exact(t.operand(0), kind), start, stop}));
  t.known(kBuiltinType, slice, t.addressOf(typeOf(kind)));
  t.finish({t.owned(slice)});
}

bool isBound(Kind kind) { return kind == Kind::Int || kind == Kind::None; }

/// kNoInt for None.
Val boundOf(Tracelet& t, const Operand& operand, Kind kind) {
  if (kind == Kind::None) {
    t.choose(t.is(operand, Py_None));
    return t.integer(kNoInt);
  }
  const Val number = t.toInt(operand);
  t.check(!equal(number, kNoInt));
  return number;
}

}  // namespace

Plan planConstantSlice(Tracelet& t, Kind kind, PyObject* key) {
  const auto* slice = as<PySliceObject>(key);
  if (slice->step != Py_None || !isBound(kindOf(slice->start)) || !isBound(kindOf(slice->stop))) {
    return nullptr;
  }
  return [=, &t] {
    giveSlice(t, kind, t.integer(exactIntOf(slice->start)), t.integer(exactIntOf(slice->stop)));
  };
}

void translateSlice(Tracelet& t) {
  const auto plan = [&](Signature kinds) -> Plan {
    if (!isSliceable(kinds[0]) || !isBound(kinds[1]) || !isBound(kinds[2])) {
      return nullptr;
    }
    return [=, &t] {
      const Val start = boundOf(t, t.operand(1), kinds[1]);
      giveSlice(t, kinds[0], start, boundOf(t, t.operand(2), kinds[2]));
    };
  };
  Cases(t).addSignatures(plan).emit();
}

// It completes the subscript that follows, too.
void translateSteppedSlice(Tracelet& t) {
  const auto plan = [&](Signature kinds) -> Plan {
    if (kinds[0] != Kind::List || !isBound(kinds[1]) || !isBound(kinds[2]) ||
        kinds[3] != Kind::Int || !t.function.bytecode.slicesAfter(t.pc())) {
      return nullptr;
    }
    return [=, &t] {
      const Operands operands = t.operands(-1);
      const auto bound = [&](int n) { return boundOf(t, operands[n], kinds[n]); };
      const Val slice = t.nonNull(t.call(
          Helper::SteppedSlice, {t.exact(operands[0], Kind::List), bound(1), bound(2), bound(3)}));
      t.known(kBuiltinType, slice, t.addressOf(&PyList_Type));
      t.finishThrough(t.pc() + 1, t.operandSlot(-1), t.owned(slice),
                      {operands.rbegin(), operands.rend()});
    };
  };
  Cases(t).addSignatures(plan).emit();
}

}  // namespace tierup::python
