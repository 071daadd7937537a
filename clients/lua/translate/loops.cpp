// Numeric and generic for loops.
#include <cstdlib>

#include "clients/lua/translate/instructions.h"

namespace tierup::lua {
namespace {

using namespace field;

/// The last integer that a loop with this float limit may reach.
Val integerLimit(Tracelet& t, Val limit, Val isAscending) {
  const Val rounded =
      t.select(isAscending, t.op(Opcode::FFloor, limit), t.op(Opcode::FCeil, limit));
  const Val isEndless = both(isAscending, t.op(Opcode::FLe, t.number(0x1p63), limit));
  const Val whole = toExactInteger(t.select(isEndless, t.number(0), rounded));
  return t.select(isEndless, t.integer(LUA_MAXINTEGER), whole);
}

void skipIf(Tracelet& t, Val skips) {
  t.when(skips, Likelihood::Unknown,
         [&] { t.goTo({successorsOf(t.function.proto, t.pc()).jump}, t.jumpShare()); });
}

void prepareIntegerLoop(Tracelet& t, const Operand& start, const Operand& end,
                        const Operand& step) {
  const Val first = start.payload();
  const Val stride = step.payload();
  t.guard(!equal(stride, 0));
  const Val isAscending = less(t.integer(0), stride);
  const Val last = end.is(kInt) ? end.payload() : integerLimit(t, end.payload(), isAscending);
  skipIf(t, t.select(isAscending, less(last, first), less(first, last)));
  const Val count = t.op(Opcode::UnsignedDiv, t.select(isAscending, last - first, first - last),
                         t.select(isAscending, stride, t.integer(0) - stride));
  t.set(t.a() + 1, boxed(Leaf::Int, count));
  t.set(t.a() + 3, start);
}

void prepareFloatLoop(Tracelet& t, Val first, Val last, Val stride) {
  t.guard(!t.op(Opcode::FEq, stride, t.number(0)));
  skipIf(t, t.select(t.op(Opcode::FLt, t.number(0), stride), t.op(Opcode::FLt, last, first),
                     t.op(Opcode::FLt, first, last)));
  t.set(t.a(), boxed(Leaf::Float, first));
  t.set(t.a() + 1, boxed(Leaf::Float, last));
  t.set(t.a() + 2, boxed(Leaf::Float, stride));
  t.set(t.a() + 3, boxed(Leaf::Float, first));
}

/// Ends an OP_TFORCALL together with its OP_TFORLOOP.
class Iteration {
 public:
  explicit Iteration(Tracelet& t) : t_(t), share_(t.jumpShare()) {}

  void stopIf(Val isOver) {
    t_.when(isOver, Likelihood::Unknown, [&] { stop(); });
  }
  void stop() { t_.goTo({t_.pc() + 2}, 1 - share_); }
  void go(const Operand& key, const Operand& value) {
    const int a = t_.a();
    t_.set(a + 2, key);
    for (int n = 0; n < t_.c(); ++n) {
      t_.set(a + 4 + n, n == 0 ? key : (n == 1 ? value : t_.nil()));
    }
    t_.goTo({successorsOf(t_.function.proto, t_.pc() + 1).jump}, share_);
  }

