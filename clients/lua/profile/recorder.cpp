#include "clients/lua/profile/recorder.h"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "clients/lua/library/nodes.h"
#include "clients/lua/library/text.h"
#include "clients/lua/profile/admission.h"
#include "clients/lua/profile/jit.h"
#include "clients/lua/profile/observation.h"
#include "clients/lua/runtime/scalars.h"
#include "clients/lua/runtime/strings.h"
#include "clients/lua/runtime/tables.h"
#include "clients/lua/vm/roster.h"

namespace tierup::lua {
namespace {

/// The metamethod that an arithmetic instruction or an ordering may call.
TMS eventOf(const Instruction* code) {
  const OpCode op = GET_OPCODE(*code);
  if (isBinaryArithmetic(op)) {
    return static_cast<TMS>(GETARG_C(code[1]));
  }
  if (op == OP_UNM || op == OP_BNOT) {
    return op == OP_UNM ? TM_UNM : TM_BNOT;
  }
  return op == OP_LE || op == OP_LEI || op == OP_GEI ? TM_LE : TM_LT;
}

/// A wrong guess costs the instruction its speculation.
int guessCaptures(std::string_view pattern) {
  int captures = 0;
  for (size_t at = 0; at < pattern.size(); ++at) {
    captures += pattern[at] == '(' ? 1 : 0;
    if (pattern[at] == '%') {
      at += pattern.substr(at).starts_with("%b") ? 3 : 1;
    }
  }
  return captures;
}

/// For a function that makes text.
bool needsNoFrame(const global_State* g, Builtin builtin, std::span<const TValue> arguments) {
  const auto isString = [&](size_t n) { return n < arguments.size() && ttisstring(&arguments[n]); };
  const auto isPlain = [&](const TValue& value) { return isPlainText(g, &value); };
  switch (builtin) {
    case Builtin::ToString:
      return !arguments.empty() && isPlain(arguments[0]);
    case Builtin::Format:
      return isString(0) && isPlainFormat(tsvalue(arguments.data())) &&
             std::ranges::all_of(arguments, isPlain);
    case Builtin::Concat:
      return !arguments.empty() && ttistable(arguments.data()) &&
             hvalue(arguments.data())->metatable == nullptr;
    default:
      return isString(0) && isString(1);
  }
}

class Recorder {
 public:
  Recorder(lua_State* thread, CallInfo* ci, Function& function, int pc, tierup_profile& profile)
      : L_(thread),
        ci_(ci),
        function_(function),
        heap_(function.jit.heap()),
        pc_(pc),
        i_(function.proto->code[pc]),
        profile_(profile) {}

  void record() {
    if (function_.flow.isLoopHeader(pc_)) {
      for (Function::LoopInput& input : function_.loopInputs(pc_)) {
        observeBits(input.seen, setOf(leafOf(reg(input.reg))));
      }
    }
    const OpCode op = GET_OPCODE(i_);
    if (op != OP_CALL && op != OP_TAILCALL) {
      recordSignature(typedRegistersOf(i_, std::nullopt, 0));
    }
    recordDetails(op);
  }

 private:
  [[nodiscard]] const Instruction* code() const { return function_.proto->code + pc_; }
  [[nodiscard]] TValue* reg(int number) const { return s2v(ci_->func.p + localOf(number)); }
  [[nodiscard]] TValue* constant(int number) const { return function_.proto->k + number; }
  [[nodiscard]] TValue* valueC() const {
    return TESTARG_k(i_) ? constant(GETARG_C(i_)) : reg(GETARG_C(i_));
  }
  /// Watching starts early, so that what changes is known to before code assumes it.
  [[nodiscard]] bool isTimeToWatch() const { return std::has_single_bit(profile_.count); }

  void observeBits(uint32_t& set, uint32_t bits) const {
    tierup_observe_bits(function_.handle, &set, bits);
  }
  void see(uint32_t flags) { observeBits(profile_.flags, flags); }

  /// Gives the object a symbol only if there is an entry to spare for it.
  void observeObject(tierup_distribution& distribution, GCObject* object, Target::Kind kind) {
    if (!HeapWatch::isKnown(object) && distribution.counts[TIERUP_DISTRIBUTION_SIZE - 1] != 0) {
      tierup_observe_other(function_.handle, &distribution);
    } else {
      tierup_observe(function_.handle, &distribution, Target{kind, heap_.symbolOf(object)}.key());
    }
  }

