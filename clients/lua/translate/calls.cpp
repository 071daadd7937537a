// Calls, returns and varargs.
#include <algorithm>

#include "clients/lua/translate/instructions.h"

namespace tierup::lua {
namespace {

using namespace field;

/// More values than this are left to the generic translations.
constexpr int kMostValues = 16;

void callLua(Tracelet& t, Val proto, Val parameters, Val registers, int arguments) {
  t.callVm(Helper::CallLua,
           {t.context(), t.slot(t.a()), t.integer(arguments), t.integer(t.c() - 1), proto,
            parameters, registers},
           t.a());
}

void callAnything(Tracelet& t, int arguments) {
  t.callVm(Helper::CallValue,
           {t.context(), t.slot(t.a()), t.integer(arguments), t.integer(t.c() - 1)}, t.a());
}

/// Offers each usual callee, and falls through to the real call.
void offerCallees(Tracelet& t, const Operand& function, const Callees& callees,
                  const std::function<void(const Callee&)>& offer) {
  const Label real = t.newLabel();
  if (!function.is(kLuaFunction)) {
    t.jumpIf(!t.isType(function.value, kLuaFunction), real);
  }
  for (const Callee& callee : callees.inlinable) {
    if (callees.isComplete && &callee == &callees.inlinable.back()) {
      t.guard(isCallee(t, function, callee));
      offer(callee);
    } else {
      t.when(isCallee(t, function, callee), Likelihood::Unknown, [&] {
        offer(callee);
        t.jump(real);
      });
    }
  }
  t.place(real);
}

std::vector<Val> valuesIn(Tracelet& t, int first, int count) {
  std::vector<Val> values;
  values.reserve(count);
  for (int reg = first; reg < first + count; ++reg) {
    values.push_back(t.get(reg).value);
  }
  return values;
}

void storeValues(Tracelet& t, Val slots, const std::vector<Val>& values) {
  for (size_t n = 0; n < values.size(); ++n) {
    t.store(shifted(kStackValue, n * kSlotSize), slots, values[n]);
  }
}

Val extraArguments(Tracelet& t) { return t.load(kFrameExtraArguments, t.frame()); }

/// Replaces the frame by a known callee's. Falls through in an inlined frame, if it is declined.
void tailCallKnown(Tracelet& t, const Callee& callee, int arguments) {
  const Proto* proto = callee.proto;
  prepareFrame(t, proto, t.a(), arguments);
  std::vector<Val> values = valuesIn(t, t.a(), 1 + std::min<int>(arguments, proto->numparams));
  values.resize(1 + proto->numparams, t.nil().value);
  closeFrom(t, 0, false);
  for (size_t local = 0; local < values.size(); ++local) {
    t.emit(Opcode::Set, {static_cast<int64_t>(local)}, {values[local]});
  }
  t.when(!t.op(Opcode::IsInlined), Likelihood::Unknown, [&] {
    t.store(kFrameTop, t.frame(), t.slot(-1) + (localOf(proto->maxstacksize) * kSlotSize));
    t.store(kFrameStatus, t.frame(), t.load(kFrameStatus, t.frame()) | CIST_TAIL);
    if (proto == t.function.proto) {
      t.forgetRegisters(0);
      t.goTo(regionStart(proto, 0));
    }
  });
  t.emit(Opcode::InlineTail, {nameForInlining(t, proto), frameWord(0, CIST_TAIL)});
  t.countCall(callee.share);
  t.when(!t.op(Opcode::IsInlined), Likelihood::Unknown, [&] {
    storeValues(t, t.slot(-1), values);
    t.op(Opcode::TailNative, t.load(kProtoEntry, t.addressOf(callee.proto)), t.slot(-1));
  });
}

}  // namespace

std::optional<int> usualOpenCount(const Function& function, int pc) {
  const Instruction* code = function.proto->code + pc;
  if (!takesOpenResults(*code) || function.distrusted.contains(pc) ||
      function.distrusted.contains(pc - 1)) {
    return std::nullopt;
  }
  const std::optional<int> count = OpenCounts::of(function.profile(pc)).only();
  const int room = function.proto->maxstacksize + kSpareRegisters - firstOpenResult(code);
  return count <= room ? count : std::nullopt;
}

Place guardOpenCount(Tracelet& t, int pc, int count) {
  const Val top = t.slot(firstOpenResult(t.function.proto->code + pc)) + (count * kSlotSize);
  t.guard(equal(t.load(kThreadTop, t.context()), top));
  return Place::counted(pc, count);
}

void translateCall(Tracelet& t, bool isTrusted) {
  if (isTrusted && translateBuiltinCall(t)) {
    return;
  }
  const int a = t.a();
  const int arguments = t.valuesFrom(a + 1, t.b() - 1);
  const int wanted = t.c() - 1;
  const Place next{t.pc() + 1};
  const bool isKnown = isTrusted && arguments >= 0;
  const bool isLua = isKnown && t.saw(kSeenLuaCallee) && !t.saw(kSeenOtherCallee);
  const std::optional<int> results = wanted >= 0 ? wanted : usualOpenCount(t.function, next.pc);
  const Callees callees = isKnown && results ? calleesOf(t, a, arguments) : Callees();
  const Operand function = isLua ? t.require(a, kLuaFunction) : t.get(a);
  const InlineSite site{a, arguments, results.value_or(0), wanted, 0, t.newLabel(), t.newLabel()};
  if (!callees.inlinable.empty()) {
    offerCallees(t, function, callees,
                 [&](const Callee& callee) { offerInlineCall(t, callee, site); });
  }
  if (callees.isComplete && callees.inlinable.size() == 1) {
    Proto* proto = callees.inlinable[0].proto;
    callLua(t, t.addressOf(proto), t.integer(proto->numparams), t.integer(proto->maxstacksize),
            arguments);
  } else if (isLua) {
    const Val proto = t.load(kClosureProto, function.payload());
    callLua(t, proto, t.load(kProtoParameters, proto), t.load(kProtoRegisters, proto), arguments);
  } else {
    callAnything(t, arguments);
  }
  t.place(site.left);
  t.checkTrap(next);
  if (callees.inlinable.empty()) {
    return;
  }
  t.continueAt(wanted >= 0 ? next : guardOpenCount(t, next.pc, site.results));
  const Label done = t.newLabel();
  t.jump(done);
  t.place(site.returned);
  for (int reg = a; reg < a + site.results; ++reg) {
    t.pinResult(reg);
  }
  t.place(done);
}

bool translateTailCall(Tracelet& t) {
  const int arguments = t.valuesFrom(t.a() + 1, t.b() - 1);
  if (arguments < 0 || t.function.proto->is_vararg != 0) {
    return false;
  }
  const Callees callees = calleesOf(t, t.a(), arguments);
  if (!callees.inlinable.empty()) {
    const Operand function = callees.isComplete ? t.require(t.a(), kLuaFunction) : t.get(t.a());
    // A cycle of tail calls is a loop.
    t.op(Opcode::Poll);
    offerCallees(t, function, callees,
                 [&](const Callee& callee) { tailCallKnown(t, callee, arguments); });
  }
  return false;
}

bool translateReturn(Tracelet& t) {
  const OpCode op = t.opcode();
  const int count = op == OP_RETURN ? t.valuesFrom(t.a(), t.b() - 1) : op - OP_RETURN0;
  if (count < 0 || count > kMostValues || t.saw(kSeenHandler)) {
    return false;
  }
  const std::vector<Val> values = valuesIn(t, t.a(), count);
  if (op == OP_RETURN && t.k()) {
    closeFrom(t, 0, true);
  }
  t.emit(Opcode::InlineReturn, {}, values);
  Val results = t.slot(-1);
  if (op == OP_RETURN && t.c() != 0) {
    results = results - ((extraArguments(t) + t.c()) << kSlotShift);
  }
  storeValues(t, results, values);
  call(t, Helper::PopFrame, {results, t.integer(count)});
  t.returnValue(t.integer(TIERUP_RETURNED));
  t.end();
  return true;
}

bool translateVararg(Tracelet& t) {
  const int wanted = t.c() - 1;
  const std::optional<int> count = wanted >= 0 ? wanted : usualOpenCount(t.function, t.pc() + 1);
  if (!count || *count > kMostValues) {
    return false;
  }
  const Val extra = extraArguments(t);
  if (wanted < 0) {
    t.guard(equal(extra, *count));
    t.continueAt(Place::counted(t.pc() + 1, *count));
  }
  const Val first = t.slot(-1) - (extra << kSlotShift);
  std::vector<Val> values;
  for (int n = 0; n < *count; ++n) {
    // Past the last argument this reads the frame itself.
    const Val value = t.load(shifted(kStackValue, n * kSlotSize), first);
    values.push_back(t.select(less(t.integer(n), extra), value, t.nil().value));
  }
  for (int n = 0; n < *count; ++n) {
    t.set(t.a() + n, {values[n]});
  }
  return true;
}

}  // namespace tierup::lua