 private:
  Tracelet& t_;
  double share_;
};

void stepIpairs(Tracelet& t) {
  const Val table = t.require(t.a() + 1, kTable).payload();
  const Val index = t.require(t.a() + 2, kInt).payload();
  const Val key = index + 1;
  const Label outside = t.newLabel();
  const Label found = t.newLabel();
  const Label over = t.newLabel();
  const Variable value = t.newVariable(Rep::Value);
  // The loop's end is usually outside the array. Unless it has gone on from there, that path
  // leaves the loop, and its call disturbs nothing inside.
  t.jumpIf(!below(index, t.load(kTableLimit, table)), outside, Likelihood::Rare);
  t.write(value, t.load(kElementValue, elementAt(table, index)));
  t.jumpIf(t.isType(t.read(value), kPresent), found, Likelihood::Usual);
  t.jump(over);
  t.place(outside);
  t.write(value, t.load(kElementValue, call(t, Helper::FindElement, {table, key})));
  if (t.saw(kSeenHitOutsideArray)) {
    t.jumpIf(t.isType(t.read(value), kPresent), found);
  } else {
    t.guardType(t.read(value), kVacant);
  }
  t.place(over);
  if (t.saw(kSeenMetatable)) {
    t.guardType(
        call(t, Helper::GetInherited, {t.load(kTableMetatable, table), box(Leaf::Int, key)}), kNil);
  } else {
    guardNoHandler(t, table, TM_INDEX, false);
  }
  Iteration iteration(t);
  iteration.stop();
  t.place(found);
  iteration.go(boxed(Leaf::Int, key), {t.refine(t.read(value), kPresent), kPresent});
}

void stepNext(Tracelet& t) {
  const Val table = t.require(t.a() + 1, kTable).payload();
  const Operand previous = t.get(t.a() + 2);
  Iteration iteration(t);
  if (t.saw(kSeenInArray)) {
    const Val index = t.unbox(previous.value);
    const Val isInArray =
        both(t.isType(previous.value, kInt), below(index, t.load(kTableLimit, table)));
    // Key 0 is in the hash part.
    t.when(both(isInArray, !equal(index, 0)), Likelihood::Usual, [&] {
      const Val value = t.load(kElementValue, elementAt(table, index));
      t.when(t.isType(value, kPresent), Likelihood::Usual,
             [&] { iteration.go(boxed(Leaf::Int, index + 1), {value, kPresent}); });
    });
  }
  const Val jit = loadJit(t);
  t.guard(call(t, Helper::Next, {jit, table, previous.value}));
  const Val key = t.load(kJitNextKey, jit);
  iteration.stopIf(t.isType(key, kVacant));
  iteration.go({key, kPresent}, {t.load(kJitNextValue, jit), kPresent});
}

bool inlineIterator(Tracelet& t) {
  const int base = t.a() + 4;
  const Callees callees = calleesOf(t, t.a(), base, 2);
  if (callees.inlinable.empty()) {
    return false;
  }
  const InlineSite site{base,           t.c(),        ResultRule::Adjust, t.c(),
                        TIERUP_HANDLER, t.newLabel(), t.newLabel()};
  for (int n = 0; n < 3; ++n) {
    t.pass(base + n, t.get(t.a() + n).value);
  }
  offerCallees(t, callees, t.get(t.a()), base, 2,
               [&](const Callee& callee, int given) { offerInlineCall(t, callee, given, site); });
  t.callVm(Helper::CallIterator, {t.context(), t.slot(t.a()), t.integer(t.c())}, base);
  t.place(site.left);
  t.count(-1);
  t.checkTrap({t.pc() + 1});
  t.goTo({t.pc() + 1});
  t.place(site.returned);
  t.count(-1);
  for (int n = 0; n < t.c(); ++n) {
    t.pinResult(base + n);
  }
  t.goTo({t.pc() + 1});
  return true;
}

}  // namespace

std::optional<int> literalStep(const Proto* proto, int pc) {
  const Instruction loop = proto->code[pc];
  const Instruction beforePrep = proto->code[pc - GETARG_Bx(loop) - 1];
  if (GET_OPCODE(beforePrep) == OP_LOADI && GETARG_A(beforePrep) == GETARG_A(loop) + 2) {
    return GETARG_sBx(beforePrep);
  }
  return std::nullopt;
}

bool translateForPrep(Tracelet& t) {
  const int a = t.a();
  if (!isOneNumberType(t.seen(a)) || !isOneNumberType(t.seen(a + 1)) ||
      !isOneNumberType(t.seen(a + 2))) {
    return false;
  }
  const Operand start = t.typed(a);
  const Operand end = t.typed(a + 1);
  const Operand step = t.typed(a + 2);
  if (start.is(kInt) && step.is(kInt)) {
    prepareIntegerLoop(t, start, end, step);
  } else {
    prepareFloatLoop(t, toFloat(start), toFloat(end), toFloat(step));
  }
  t.goTo({t.pc() + 1}, 1 - t.jumpShare());
  return true;
}

bool translateForLoop(Tracelet& t) {
  const int a = t.a();
  const std::optional<int> literal = literalStep(t.function.proto, t.pc());
  const Types type = t.profile().count == 0 && literal ? kInt : t.seen(a + 2);
  if (!isOneNumberType(type)) {
    return false;
  }
  const Val index = t.require(a, type).payload();
  const Val bound = t.require(a + 1, type).payload();
  Val stride = t.require(a + 2, type).payload();
  const Successors successors = successorsOf(t.function.proto, t.pc());
  const auto stopIf = [&](Val isOver) {
    t.when(isOver, Likelihood::Unknown, [&] { t.goTo({successors.next}, 1 - t.jumpShare()); });
  };
  Operand next;
  if (type == kInt) {
    // `a or 1` also ends in a literal.
    if (literal && !t.function.flow.isLeader(successors.jump - 1)) {
      t.guard(equal(stride, *literal));
      stride = t.integer(*literal);
    }
    stopIf(equal(bound, 0));
    t.set(a + 1, boxed(Leaf::Int, bound - 1));
    next = boxed(Leaf::Int, index + stride);
  } else {
    const Val sum = t.op(Opcode::FAdd, index, stride);
    stopIf(!t.select(t.op(Opcode::FLt, t.number(0), stride), t.op(Opcode::FLe, sum, bound),
                     t.op(Opcode::FLe, bound, sum)));
    next = boxed(Leaf::Float, sum);
  }
  t.set(a, next);
  t.set(a + 3, next);
  t.goTo({successors.jump}, t.jumpShare());
  return true;
}

bool translateIteratorPrep(Tracelet& t) {
  if (t.saw(kSeenHandler)) {
    return false;
  }
  t.require(t.a() + 3, kNil);
  t.goTo({successorsOf(t.function.proto, t.pc()).jump});
  return true;
}

bool translateIteratorCall(Tracelet& t) {
  const std::optional<Builtin> builtin = usualBuiltin(t.profile());
  if (builtin != Builtin::Next && (builtin != Builtin::IpairsStep || t.saw(kSeenHandler))) {
    return inlineIterator(t);
  }
  guardBuiltin(t, t.a(), *builtin);
  guardRoomForCCall(t);
  builtin == Builtin::Next ? stepNext(t) : stepIpairs(t);
  return true;
}

void translateIteratorLoop(Tracelet& t) {
  const double share = sdk::jumpShare(t.function.profile(t.pc() - 1));
  const Successors successors = successorsOf(t.function.proto, t.pc());
  const Operand key = t.get(t.a() + 4);
  t.when(t.isType(key.value, kVacant), Likelihood::Unknown,
         [&] { t.goTo({successors.next}, 1 - share); });
  t.set(t.a() + 2, key);
  t.goTo({successors.jump}, share);
}

}  // namespace tierup::lua