  /// What may be inlined needs a profile, even if it has yet to earn code of its own.
  void expectCall(const TValue* callee) {
    if (callee == nullptr || !ttisLclosure(callee)) {
      return;
    }
    if (const Function* function = function_.jit.calleeOf(clLvalue(callee)->p)) {
      tierup_expect_call(function->handle, entryPc(function->proto));
    }
  }

  void recordSignature(const TypedRegisters& typed) {
    const bool isOpen = takesOpenResults(i_);
    Signature signature = Signature::withOpenCount(
        isOpen ? L_->top.p - (ci_->func.p + localOf(firstOpenResult(code()))) : 0);
    for (int n = 0; n < typed.count; ++n) {
      signature.setLeaf(n, leafOf(reg(typed.registers[n])));
    }
    if (typed.count > 0 || isOpen) {
      tierup_observe(function_.handle, &profile_.types, signature.key);
    }
  }

  TValue* recordUpvalue(int index) {
    LClosure* closure = ci_func(ci_);
    UpVal* upvalue = (&closure->upvals[0])[index];
    see(upisopen(upvalue) ? kSeenOpenUpvalue : 0);
    const bool isOnlyClosure = function_.proto->closures <= 1;
    if (isOnlyClosure) {
      observeObject(function_.closures, obj2gco(closure), Target::kCallee);
    } else {
      tierup_observe_other(function_.handle, &function_.closures);
    }
    // Closures of one prototype seldom share a variable of the function that makes them.
    tierup_distribution& seen = function_.upvalues[index];
    if (seen.other != 0 || seen.counts[1] != 0 ||
        (!isOnlyClosure && function_.proto->upvalues[index].instack != 0)) {
      tierup_observe_other(function_.handle, &seen);
    } else {
      observeObject(seen, obj2gco(upvalue), Target::kCallee);
      if (isTimeToWatch()) {
        heap_.watchUpvalue(L_, upvalue);
      }
    }
    return upvalue->v.p;
  }

  /// luaH_get would move the array's limit, a moment before the instruction itself does.
  const TValue* recordSlot(Table* table, const TValue* key) {
    lua_Integer index = 0;
    const bool isIndex = ttisnumber(key) && luaV_tointegerns(key, &index, F2Ieq) != 0;
    const bool isInArray = l_castS2U(index) - 1 < table->alimit;
    const TValue* slot = luaH_get(table, key);
    see(ttisfloat(key) && !isIndex ? kSeenFractionalKey : 0);
    if (isIndex) {
      see(!isInArray && l_castS2U(index) - 1 < table->alimit ? kSeenPastLimit : 0);
      see(isInArray ? kSeenInArray
                    : kSeenOutsideArray | (isempty(slot) ? 0 : kSeenHitOutsideArray));
    }
    if (ttisshrstring(key) && (profile_.flags & kSeenManyShapes) == 0) {
      const bool isErratic = function_.fields.record(pc_, profile_.count, table, !isabstkey(slot));
      see(isErratic ? kSeenManyShapes : 0);
    }
    const uint32_t miss = table->metatable == nullptr ? kSeenPlainMiss : kSeenMetaMiss;
    see((isempty(slot) ? miss : kSeenHit) | (table->metatable != nullptr ? kSeenMetatable : 0));
    return slot;
  }

  void recordGet(const TValue* object, const TValue* key) {
    if (!ttistable(object)) {
      see(ttisstring(object) ? 0 : kSeenHandler);
      return;
    }
    Table* table = hvalue(object);
    const bool isField = ttisshrstring(key) && GET_OPCODE(i_) != OP_GETTABLE;
    if (isField && isTimeToWatch() && HeapWatch::isKnown(obj2gco(table)) &&
        !heap_.field(table, tsvalue(key))) {
      heap_.slotOf(table, tsvalue(key));
    }
    const TValue* slot = recordSlot(table, key);
    if (isempty(slot) && table->metatable != nullptr) {
      slot = recordInheritance(table->metatable, key, isField);
    }
    if (slot != nullptr) {
      observe(function_.handle, profile_, ResultTypes{isempty(slot) ? kNil : setOf(leafOf(slot))});
    }
  }

  const TValue* recordInheritance(Table* metatable, const TValue* key, bool isField) {
    const TValue* index = fasttm(L_, metatable, TM_INDEX);
    if (index != nullptr && ttisLclosure(index)) {
      recordHandler(metatable, index);
      see(kSeenHandler);
      return nullptr;
    }
    Table* target = classOf(L_, metatable);
    const bool isWrapper = target != metatable;
    observeObject(profile_.targets, obj2gco(target),
                  isWrapper ? Target::kClass : Target::kMetatable);
    if (isField && isTimeToWatch() && HeapWatch::isKnown(obj2gco(target))) {
      isWrapper ? heap_.field(target, tsvalue(key)) : heap_.inheritedField(target, tsvalue(key));
    }
    const TValue* slot = findInherited(L_, metatable, key->value_.i, rawtt(key));
    see(slot == nullptr ? kSeenHandler : 0);
    return slot;
  }

