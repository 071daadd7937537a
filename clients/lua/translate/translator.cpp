#include "clients/lua/translate/translator.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <string>

#include "clients/lua/translate/instructions.h"
#include "clients/lua/vm/chunk_name.h"
#include "clients/sdk/translator.h"

namespace tierup::lua {
namespace {

struct Variant {
  Signature signature;
  uint64_t count;
};

/// The signatures that an instruction may meet, given what is known of its registers.
struct Variants {
  TypedRegisters registers;
  std::vector<Variant> list;
  /// How often it met others still.
  uint64_t others = 0;

  [[nodiscard]] bool needChain() const { return list.size() > 1 || (others > 0 && !list.empty()); }
};

template <typename KnownType>
Variants variantsOf(const Function& function, Place place, const KnownType& knownType) {
  const Instruction* code = function.proto->code + place.pc;
  const tierup_profile& profile = function.profile(place.pc);
  int arguments = getarg(*code, POS_B, SIZE_B) - 1;
  if (place.isCounted()) {
    arguments = firstOpenResult(code) + place.count() - (GETARG_A(*code) + 1);
  }
  Variants variants{typedRegistersOf(*code, usualBuiltin(profile), arguments)};
  const TypedRegisters& typed = variants.registers;
  if (typed.count == 0 || function.distrusted.contains(place.pc)) {
    return {};
  }
  Signature known;
  bool isAllKnown = true;
  for (int n = 0; n < typed.count; ++n) {
    const Types type = knownType(typed.registers[n]);
    isAllKnown = isAllKnown && std::has_single_bit(type);
    known.setLeaf(n, static_cast<Leaf>(std::countr_zero(type)));
  }
  if (isAllKnown) {
    variants.list.push_back({known, profile.count});
    return variants;
  }
  for (int entry = 0; entry < TIERUP_DISTRIBUTION_SIZE; ++entry) {
    Signature signature;
    const Signature seen{profile.types.keys[entry]};
    bool isPossible = profile.types.counts[entry] > 0;
    for (int n = 0; n < typed.count; ++n) {
      signature.setLeaf(n, seen.leaf(n));
      isPossible = isPossible && contains(knownType(typed.registers[n]), signature.leaf(n));
    }
    if (isPossible && std::ranges::none_of(variants.list, [&](const Variant& variant) {
          return variant.signature.key == signature.key;
        })) {
      variants.list.push_back({signature, profile.types.counts[entry]});
    }
  }
  variants.others = profile.types.other;
  return variants;
}

void translateMove(Tracelet& t) {
  const Instruction i = t.instruction();
  switch (t.opcode()) {
    case OP_MOVE:
      return t.set(t.a(), t.get(t.b()));
    case OP_LOADI:
      return t.set(t.a(), t.constant(makeValue(GETARG_sBx(i), LUA_VNUMINT)));
    case OP_LOADF:
      return t.set(t.a(), t.constant({{.n = static_cast<lua_Number>(GETARG_sBx(i))}, LUA_VNUMFLT}));
    case OP_LOADK:
      return t.set(t.a(), t.constantAt(GETARG_Bx(i)));
    case OP_LOADKX:
      return t.set(t.a(), t.constantAt(GETARG_Ax(t.code()[1])));
    case OP_LOADTRUE:
      return t.set(t.a(), t.constant(makeValue(0, LUA_VTRUE)));
    case OP_LOADNIL:
      for (int reg = t.a(); reg <= t.a() + t.b(); ++reg) {
        t.set(reg, t.nil());
      }
      return;
    default:
      return t.set(t.a(), t.constant(makeValue(0, LUA_VFALSE)));
  }
}

/// The translations that lean on the profile.
bool translateSpeculatively(Tracelet& t) {
  switch (t.opcode()) {
    case OP_SETUPVAL:
      return translateSetUpvalue(t);
    case OP_GETTABUP:
    case OP_GETTABLE:
    case OP_GETI:
    case OP_GETFIELD:
    case OP_SELF:
      return translateGet(t);
    case OP_SETTABUP:
    case OP_SETTABLE:
    case OP_SETI:
    case OP_SETFIELD:
      return translateSet(t);
    case OP_NEWTABLE:
      return translateNewTable(t);
    case OP_SETLIST:
      return translateSetList(t);
    case OP_UNM:
    case OP_BNOT:
      return translateUnary(t);
    case OP_LEN:
      return translateLength(t);
    case OP_CONCAT:
      return translateConcat(t);
    case OP_CLOSE:
      return translateClose(t);
    case OP_LT:
    case OP_LE:
    case OP_LTI:
    case OP_LEI:
    case OP_GTI:
    case OP_GEI:
      return translateOrder(t);
    case OP_EQ:
      return translateEquality(t);
    case OP_TAILCALL:
      return translateBuiltinCall(t) || translateProtectedCall(t) || translateTailCall(t);
    case OP_RETURN:
      return translateReturn(t);
    case OP_FORPREP:
      return translateForPrep(t);
    case OP_FORLOOP:
      return translateForLoop(t);
    case OP_TFORPREP:
      return translateIteratorPrep(t);
    case OP_TFORCALL:
      return translateIteratorCall(t);
    case OP_CLOSURE:
      return translateClosure(t);
    case OP_VARARG:
      return translateVararg(t);
    default:
      return isBinaryArithmetic(t.opcode()) && translateArithmetic(t);
  }
}

void translateInstruction(Tracelet& t) {
  t.countInstruction();
  const bool isTrusted = !t.function.distrusted.contains(t.pc());
  switch (t.opcode()) {
    case OP_GETUPVAL:
      return t.set(t.a(), getUpvalue(t, t.b()));
    case OP_JMP:
      return t.goTo({successorsOf(t.function.proto, t.pc()).jump});
    case OP_NOT:
    case OP_TEST:
    case OP_TESTSET:
      return translateTruth(t);
    case OP_EQK:
    case OP_EQI:
      translateEquality(t);
      return;
    case OP_CALL:
      return translateCall(t, isTrusted);
    case OP_RETURN0:
    case OP_RETURN1:
      translateReturn(t);
      return;
    case OP_TFORLOOP:
      return translateIteratorLoop(t);
    default:
      if (t.opcode() <= OP_LOADNIL) {
        translateMove(t);
      } else if (!isTrusted || !translateSpeculatively(t)) {
        translateGenerically(t);
      }
  }
}

class Translator : public sdk::Translator<Place> {
 public:
  explicit Translator(Function& function)
      : sdk::Translator<Place>(function.jit.vm(), *function.handle, function.proto->sizecode,
                               function.distrusted),
        function_(function),
        proto_(function.proto) {}

