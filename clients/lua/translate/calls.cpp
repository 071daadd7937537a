// Calls and returns.
#include <algorithm>

#include "clients/lua/runtime/routines.h"
#include "clients/lua/translate/instructions.h"

namespace tierup::lua {
namespace {

using namespace field;

/// More values than this are left to the generic translations.
constexpr int kMostValues = 16;

/// What a call needs to know of a Lua function.
struct Prototype {
  Val address;
  Val parameters;
  Val registers;
  Val mayBeVararg;
  bool expectsVararg;
};

Prototype knownPrototype(Tracelet& t, Proto* proto) {
  return {t.addressOf(proto), t.integer(proto->numparams), t.integer(proto->maxstacksize),
          t.boolean(proto->is_vararg != 0), proto->is_vararg != 0};
}

/// After the offers, whose guards may have left only one.
Prototype calledPrototype(Tracelet& t, const Operand& function, const Callees& callees) {
  if (callees.isComplete && callees.inlinable.size() == 1 && !callees.inlinable[0].event) {
    return knownPrototype(t, callees.inlinable[0].proto);
  }
  if (function.constant && ttisLclosure(&*function.constant)) {
    return knownPrototype(t, clLvalue(&*function.constant)->p);
  }
  const Val proto = t.load(kClosureProto, function.payload());
  return {proto, t.load(kProtoParameters, proto), t.load(kProtoRegisters, proto), t.boolean(true),
          t.saw(kSeenVarargCallee)};
}

/// Emits `body` for a Lua function. False if the value may be something else.
template <typename Body>
bool ifLuaFunction(Tracelet& t, const Operand& function, const Body& body) {
  if (function.is(kLuaFunction)) {
    body();
    return true;
  }
  if (t.saw(kSeenLuaCallee)) {
    t.when(t.isType(function.value, kLuaFunction), Likelihood::Unknown, body);
  }
  return false;
}

Operand calledValue(Tracelet& t, bool isTrusted) {
  return isTrusted && t.saw(kSeenLuaCallee) && !t.saw(kSeenOtherCallee)
             ? t.require(t.a(), kLuaFunction)
             : t.get(t.a());
}

void callForReal(Tracelet& t, const Operand& function, const Callees& callees, int arguments,
                 Label done) {
  const int a = t.a();
  const Val count = arguments >= 0
                        ? t.integer(arguments)
                        : (t.load(kThreadTop, t.context()) - t.slot(a + 1)) >> kSlotShift;
  const Val wanted = t.integer(t.c() - 1);
  const bool isLua = ifLuaFunction(t, function, [&] {
    const Prototype proto = calledPrototype(t, function, callees);
    t.callVm(proto.expectsVararg ? Helper::CallVararg : Helper::CallLua,
             {t.context(), t.slot(a), count, wanted, proto.address, proto.parameters,
              proto.registers, proto.mayBeVararg, t.op(Opcode::IsInlined)},
             a);
    t.jump(done);
  });
  if (isLua) {
    return;
  }
  // One kind of C function is called in place.
  if (t.saw(kSeenLightCallee) != t.saw(kSeenClosureCallee)) {
    const bool isLight = t.saw(kSeenLightCallee);
    const Types type = setOf(isLight ? Leaf::LightFunction : Leaf::CFunction);
    t.when(t.isType(function.value, type), Likelihood::Usual, [&] {
      const Val object = t.unbox(function.value);
      const Val address = isLight ? object : t.load(kClosureFunction, object);
      t.callVm(Helper::CallC, {t.context(), t.slot(a), count, wanted, address}, a);
      t.jump(done);
    });
  }
  t.callVm(Helper::CallValue, {t.context(), t.slot(a), count, wanted}, a);
}

/// After an inlined call whose results may have any of these counts.
void dispatchOnResultCount(Tracelet& t, const OpenCounts& counts) {
  const Val given = t.op(Opcode::CountResults);
  const auto arrive = [&](int count) {
    const Place place = Place::counted(t.pc() + 1, count);
    if (counts.shareOf(count) > 0) {
      t.goTo(place);
    } else {
      t.at(place);
      t.exit();
      t.end();
    }
  };
  const int most = counts.entries.back().count;
  for (int count = 0; count < most; ++count) {
    t.leaveIf(equal(given, count), Likelihood::Unknown, [&] { arrive(count); });
  }
  arrive(most);
}

void storeValues(Tracelet& t, Val slots, const std::vector<Val>& values) {
  for (size_t n = 0; n < values.size(); ++n) {
    t.store(shifted(kStackValue, n * kSlotSize), slots, values[n]);
  }
}

/// A tail call from the region's own frame, whose upvalues are closed.
void replaceFrame(Tracelet& t, const Prototype& proto, const std::vector<Val>& values) {
  const Val origin = frameOrigin(t);
  storeValues(t, origin, values);
  const Val code = call(t, proto.expectsVararg ? Helper::ReplaceByVararg : Helper::ReplaceFrame,
                        {origin, t.integer(std::ssize(values) - 1), proto.address, proto.parameters,
                         proto.registers, proto.mayBeVararg});
  t.op(Opcode::TailNative, code, proto.expectsVararg ? t.load(kFrameFunction, t.frame()) : origin);
}

/// Replaces the frame by a known callee's. Falls through in an inlined frame, if it is declined.
void tailCallKnown(Tracelet& t, const Callee& callee, int arguments) {
  Proto* proto = callee.proto;
  guardStackRoom(t, frameOrigin(t), localOf(t.a() + 1 + arguments), proto, arguments);
  const std::vector<Val> values = t.callValues(t.a(), arguments);
  closeFrom(t, 0, false);
  const auto inOwnFrame = [&](const auto& body) {
    t.when(!t.op(Opcode::IsInlined), Likelihood::Unknown, body);
  };
  const auto jump = [&] { replaceFrame(t, knownPrototype(t, proto), values); };
  // The region's own frame cannot move.
  const bool moves = proto->is_vararg != 0 || t.function.proto->is_vararg != 0;
  if (moves) {
    inOwnFrame(jump);
  }
  for (int local = 0; local <= proto->numparams; ++local) {
    t.pass(local - 1, local <= arguments ? values[local] : t.nil().value);
  }
  if (moves) {
    return offerInlineTail(t, callee, values);
  }
  inOwnFrame([&] {
    t.store(kFrameTop, t.frame(), t.slot(-1) + (localOf(proto->maxstacksize) * kSlotSize));
    t.store(kFrameStatus, t.frame(), t.load(kFrameStatus, t.frame()) | CIST_TAIL);
    if (proto == t.function.proto) {
      t.forgetRegisters(0);
      t.goTo(regionStart(proto, 0));
    }
  });
  offerInlineTail(t, callee, values);
  inOwnFrame(jump);
}

/// For a Lua function that no offer has taken.
void tailCallForReal(Tracelet& t, const Operand& function, const Callees& callees, int arguments) {
  const int a = t.a();
  const auto prepare = [&] {
    const Prototype proto = calledPrototype(t, function, callees);
    guardStackRoom(t, frameOrigin(t), localOf(a + 1 + arguments), proto.registers);
    closeFrom(t, 0, false);
    return proto;
  };
  t.when(t.op(Opcode::IsInlined), Likelihood::Unknown, [&] {
    t.guard(!isNativeStackFull(t), ExitKind::Interrupt);
    const Prototype proto = prepare();
    t.callVm(proto.expectsVararg ? Helper::TailCallVararg : Helper::TailCallLua,
             {t.context(), t.slot(a), t.integer(arguments), frameOrigin(t), proto.address,
              proto.parameters, proto.registers, proto.mayBeVararg},
             -1);
    t.op(Opcode::InlineLeave);
  });
  if (!callees.isComplete) {
    t.when(!t.op(Opcode::IsInlined), Likelihood::Unknown, [&] {
      const std::vector<Val> values = t.callValues(a, arguments);
      replaceFrame(t, prepare(), values);
    });
  }
}

}  // namespace

void finishCallWith(Tracelet& t, int pc, std::vector<Operand> results) {
  const Instruction call = t.function.proto->code[pc];
  // A tail call to a C function is a call, and then the OP_RETURN that follows it.
  if (GET_OPCODE(call) == OP_TAILCALL || GETARG_C(call) == 0) {
    t.continueAt(Place::counted(pc + 1, static_cast<int>(results.size())));
  } else {
    t.continueAt({pc + 1});
    results.resize(GETARG_C(call) - 1, t.nil());
  }
  t.count((pc - t.pc()) - (GET_OPCODE(call) == OP_TAILCALL ? 1 : 0));
  for (size_t n = 0; n < results.size(); ++n) {
    t.setResultOf(pc, GETARG_A(call) + static_cast<int>(n), results[n]);
  }
}

void translateCall(Tracelet& t, bool isTrusted) {
  if (isTrusted && (translateBuiltinCall(t) || translateProtectedCall(t))) {
    return;
  }
  const int a = t.a();
  const int arguments = t.valuesFrom(a + 1, t.b() - 1);
  const int wanted = t.c() - 1;
  const Place next{t.pc() + 1};
  const OpenCounts counts = openCountsOf(t.function, next.pc);
  const bool mayInline = isTrusted && !t.saw(kSeenPcall | kSeenXpcall) && arguments >= 0 &&
                         (wanted >= 0 || counts.isComplete);
  const Callees callees = mayInline ? calleesOf(t, a, a, arguments) : Callees();
  const Operand function = calledValue(t, isTrusted);
  InlineSite site{a, wanted, ResultRule::Adjust, wanted, 0, t.newLabel(), t.newLabel()};
  if (counts.isComplete) {
    site.results = counts.entries.back().count;
    site.rule = counts.isOne() ? ResultRule::Exact : ResultRule::AtMost;
  }
  offerCallees(t, callees, function, a, arguments,
               [&](const Callee& callee, int given) { offerInlineCall(t, callee, given, site); });
  callForReal(t, function, callees, arguments, site.left);
  t.place(site.left);
  t.checkTrap(next);
  if (callees.inlinable.empty()) {
    return;
  }
  if (site.rule == ResultRule::AtMost) {
    t.goTo(next);
    t.place(site.returned);
    return dispatchOnResultCount(t, counts);
  }
  dispatchOnTop(t, next.pc);
  const Label done = t.newLabel();
  t.jump(done);
  t.place(site.returned);
  for (int reg = a; reg < a + site.results; ++reg) {
    t.pinResult(reg);
  }
  t.place(done);
}

bool translateTailCall(Tracelet& t) {
  const int a = t.a();
  const int arguments = t.valuesFrom(a + 1, t.b() - 1);
  if (arguments < 0 || arguments > kMostValues || !t.saw(kSeenLuaCallee | kSeenHandler)) {
    return false;
  }
  const Callees callees = calleesOf(t, a, a, arguments);
  const Operand function = calledValue(t, true);
  // A cycle of tail calls is a loop.
  t.op(Opcode::Poll);
  offerCallees(t, callees, function, a, arguments,
               [&](const Callee& callee, int given) { tailCallKnown(t, callee, given); });
  ifLuaFunction(t, function, [&] { tailCallForReal(t, function, callees, arguments); });
  return false;
}

// A return costs less than Lua's jump, after which the processor mispredicts the next returns.
bool translateYield(Tracelet& t, int arguments) {
  if (t.opcode() != OP_CALL) {
    return false;
  }
  guardBuiltin(t, t.a(), Builtin::Yield);
  t.callVm(Helper::Yield,
           {t.context(), t.slot(t.a()), t.integer(arguments), t.integer(t.c() - 1),
            t.op(Opcode::IsInlined)},
           t.a());
  t.returnValue(t.integer(TIERUP_YIELDED));
  t.end();
  return true;
}

bool translateReturn(Tracelet& t) {
  const OpCode op = t.opcode();
  const int count = op == OP_RETURN ? t.valuesFrom(t.a(), t.b() - 1) : op - OP_RETURN0;
  if (count < 0 || count > kMostValues || t.saw(kSeenHandler)) {
    return false;
  }
  std::vector<Val> values;
  values.reserve(count);
  for (int reg = t.a(); reg < t.a() + count; ++reg) {
    values.push_back(t.get(reg).value);
  }
  if (op == OP_RETURN && t.k()) {
    closeFrom(t, 0, true);
  }
  t.emit(Opcode::InlineReturn, {}, values);
  const Val results = frameOrigin(t);
  storeValues(t, results, values);
  if (t.function.proto->is_vararg != 0) {
    t.store(kFrameFunction, t.frame(), results);
  }
  t.returnValue(t.integer(TIERUP_RESULTS + count));
  t.end();
  return true;
}

}  // namespace tierup::lua