  /// For a table that has a metatable.
  void recordHandler(const TValue* object, TMS event) {
    recordHandler(hvalue(object)->metatable, luaT_gettmbyobj(L_, object, event));
  }

  /// A handler is a constant of its metatable, unless more of either are likely to come.
  void recordHandler(Table* metatable, const TValue* handler) {
    const tierup_distribution& seen = profile_.targets;
    const auto isOwn = [&](uint32_t key) {
      return heap_.objectOf(Target::fromKey(key).id) == obj2gco(metatable);
    };
    const bool isThird = seen.counts[1] != 0 && !isOwn(seen.keys[0]) && !isOwn(seen.keys[1]);
    if (ttisLclosure(handler) && (clLvalue(handler)->p->closures > 1 || isThird)) {
      observeObject(profile_.targets, obj2gco(clLvalue(handler)->p), Target::kHandler);
    } else {
      observeObject(profile_.targets, obj2gco(metatable), Target::kMetatable);
    }
    expectCall(handler);
  }

  void recordSet(const TValue* object, const TValue* key) {
    if (!ttistable(object)) {
      see(kSeenHandler);
      return;
    }
    Table* table = hvalue(object);
    const TValue* slot = recordSlot(table, key);
    if (isempty(slot) && hasHandler(L_, table->metatable, TM_NEWINDEX)) {
      see(kSeenHandler);
      recordHandler(object, TM_NEWINDEX);
    }
    if (ttisinteger(key) && isempty(slot) && l_castS2U(ivalue(key)) - 1 >= table->alimit &&
        !isdummy(table) && !ttisnil(valueC()) &&
        isempty(gval(mainNodeOf(table, key->value_, LUA_VNUMINT)))) {
      see(kSeenVacantNode);
    }
    if (!isabstkey(slot) && ttisshrstring(key) && nodefromval(slot)->u.watched != 0 &&
        isIdentical(slot, valueC())) {
      see(kSeenAssumedField);
    }
  }

  /// The metatable whose handler an operator would call, if that is plain to see.
  void recordOperator(const TValue* left, const TValue* right) {
    const TValue* object = ttisnumber(left) ? right : left;
    if (ttistable(object) && hvalue(object)->metatable != nullptr) {
      recordHandler(object, eventOf(code()));
    }
    const bool areStrings = ttisstring(left) && ttisstring(right) && testTMode(GET_OPCODE(i_));
    see((ttisnumber(left) && ttisnumber(right)) || areStrings ? 0 : kSeenHandler);
  }

  void recordEquality(const TValue* left, const TValue* right) {
    observe(function_.handle, profile_, ComparedTypes{setOf(leafOf(left)), setOf(leafOf(right))});
    if (GET_OPCODE(i_) == OP_EQ &&
        compareValues(L_, left->value_.i, rawtt(left), right->value_.i, rawtt(right)) ==
            static_cast<int64_t>(Comparison::NeedsHandler)) {
      see(kSeenHandler);
    }
  }

  void recordLuaFunction(const TValue* callee) {
    Proto* proto = clLvalue(callee)->p;
    observeObject(profile_.targets, proto->closures <= 1 ? gcvalue(callee) : obj2gco(proto),
                  Target::kCallee);
    expectCall(callee);
  }

  /// False unless it is a protected call of a Lua function.
  bool recordProtectedCall(int a, int arguments) {
    const std::optional<Builtin> builtin = builtinOf(reg(a));
    if ((builtin != Builtin::Pcall && builtin != Builtin::Xpcall) || arguments == 0 ||
        !ttisLclosure(reg(a + 1))) {
      return false;
    }
    recordLuaFunction(reg(a + 1));
    recordSignature({});
    see(kSeenLightCallee | (builtin == Builtin::Pcall ? kSeenPcall : kSeenXpcall));
    return true;
  }