 private:
  [[nodiscard]] Place entryAt(int pc) const override { return regionStart(proto_, pc); }
  [[nodiscard]] bool isLeader(int pc) const override { return function_.flow.isLeader(pc); }

  [[nodiscard]] uint64_t countAt(int pc) const override {
    // The interpreter runs a loop's test together with its call.
    return function_.profile(GET_OPCODE(proto_->code[pc]) == OP_TFORLOOP ? pc - 1 : pc).count;
  }

  [[nodiscard]] std::optional<int> plainSuccessor(int pc) const override {
    const OpCode op = GET_OPCODE(proto_->code[pc]);
    if (op == OP_RETURN || op == OP_RETURN0 || op == OP_RETURN1 ||
        (op == OP_FORLOOP && literalStep(proto_, pc))) {
      return kNoSuccessor;
    }
    if (op > OP_LOADNIL && op != OP_JMP && op != OP_CLOSE && op != OP_NOT) {
      return std::nullopt;
    }
    const Successors successors = successorsOf(proto_, pc);
    return std::max(successors.next, successors.jump);
  }

  [[nodiscard]] sdk::ResumePoint pointAt(Place place) const override {
    const Registers live = liveAt(function_, place);
    sdk::ResumePoint point;
    // The frame's function.
    point.setLive(0);
    for (int reg = 0; reg < proto_->maxstacksize + kSpareRegisters; ++reg) {
      if (live[reg]) {
        point.setLive(localOf(reg));
      }
    }
    return point;
  }

