// Offers of Lua functions for the daemon to inline.
#include <algorithm>

#include "clients/lua/translate/instructions.h"
#include "clients/lua/translate/translator.h"

namespace tierup::lua {
namespace {

using namespace field;

/// A longer callee would not be inlined, so it is not translated and sent for nothing.
constexpr int kLongestCallee = 250;
constexpr double kLeastShare = 0.05;
/// Leaves room under Lua's limit for those that are inlined within one another.
constexpr int kMostCCalls = LUAI_MAXCCALLS - kMostInlinedFrames - 1;

int argumentsWithPadding(const Proto* callee, int arguments) {
  return std::max<int>(arguments, callee->numparams);
}

bool isInlinable(const Tracelet& t, const Proto* callee, int base, int arguments) {
  const int values = 1 + argumentsWithPadding(callee, arguments);
  return obstacleToInlining(callee) == nullptr &&
         base + values <= t.function.proto->maxstacksize + kSpareRegisters &&
         (callee->is_vararg == 0 || std::cmp_less_equal(values, Emitter::kMaxOperands));
}

/// The Lua function that a metatable has for an event, if that can be assumed.
std::optional<Callee> handlerOf(Tracelet& t, Table* metatable, TMS event, double share) {
  std::optional<Assumed> handler =
      t.heap.rawField(metatable, G(t.function.jit.mainThread())->tmname[event]);
  if (!handler || !ttisLclosure(&handler->value)) {
    return std::nullopt;
  }
  return Callee{clLvalue(&handler->value)->p, nullptr, share, event, metatable,
                std::move(*handler)};
}

void addFunction(std::vector<Callee>& list, GCObject* object, double share) {
  Proto* proto = object->tt == LUA_VPROTO ? gco2p(object) : gco2lcl(object)->p;
  const bool isOnlyClosure = object->tt == LUA_VLCL && proto->closures <= 1;
  const auto same = std::ranges::find_if(
      list, [&](const Callee& each) { return each.proto == proto && !each.event; });
  if (same == list.end()) {
    list.push_back({proto, isOnlyClosure ? gco2lcl(object) : nullptr, share});
  } else {
    *same = {proto, nullptr, same->share + share};
  }
}

/// The functions that the instruction has called, and the handlers of an event that it has.
Callees seenCallees(Tracelet& t, TMS event) {
  const tierup_distribution& seen = t.profile().targets;
  Callees callees{.isComplete = seen.other == 0};
  for (int entry = 0; entry < TIERUP_DISTRIBUTION_SIZE && seen.counts[entry] != 0; ++entry) {
    const Target target = Target::fromKey(seen.keys[entry]);
    const double share = std::min(1.0 * seen.counts[entry] / t.profile().count, 1.0);
    if (target.kind == Target::kBuiltin || target.kind == Target::kClass) {
      callees.isComplete = false;
    } else if (GCObject* object = t.heap.objectOf(target.id); object == nullptr) {
      continue;
    } else if (target.kind == Target::kCallee) {
      addFunction(callees.inlinable, object, share);
    } else if (target.kind == Target::kHandler) {
      callees.inlinable.push_back({gco2p(object), nullptr, share, event});
    } else if (std::optional<Callee> handler = handlerOf(t, gco2t(object), event, share)) {
      callees.inlinable.push_back(std::move(*handler));
    } else {
      callees.isComplete = false;
    }
  }
  // One that is looked up covers the metatables that have it.
  std::erase_if(callees.inlinable, [all = callees.inlinable](const Callee& callee) {
    return callee.metatable != nullptr && std::ranges::any_of(all, [&](const Callee& other) {
             return other.proto == callee.proto && other.event && other.metatable == nullptr;
           });
  });
  return callees;
}

template <typename ArgumentsOf>
Callees keepInlinable(const Tracelet& t, Callees callees, int base,
                      const ArgumentsOf& argumentsOf) {
  const bool isPolymorphic = callees.inlinable.size() > 1;
  const size_t declined = std::erase_if(callees.inlinable, [&](const Callee& callee) {
    return !isInlinable(t, callee.proto, base, argumentsOf(callee)) ||
           (callee.share < kLeastShare && isPolymorphic);
  });
  callees.isComplete = callees.isComplete && declined == 0 && !callees.inlinable.empty();
  return callees;
}

/// Gives the function, if `value` leads to the callee: it is that, or for a metamethod a table.
template <typename Check>
Val checkCallee(Tracelet& t, const Operand& value, const Callee& callee, const Check& check) {
  if (const Types type = callee.event ? kTable : kLuaFunction; !value.is(type)) {
    check(t.isType(value.value, type));
  }
  Val function = value.value;
  if (callee.event) {
    const Val metatable = t.load(kTableMetatable, t.unbox(value.value));
    if (callee.metatable != nullptr) {
      check(equal(metatable, t.addressOf(callee.metatable)));
      return t.assumed(callee.handler).value;
    }
    check(!equal(metatable, 0));
    function = loadHandler(t, metatable, *callee.event);
    check(t.isType(function, kLuaFunction));
    function = t.refine(function, kLuaFunction);
  }
  check(callee.closure != nullptr
            ? equal(t.unbox(function), t.addressOf(callee.closure))
            : equal(t.load(kClosureProto, t.unbox(function)), t.addressOf(callee.proto)));
  return function;
}

/// Emits each offer where `value` leads to that callee. All paths then fall through.
void offerEach(Tracelet& t, const Operand& value, const Callees& callees,
               const std::function<void(const Callee&, Val function)>& offer) {
  const Label declined = t.newLabel();
  for (const Callee& callee : callees.inlinable) {
    const bool isLast = callees.isComplete && &callee == &callees.inlinable.back();
    const Label other = t.newLabel();
    const auto check = [&](Val condition) {
      isLast ? t.guard(condition) : t.jumpIf(!condition, other);
    };
    offer(callee, checkCallee(t, value, callee, check));
    if (!isLast) {
      t.jump(declined);
      t.place(other);
    }
  }
  t.place(declined);
}

/// A warm function's id. The code is invalidated if that function is made cold again.
uint32_t nameForInlining(Tracelet& t, const Proto* callee) {
  const Function& function = *Function::of(callee);
  t.assume(function.position);
  return function.handle->id;
}

/// Just before an offer: leaves below a vararg function's frame what its OP_VARARGPREP would. Gives
/// the frame's word.
int64_t hideArguments(Tracelet& t, const Proto* callee, std::vector<Val> values, int wanted,
                      int status) {
  if (callee->is_vararg == 0) {
    return frameWord(wanted, status, std::nullopt);
  }
  const int arguments = argumentsWithPadding(callee, static_cast<int>(values.size()) - 1);
  values.resize(1 + arguments);
  std::fill_n(values.begin() + 1, callee->numparams, t.nil().value);
  t.emit(Opcode::Hide, {}, values);
  return frameWord(wanted, status, arguments - callee->numparams);
}

}  // namespace

const char* obstacleToInlining(const Proto* proto) {
  if (proto->sizecode > kLongestCallee) {
    return "it is too long";
  }
  const Function* function = Function::of(proto);
  return function == nullptr || function->profile(entryPc(proto)).count == 0 ? "it has no profile"
                                                                             : nullptr;
}

Callees calleesOf(Tracelet& t, int reg, int base, int arguments) {
  // The profile may be that of another copy of this code.
  const std::optional<TValue> known = t.knownConstant(reg);
  Callees callees = known && ttisLclosure(&*known)
                        ? Callees{{{clLvalue(&*known)->p, clLvalue(&*known), 1}}, true}
                        : seenCallees(t, TM_CALL);
  return keepInlinable(t, std::move(callees), base,
                       [&](const Callee& callee) { return arguments + (callee.event ? 1 : 0); });
}

void offerCallees(Tracelet& t, const Callees& callees, const Operand& called, int base,
                  int arguments, const std::function<void(const Callee&, int)>& offer) {
  if (callees.inlinable.empty()) {
    return;
  }
  offerEach(t, called, callees, [&](const Callee& callee, Val function) {
    if (!callee.event) {
      return offer(callee, arguments);
    }
    const std::vector<Val> values = t.callValues(base, arguments);
    t.pass(base, function);
    for (int n = 0; n <= arguments; ++n) {
      t.pass(base + 1 + n, values[n]);
    }
    offer(callee, arguments + 1);
  });
}

// Lua's own test. The interpreter then grows the stack, or overflows it.
void guardStackRoom(Tracelet& t, Val origin, int values, Val registers) {
  const Val end = origin + ((registers + values) << kSlotShift);
  t.guard(below(end, t.load(kThreadStackEnd, t.context())), ExitKind::Interrupt);
}

void guardStackRoom(Tracelet& t, Val origin, int values, const Proto* callee, int arguments) {
  const int moved = callee->is_vararg != 0 ? 2 + argumentsWithPadding(callee, arguments) : 0;
  guardStackRoom(t, origin, std::max(values, moved), t.integer(callee->maxstacksize));
}

void guardRoomForCCall(Tracelet& t) {
  t.guard(less(t.load(kThreadCCalls, t.context()), kMostCCalls), ExitKind::Interrupt);
}

void offerInlineCall(Tracelet& t, const Callee& callee, int arguments, const InlineSite& site) {
  const Proto* proto = callee.proto;
  // A real call makes these tests itself. With none here, the test for the callee may go too.
  const Label tested = t.newLabel();
  t.jumpIf(t.op(Opcode::IsDeclined), tested, Likelihood::Rare);
  if (site.status != 0) {
    guardRoomForCCall(t);
  }
  guardStackRoom(t, t.slot(site.base), 1 + arguments, proto, arguments);
  t.place(tested);
  for (int parameter = arguments; parameter < proto->numparams; ++parameter) {
    t.pass(site.base + 1 + parameter, t.nil().value);
  }
  const uint32_t name = nameForInlining(t, proto);
  const int64_t word = hideArguments(
      t, proto, proto->is_vararg != 0 ? t.callValues(site.base, arguments) : std::vector<Val>(),
      site.wanted, site.status);
  t.emit(Opcode::InlineCall,
         {name, localOf(site.base), localOf(site.base), site.results, Emitter::raw(site.rule), word,
          Emitter::raw(site.returned), Emitter::raw(site.left)});
  t.countCall(callee.share);
}

void offerInlineTail(Tracelet& t, const Callee& callee, const std::vector<Val>& values) {
  const uint32_t name = nameForInlining(t, callee.proto);
  t.emit(Opcode::InlineTail, {name, hideArguments(t, callee.proto, values, 0, CIST_TAIL)});
  t.countCall(callee.share);
}

bool inlineHandler(Tracelet& t, const std::function<Val()>& table, TMS event, int pc,
                   const std::function<std::vector<Operand>()>& arguments,
                   const std::function<void(const Operand&)>& useResult) {
  // Lua calls a metamethod above all of the frame's registers.
  const int base = t.function.proto->maxstacksize;
  const int count = event == TM_NEWINDEX ? 3 : 2;
  const Callees handlers =
      keepInlinable(t, seenCallees(t, event), base, [&](const Callee&) { return count; });
  // Lua would count the instruction that calls an arithmetic one.
  if (handlers.inlinable.empty() || (pc != t.pc() && t.function.jit.countsInstructions())) {
    return false;
  }
  const Operand object = boxed(Leaf::Table, table());
  const std::vector<Operand> values = arguments();
  const int results = useResult ? 1 : 0;
  const InlineSite site{base,           results,      ResultRule::Adjust, results,
                        TIERUP_HANDLER, t.newLabel(), t.newLabel()};
  offerEach(t, object, handlers, [&](const Callee& callee, Val function) {
    if (pc != t.pc()) {
      t.at({pc});
    }
    t.pass(base, function);
    for (int n = 0; n < count; ++n) {
      t.pass(base + 1 + n, values[n].value);
    }
    offerInlineCall(t, callee, count, site);
    if (pc != t.pc()) {
      t.at(t.here());
    }
  });
  translateGenerically(t);
  t.goToNext();
  t.place(site.left);
  t.checkTrap({pc, Place::kHandled});
  t.place(site.returned);
  t.forgetRegisters(base);
  useResult ? useResult(t.get(base)) : t.goTo({t.pc() + 1});
  return true;
}

}  // namespace tierup::lua