  std::optional<Builtin> recordCallee(const TValue* callee) {
    const std::optional<Builtin> builtin = builtinOf(callee);
    see((ttislcf(callee) ? kSeenLightCallee : 0) | (ttisCclosure(callee) ? kSeenClosureCallee : 0));
    if (ttisLclosure(callee)) {
      recordLuaFunction(callee);
      see(kSeenLuaCallee | (clLvalue(callee)->p->is_vararg != 0 ? kSeenVarargCallee : 0));
    } else if (builtin) {
      tierup_observe(function_.handle, &profile_.targets,
                     Target{Target::kBuiltin, static_cast<uint32_t>(*builtin)}.key());
      see(kSeenOtherCallee);
    } else if (ttistable(callee) && hvalue(callee)->metatable != nullptr) {
      recordHandler(callee, TM_CALL);
      see(kSeenOtherCallee | kSeenHandler);
    } else {
      tierup_observe_other(function_.handle, &profile_.targets);
      see(kSeenOtherCallee | kSeenOpaqueCallee);
    }
    return builtin;
  }

  void recordUnpack(const Table* table, const TValue* first, const TValue* last) {
    // luaH_getn would move the array's limit.
    Table copy = *table;
    const lua_Unsigned end = last != nullptr ? last->value_.i : luaH_getn(&copy);
    const lua_Unsigned count = end + 1 - (first != nullptr ? first->value_.i : 1);
    observe(function_.handle, profile_, ResultCounts::just(count));
  }

  void recordText(Builtin builtin, std::span<const TValue> arguments) {
    if (!needsNoFrame(G(L_), builtin, arguments)) {
      return;
    }
    see(kSeenPlainText);
    if (builtin == Builtin::Find || builtin == Builtin::Match) {
      const bool isPlain =
          builtin == Builtin::Find && arguments.size() > 3 && !l_isfalse(&arguments[3]);
      const int captures = isPlain ? 0 : guessCaptures(textOf(tsvalue(&arguments[1])));
      observe(function_.handle, profile_,
              ResultCounts::just(builtin == Builtin::Find ? captures + 2 : std::max(captures, 1)));
    }
  }

  void recordCall(int a) {
    const int b = GETARG_B(i_);
    const int arguments =
        b != 0 ? b - 1 : static_cast<int>(L_->top.p - ci_->func.p) - localOf(a + 1);
    if (recordProtectedCall(a, arguments)) {
      return;
    }
    const std::optional<Builtin> builtin = recordCallee(reg(a));
    recordSignature(typedRegistersOf(i_, builtin, arguments));
    if (builtin && arguments > 0 && ttistable(reg(a + 1))) {
      see(hvalue(reg(a + 1))->metatable != nullptr ? kSeenMetatable : 0);
    }
    if (builtin == Builtin::Unpack && arguments > 0 && ttistable(reg(a + 1))) {
      recordUnpack(hvalue(reg(a + 1)), arguments > 1 ? reg(a + 2) : nullptr,
                   arguments > 2 ? reg(a + 3) : nullptr);
    }
    // An inlined `pcall` cannot make the real call.
    see(builtin == Builtin::Yield ? kSeenOpaqueCallee : 0);
    if (builtin && makesText(*builtin)) {
      see(kSeenOpaqueCallee);
      recordText(*builtin, {reg(a + 1), static_cast<size_t>(arguments)});
    }
    if (builtin == Builtin::Sub) {
      const bool isOneByte = arguments == 3 && ttisstring(reg(a + 1)) &&
                             reg(a + 2)->value_.i == reg(a + 3)->value_.i &&
                             l_castS2U(reg(a + 2)->value_.i) - 1 < tsslen(tsvalue(reg(a + 1)));
      see(isOneByte ? 0 : kSeenSeveralBytes);
    }
    if (builtin == Builtin::Byte && arguments > 2) {
      see(isIdentical(reg(a + 2), reg(a + 3)) ? 0 : kSeenSeveralBytes);
    }
    if (builtin == Builtin::Byte && arguments > 1 && ttisstring(reg(a + 1))) {
      see(l_castS2U(reg(a + 2)->value_.i) - 1 < tsslen(tsvalue(reg(a + 1))) ? 0
                                                                            : kSeenOutsideArray);
    }
  }

  void recordIteration(int a) {
    const std::optional<Builtin> builtin = recordCallee(reg(a));
    if (builtin == Builtin::IpairsStep && ttisinteger(reg(a + 2))) {
      const TValue next = makeValue(intop(+, ivalue(reg(a + 2)), 1), LUA_VNUMINT);
      recordGet(reg(a + 1), &next);
    } else if (builtin == Builtin::Next && ttisinteger(reg(a + 2))) {
      see(kSeenInArray);
    }
  }