  /// Preconditions cannot test a register that lives in its slot.
  [[nodiscard]] bool canChain(const Variants& variants, int pc) const {
    return variants.needChain() &&
           std::none_of(variants.registers.registers.begin(),
                        variants.registers.registers.begin() + variants.registers.count,
                        [&](int reg) { return function_.flow.pinned(pc)[reg]; });
  }

  [[nodiscard]] uint64_t runsAt(Place place) const {
    const OpenCounts counts = place.isCounted() ? openCountsOf(function_, place.pc) : OpenCounts();
    const double share = counts.entries.empty() ? 1 : counts.shareOf(place.count());
    return std::llround(share * static_cast<double>(countAt(place.pc)));
  }

  void translateAt(Place place) override {
    const bool isHeader = place.stage == Place::kStart && function_.flow.isLoopHeader(place.pc);
    const Variants variants = variantsOf(function_, place, [](int) { return kAny; });
    if (place.stage == Place::kPrologue) {
      translatePrologue(place);
    } else if (isHeader || !canChain(variants, place.pc)) {
      translateTracelet(place, isHeader);
    } else {
      for (const Variant& variant : variants.list) {
        translateMember(place, variants.registers, variant);
      }
      if (variants.others > 0) {
        translateMember(place, {}, {{}, variants.others});
      }
    }
  }

  void translatePrologue(Place place) {
    Tracelet t(function_, outline(), place, countAt(place.pc));
    for (int reg = 0; reg < proto_->numparams; ++reg) {
      if (function_.flow.pinned(place.pc)[reg]) {
        t.store(field::kStackValue, t.slot(reg), t.emit(Opcode::Get, {localOf(reg)}));
      }
    }
    t.goTo({place.pc});
    t.submit();
  }

  /// One instruction, so that the members of a chain join again at once.
  void translateMember(Place place, const TypedRegisters& registers, const Variant& variant) {
    Tracelet t(function_, outline(), place, variant.count);
    t.begin(place);
    t.specialise(registers, variant.signature);
    for (int n = 0; n < registers.count; ++n) {
      t.distinguish(registers.registers[n], setOf(variant.signature.leaf(n)));
    }
    translateInstruction(t);
    t.goToNext();
    t.submit();
  }

  void translateTracelet(const Place start, bool isHeader) {
    Tracelet t(function_, outline(), start, runsAt(start));
    if (isHeader && !function_.distrusted.contains(start.pc)) {
      for (const Function::LoopInput& input : function_.loopInputs(start.pc)) {
        if (std::has_single_bit(input.seen) && !isSubset(input.seen, kString | kBoolean | kNil)) {
          t.require(input.reg, input.seen);
        }
      }
    }
    extend(t, [&](Place place) {
      const OpenCounts counts = openCountsOf(function_, place.pc);
      if (!place.isCounted() && !counts.entries.empty()) {
        t.begin(place);
        const bool isCounted = dispatchOnTop(t, place.pc);
        if (isCounted && !counts.isOne()) {
          return;
        }
        place = isCounted ? *t.next() : place;
      }
      const Variants variants =
          variantsOf(function_, place, [&](int reg) { return t.knownType(reg); });
      if (canChain(variants, place.pc)) {
        return t.goTo(isHeader && place.pc == start.pc ? Place{place.pc, Place::kGuarded} : place);
      }
      t.begin(place);
      if (variants.list.size() == 1 && variants.others == 0) {
        t.specialise(variants.registers, variants.list[0].signature);
      }
      translateInstruction(t);
      // The paths of several counts join again at once.
      if (!counts.entries.empty() && !counts.isOne()) {
        t.goToNext();
      }
    });
    t.submit();
  }

  Function& function_;
  const Proto* proto_;
};

}  // namespace

bool translate(Function& function) {
  // Its constants may be freed already.
  if (isdead(G(function.jit.mainThread()), function.proto)) {
    return false;
  }
  function.jit.spares().offer(function.proto);
  const Proto* proto = function.proto;
  const std::string name = publicChunkName(proto) + ":" + std::to_string(proto->linedefined);
  const uint32_t locals = localOf(proto->maxstacksize + kSpareRegisters);
  Translator(function).run({name.c_str(), locals, proto->maxstacksize, function.position,
                            regionStart(proto, entryPc(proto)).offset()});
  return true;
}

}  // namespace tierup::lua
