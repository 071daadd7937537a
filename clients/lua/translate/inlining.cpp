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
constexpr int kMostCCalls = LUAI_MAXCCALLS - 40;

bool isInlinable(const Proto* proto) { return obstacleToInlining(proto) == nullptr; }

bool hasRoomForParameters(const Tracelet& t, const Proto* callee, int base, int arguments) {
  return base + std::max<int>(arguments, callee->numparams) <
         t.function.proto->maxstacksize + kSpareRegisters;
}

Proto* protoOf(GCObject* callee) {
  return callee->tt == LUA_VPROTO ? gco2p(callee) : gco2lcl(callee)->p;
}

bool callsOnlyDownTo(const Proto* proto, int depth, int& budget) {
  const Function* function = Function::of(proto);
  budget -= proto->sizecode;
  if (function == nullptr || depth == 0 || budget < 0) {
    return false;
  }
  for (int pc = 0; pc < proto->sizecode; ++pc) {
    const tierup_profile& profile = function->profile(pc);
    if ((profile.flags & (kSeenHandler | kSeenOpaqueCallee)) != 0) {
      return false;
    }
    if ((profile.flags & kSeenLuaCallee) == 0) {
      continue;
    }
    if (profile.targets.other != 0) {
      return false;
    }
    for (int entry = 0; entry < TIERUP_DISTRIBUTION_SIZE; ++entry) {
      const Target target = Target::fromKey(profile.targets.keys[entry]);
      GCObject* callee = target.kind == Target::kCallee && profile.targets.counts[entry] != 0
                             ? function->jit.heap().objectOf(target.id)
                             : nullptr;
      if (callee != nullptr && !callsOnlyDownTo(protoOf(callee), depth - 1, budget)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

const char* obstacleToInlining(const Proto* proto) {
  if (proto->is_vararg != 0) {
    return "it takes a variable number of arguments";
  }
  if (proto->sizecode > kLongestCallee) {
    return "it is too long";
  }
  const Function* function = Function::of(proto);
  return function == nullptr || function->profile(0).count == 0 ? "it has no profile" : nullptr;
}

bool isFreeOfRecursion(const Proto* proto) {
  constexpr int kDeepestCalls = 5;
  int budget = 2000;
  return callsOnlyDownTo(proto, kDeepestCalls, budget);
}

Callees calleesOf(Tracelet& t, int base, int arguments) {
  const tierup_distribution& seen = t.profile().targets;
  Callees callees{.isComplete = seen.other == 0};
  std::vector<Callee>& list = callees.inlinable;
  for (int entry = 0; entry < TIERUP_DISTRIBUTION_SIZE && seen.counts[entry] != 0; ++entry) {
    const Target target = Target::fromKey(seen.keys[entry]);
    if (target.kind != Target::kCallee) {
      callees.isComplete = false;
    } else if (GCObject* object = t.heap.objectOf(target.id)) {
      Proto* proto = protoOf(object);
      const double share = 1.0 * seen.counts[entry] / t.profile().count;
      const bool isOnlyClosure = object->tt == LUA_VLCL && proto->closures <= 1;
      const auto same = std::ranges::find(list, proto, &Callee::proto);
      if (same == list.end()) {
        list.push_back({proto, isOnlyClosure ? gco2lcl(object) : nullptr, share});
      } else {
        *same = {proto, nullptr, same->share + share};
      }
    }
  }
  const bool isPolymorphic = list.size() > 1;
  const size_t declined = std::erase_if(list, [&](const Callee& callee) {
    return !isInlinable(callee.proto) || !hasRoomForParameters(t, callee.proto, base, arguments) ||
           (callee.share < kLeastShare && isPolymorphic);
  });
  callees.isComplete = callees.isComplete && declined == 0 && !list.empty();
  return callees;
}

Val isCallee(Tracelet& t, const Operand& value, const Callee& callee) {
  return callee.closure != nullptr
             ? equal(value.payload(), t.addressOf(callee.closure))
             : equal(t.load(kClosureProto, value.payload()), t.addressOf(callee.proto));
}

void prepareFrame(Tracelet& t, const Proto* callee, int base, int arguments) {
  // luaD_precall's own test. The interpreter then grows the stack, or overflows it.
  const Val end = t.slot(base) + ((1 + arguments + callee->maxstacksize) * kSlotSize);
  t.guard(below(end, t.load(kThreadStackEnd, t.context())), ExitKind::Interrupt);
  for (int parameter = arguments; parameter < callee->numparams; ++parameter) {
    t.emit(Opcode::Set, {localOf(base + 1 + parameter)}, {t.nil().value});
  }
}

uint32_t nameForInlining(Tracelet& t, const Proto* callee) {
  const Function& function = *Function::of(callee);
  t.emit(Opcode::Assume, {function.position});
  return function.handle->id;
}

void offerInlineCall(Tracelet& t, const Callee& callee, const InlineSite& site) {
  if (site.status == TIERUP_HANDLER) {
    t.guard(less(t.load(kThreadCCalls, t.context()), kMostCCalls), ExitKind::Interrupt);
  }
  prepareFrame(t, callee.proto, site.base, site.arguments);
  t.emit(Opcode::InlineCall,
         {nameForInlining(t, callee.proto), localOf(site.base), localOf(site.base), site.results,
          site.wanted == LUA_MULTRET ? 1 : 0, frameWord(site.wanted, site.status),
          Emitter::raw(site.returned), Emitter::raw(site.left)});
  t.countCall(callee.share);
}

bool inlineHandler(Tracelet& t, const std::function<Val()>& table, TMS event, int pc,
                   const std::function<std::vector<Operand>()>& arguments,
                   const std::function<void(const Operand&)>& useResult) {
  const tierup_distribution& seen = t.profile().targets;
  const Target target = Target::fromKey(seen.keys[0]);
  const bool isOne = seen.counts[0] != 0 && seen.counts[1] == 0 && seen.other == 0;
  GCObject* metatable =
      isOne && target.kind == Target::kMetatable ? t.heap.objectOf(target.id) : nullptr;
  if (metatable == nullptr) {
    return false;
  }
  const std::optional<Assumed> handler =
      t.heap.rawField(gco2t(metatable), G(t.function.jit.mainThread())->tmname[event]);
  if (!handler || !ttisLclosure(&handler->value)) {
    return false;
  }
  // Lua calls a metamethod above all of the frame's registers.
  const int base = t.function.proto->maxstacksize;
  Proto* proto = clLvalue(&handler->value)->p;
  if (!isInlinable(proto) || !isFreeOfRecursion(proto) ||
      !hasRoomForParameters(t, proto, base, 2)) {
    return false;
  }
  t.guard(equal(t.load(kTableMetatable, table()), t.addressOf(metatable)));
  const std::vector<Operand> values = arguments();
  if (pc != t.pc()) {
    t.at({pc});
  }
  int reg = base;
  t.set(reg++, t.assumed(*handler));
  for (const Operand& value : values) {
    t.set(reg++, value);
  }
  const InlineSite site{base, 2, 1, 1, TIERUP_HANDLER, t.newLabel(), t.newLabel()};
  offerInlineCall(t, {proto, nullptr, 1}, site);
  if (pc != t.pc()) {
    t.at(t.here());
  }
  translateGenerically(t);
  t.goToNext();
  t.place(site.left);
  t.checkTrap({pc, Place::kHandled});
  t.place(site.returned);
  t.forgetRegisters(base);
  useResult(t.get(base));
  return true;
}

}  // namespace tierup::lua