  void recordDetails(OpCode op) {
    const int a = GETARG_A(i_);
    const int b = getarg(i_, POS_B, SIZE_B);
    const int c = getarg(i_, POS_C, SIZE_C);
    const TValue integerB = makeValue(b, LUA_VNUMINT);
    const TValue integerC = makeValue(c, LUA_VNUMINT);
    if (isBinaryArithmetic(op)) {
      return recordOperator(reg(b), op >= OP_ADD ? reg(c) : &integerC);
    }
    switch (op) {
      case OP_GETUPVAL:
        return observe(function_.handle, profile_, ResultTypes{setOf(leafOf(recordUpvalue(b)))});
      case OP_SETUPVAL:
        recordUpvalue(b);
        return;
      case OP_GETTABUP: {
        const TValue* table = recordUpvalue(b);
        see(ttistable(table) ? 0 : kSeenHandler);
        return recordGet(table, constant(c));
      }
      case OP_GETTABLE:
        return recordGet(reg(b), reg(c));
      case OP_GETI:
        return recordGet(reg(b), &integerC);
      case OP_GETFIELD:
        return recordGet(reg(b), constant(c));
      case OP_SELF:
        return recordGet(reg(b), valueC());
      case OP_SETTABUP:
        return recordSet(recordUpvalue(a), constant(b));
      case OP_SETTABLE:
        return recordSet(reg(a), reg(b));
      case OP_SETI:
        return recordSet(reg(a), &integerB);
      case OP_SETFIELD:
        return recordSet(reg(a), constant(b));
      case OP_UNM:
      case OP_BNOT:
        return recordOperator(reg(b), reg(b));
      case OP_LT:
      case OP_LE:
        return recordOperator(reg(a), reg(b));
      case OP_LTI:
      case OP_LEI:
      case OP_GTI:
      case OP_GEI:
        return recordOperator(reg(a), &integerB);
      case OP_LEN:
        if (ttistable(reg(b)) && hvalue(reg(b))->metatable != nullptr) {
          see(hasHandler(L_, hvalue(reg(b))->metatable, TM_LEN) ? kSeenHandler : kSeenMetatable);
        }
        return;
      case OP_CONCAT:
        for (int n = a; n < a + b; ++n) {
          see(ttisstring(reg(n)) || ttisnumber(reg(n)) ? 0 : kSeenHandler);
        }
        return;
      case OP_EQ:
        return recordEquality(reg(a), reg(b));
      case OP_EQK:
      case OP_EQI:
        return recordEquality(reg(a), reg(a));
      case OP_CALL:
      case OP_TAILCALL:
        return recordCall(a);
      case OP_TFORCALL:
        return recordIteration(a);
      case OP_TFORPREP:
        return see(ttisnil(reg(a + 3)) ? 0 : kSeenHandler);
      case OP_CLOSE:
        return see(L_->tbclist.p >= ci_->func.p + localOf(a) ? kSeenHandler : 0);
      case OP_RETURN:
        return see(L_->tbclist.p > ci_->func.p ? kSeenHandler : 0);
      default:
        return;
    }
  }

  lua_State* L_;
  CallInfo* ci_;
  Function& function_;
  HeapWatch& heap_;
  int pc_;
  Instruction i_;
  tierup_profile& profile_;
};

}  // namespace

bool recordInstruction(lua_State* L, CallInfo* ci, Function& function, int pc) {
  const bool mayRecord = function.profile(pc).count != 0 || admitInstruction(function);
  tierup_profile* profile = mayRecord ? tierup_record(function.handle, pc) : nullptr;
  function.seenCount += profile != nullptr && profile->count == 1 ? 1 : 0;
  const int last = std::exchange(function.lastRecorded, profile != nullptr ? pc : -1);
  if (profile == nullptr) {
    return false;
  }
  if (last >= 0) {
    // The interpreter runs these together with the instruction before them.
    const int branch = GET_OPCODE(function.proto->code[last]) == OP_TFORCALL ? last + 1 : last;
    function.handle->profile[last].taken += successorsOf(function.proto, branch).jump == pc ? 1 : 0;
    const Instruction previous = function.proto->code[last];
    if (GET_OPCODE(previous) == OP_NEWTABLE && pc == last + 2 &&
        makesRecord(function.proto, last)) {
      const TValue* made = s2v(ci->func.p + localOf(GETARG_A(previous)));
      if (ttistable(made)) {
        function.jit.followTable(function, last, hvalue(made));
      }
    }
  }
  Recorder(L, ci, function, pc, *profile).record();
  return GET_OPCODE(function.proto->code[pc]) != OP_TFORPREP ||
         recordInstruction(L, ci, function, successorsOf(function.proto, pc).jump);
}

}  // namespace tierup::lua
