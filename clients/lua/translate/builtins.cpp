// Library functions done in place. Each covers the usual arguments, and exits on those for which
// the function would raise an error or call a metamethod.
#include "clients/lua/runtime/scalars.h"
#include "clients/lua/translate/instructions.h"

namespace tierup::lua {
namespace {

using namespace field;
using Results = std::optional<std::vector<Operand>>;

class Expansion {
 public:
  Expansion(Tracelet& t, Builtin builtin, int count) : t_(t), builtin_(builtin), count_(count) {}

  /// Nothing if these arguments need the real function.
  Results expand() {
    if (count_ == 0) {
      return std::nullopt;
    }
    if (builtin_ < Builtin::Abs) {
      return expandBase();
    }
    if (builtin_ < Builtin::Byte) {
      return isOneNumberType(seen(0)) ? expandMath(typed(0)) : std::nullopt;
    }
    return builtin_ < Builtin::Insert ? expandString() : expandTable();
  }

 private:
  [[nodiscard]] int reg(int n) const { return t_.a() + 1 + n; }
  [[nodiscard]] Types seen(int n) const { return t_.seen(reg(n)); }
  Operand typed(int n) { return t_.typed(reg(n)); }
  Operand any(int n) { return n < count_ ? t_.get(reg(n)) : t_.nil(); }
  Val table(int n) { return t_.require(reg(n), kTable).payload(); }
  Val integer(int n) { return t_.require(reg(n), kInt).payload(); }
  static Results one(const Operand& value) { return std::vector{value}; }
  [[nodiscard]] lua_State* mainThread() const { return t_.function.jit.mainThread(); }

  std::vector<Operand> argumentsFrom(int first) {
    std::vector<Operand> values;
    for (int n = first; n < count_; ++n) {
      values.push_back(any(n));
    }
    return values;
  }

  Operand builtinValue(Builtin builtin) {
    return t_.constant({{.f = functionOf(builtin)}, LUA_VLCF});
  }

  /// Exits if a metatable, which is not null, has the field.
  void guardLacksField(const Operand& metatable, TString* name) {
    const std::optional<Assumed> assumed =
        metatable.constant ? t_.heap.rawField(hvalue(&*metatable.constant), name) : std::nullopt;
    if (assumed && ttisnil(&assumed->value)) {
      t_.assumed(*assumed);
      return;
    }
    t_.guardType(loadField(t_, metatable.payload(), name), kVacant);
  }

  /// Exits if the table's metatable has the field. Gives the metatable.
  Val guardNoMetafield(Val object, TString* name) {
    const Val metatable = t_.load(kTableMetatable, object);
    if (t_.saw(kSeenMetatable)) {
      t_.when(!equal(metatable, 0), Likelihood::Unknown,
              [&] { guardLacksField(boxed(Leaf::Table, metatable), name); });
    } else {
      t_.guard(equal(metatable, 0));
    }
    return metatable;
  }

  Results setMetatable() {
    if (count_ < 2 || seen(0) != kTable || seen(1) != kTable) {
      return std::nullopt;
    }
    const Operand object = typed(0);
    const Operand metatable = typed(1);
    guardNoMetafield(object.payload(), t_.function.jit.metatableName());
    guardLacksField(metatable, G(mainThread())->tmname[TM_GC]);
    t_.guard(!hasBits(t_.load(kTableFlags, object.payload()), TIERUP_WATCHED));
    t_.store(kTableMetatable, object.payload(), metatable.payload());
    call(t_, Helper::BarrierForward, {object.payload(), metatable.value});
    return one(object);
  }

  Results select() {
    const std::optional<TValue> selector = t_.knownConstant(reg(0));
    if (isCountSelector(selector)) {
      return one(t_.constant(makeValue(count_ - 1, LUA_VNUMINT)));
    }
    if (selector && ttisinteger(&*selector) && ivalue(&*selector) >= 1) {
      return argumentsFrom(static_cast<int>(std::min<lua_Integer>(ivalue(&*selector), count_)));
    }
    if (seen(0) != kInt || t_.opcode() != OP_CALL || t_.c() != 2) {
      return std::nullopt;
    }
    const Val index = integer(0);
    t_.guard(less(t_.integer(0), index));
    Val value = t_.nil().value;
    for (int n = 1; n < count_; ++n) {
      value = t_.select(equal(index, n), any(n).value, value);
    }
    return one({value});
  }

  Operand typeName(const Operand& value) {
    const Val index = t_.op(Opcode::TagOf, value.value) & 0xf;
    const Val names = loadJit(t_) + (index * sizeof(TString*));
    return boxed(Leaf::ShortString, t_.load(kJitTypeNames, names));
  }

  Results next() {
    const Val jit = loadJit(t_);
    const Val object = table(0);
    t_.guard(call(t_, Helper::Next, {jit, object, any(1).value}));
    const Val key = t_.load(kJitNextKey, jit);
    // With no key left it gives one result, not two.
    if (t_.opcode() != OP_CALL || t_.c() == 0) {
      finishWithNilIf(t_.isType(key, kVacant));
    }
    return std::vector<Operand>{{key}, {t_.load(kJitNextValue, jit)}};
  }

  void finishWithNilIf(Val condition) {
    t_.leaveIf(condition, Likelihood::Unknown, [&] { finishCallWith(t_, t_.pc(), {t_.nil()}); });
  }

  Results stepIpairs() {
    if (count_ < 2 || seen(0) != kTable || seen(1) != kInt || t_.saw(kSeenMetatable)) {
      return std::nullopt;
    }
    const Val object = table(0);
    guardNoHandler(t_, object, TM_INDEX, false);
    const Val key = integer(1) + 1;
    const Val value = t_.load(kElementValue, findElement(t_, object, key));
    finishWithNilIf(t_.isType(value, kVacant));
    return std::vector<Operand>{boxed(Leaf::Int, key), {t_.refine(value, kPresent), kPresent}};
  }

  Results expandBase() {
    switch (builtin_) {
      case Builtin::Assert:
        t_.guard(!isFalsy(any(0)));
        return argumentsFrom(0);
      case Builtin::GetMetatable: {
        if (seen(0) != kTable) {
          return std::nullopt;
        }
        const Val metatable = guardNoMetafield(table(0), t_.function.jit.metatableName());
        return one({t_.select(equal(metatable, 0), t_.nil().value, box(Leaf::Table, metatable)),
                    kNil | kTable});
      }
      case Builtin::Ipairs:
        return std::vector{builtinValue(Builtin::IpairsStep), any(0),
                           t_.constant(makeValue(0, LUA_VNUMINT))};
      case Builtin::IpairsStep:
        return stepIpairs();
      case Builtin::RawLen:
        return seen(0) == kTable ? one(boxed(Leaf::Int, call(t_, Helper::Length, {table(0)})))
                                 : std::nullopt;
      case Builtin::Pairs:
        guardNoMetafield(table(0), t_.function.jit.pairsName());
        return std::vector{builtinValue(Builtin::Next), any(0), t_.nil()};
      case Builtin::Next:
        return next();
      case Builtin::RawEqual:
        if (count_ < 2) {
          return std::nullopt;
        }
        return one({boxBoolean(equal(call(t_, Helper::Compare, {any(0).value, any(1).value}),
                                     Emitter::raw(Comparison::Equal))),
                    kBoolean});
      case Builtin::RawGet: {
        if (count_ < 2) {
          return std::nullopt;
        }
        const Val object = table(0);
        return one(valueOrNil(call(t_, Helper::GetRaw, {object, any(1).value})));
      }
      case Builtin::Select:
        return select();
      case Builtin::SetMetatable:
        return setMetatable();
      case Builtin::ToNumber:
        return count_ == 1 && isOneNumberType(seen(0)) ? one(typed(0)) : std::nullopt;
      case Builtin::Type:
        return one(typeName(any(0)));
      default:
        return std::nullopt;
    }
  }

  Results extremum() {
    if (count_ > typedArgumentsOf(builtin_)) {
      return std::nullopt;
    }
    for (int n = 1; n < count_; ++n) {
      if (!isOneNumberType(seen(n)) || (count_ > 2 && seen(n) != seen(0))) {
        return std::nullopt;
      }
    }
    Operand best = typed(0);
    for (int n = 1; n < count_; ++n) {
      const Operand other = typed(n);
      const Val isBetter =
          builtin_ == Builtin::Max ? isLess(best, other, false) : isLess(other, best, false);
      if (best.type == other.type) {
        best = boxed(best.is(kInt) ? Leaf::Int : Leaf::Float,
                     t_.select(isBetter, other.payload(), best.payload()));
      } else {
        best = {t_.select(isBetter, other.value, best.value), kNumber};
      }
    }
    return one(best);
  }

  Results apply(MathFunction function, const Operand& x) {
    if (count_ != 1) {
      return std::nullopt;
    }
    return one(boxed(Leaf::Float, call(t_, Helper::ApplyMath,
                                       {t_.integer(Emitter::raw(function)), toFloat(x)})));
  }

  Results toWhole(const Operand& x, std::optional<Opcode> rounding) {
    if (x.is(kInt)) {
      return one(x);
    }
    return one(
        boxed(Leaf::Int, toExactInteger(rounding ? t_.op(*rounding, x.payload()) : x.payload())));
  }

  Results expandMath(const Operand& x) {
    switch (builtin_) {
      case Builtin::Abs:
        if (x.is(kFloat)) {
          return one(boxed(Leaf::Float, t_.op(Opcode::FAbs, x.payload())));
        }
        return one(boxed(
            Leaf::Int, t_.select(less(x.payload(), 0), t_.integer(0) - x.payload(), x.payload())));
      case Builtin::Ceil:
        return toWhole(x, Opcode::FCeil);
      case Builtin::Floor:
        return toWhole(x, Opcode::FFloor);
      case Builtin::ToInteger:
        return toWhole(x, std::nullopt);
      case Builtin::Max:
      case Builtin::Min:
        return extremum();
      case Builtin::Sqrt:
        return one(boxed(Leaf::Float, t_.op(Opcode::FSqrt, toFloat(x))));
      case Builtin::Acos:
        return apply(MathFunction::Acos, x);
      case Builtin::Asin:
        return apply(MathFunction::Asin, x);
      case Builtin::Atan:
        return apply(MathFunction::Atan, x);
      case Builtin::Cos:
        return apply(MathFunction::Cos, x);
      case Builtin::Exp:
        return apply(MathFunction::Exp, x);
      case Builtin::Log:
        return apply(MathFunction::Log, x);
      case Builtin::Sin:
        return apply(MathFunction::Sin, x);
      default:
        return apply(MathFunction::Tan, x);
    }
  }

  /// As many bytes as the call takes. A range that is shorter or outside is left to the function.
  Results bytes(const Operand& string) {
    const int wanted = t_.opcode() == OP_CALL ? t_.c() - 1 : -1;
    if (wanted > 0 && wanted <= Place::kMaxCount) {
      const Val start = integer(1) - 1;
      const Val end = integer(2);
      const Val isInside = both(below(start, end), !below(stringLength(string), end));
      t_.leaveIf(both(isInside, equal(end - start, wanted)), Likelihood::Usual, [&] {
        std::vector<Operand> codes;
        codes.reserve(wanted);
        for (int n = 0; n < wanted; ++n) {
          codes.push_back(
              boxed(Leaf::Int, t_.load(shifted(kStringBytes, n), string.payload() + start)));
        }
        finishCallWith(t_, t_.pc(), codes);
      });
    }
    return std::nullopt;
  }

  Results byte(const Operand& string) {
    if (count_ > 2 && t_.saw(kSeenSeveralBytes)) {
      return bytes(string);
    }
    const Val position = count_ > 1 ? integer(1) : t_.integer(1);
    if (count_ > 2) {
      t_.guard(equal(integer(2), position));
    }
    const Val length = stringLength(string);
    const Val index = position + t_.select(less(position, 0), length, t_.integer(-1));
    const Val isInside = below(index, length);
    if (t_.opcode() != OP_CALL || t_.c() == 0 || !t_.saw(kSeenOutsideArray)) {
      t_.guard(isInside);
      return one(boxed(Leaf::Int, t_.load(kStringBytes, string.payload() + index)));
    }
    const Val code =
        t_.load(kStringBytes, string.payload() + t_.select(isInside, index, t_.integer(0)));
    return one({t_.select(isInside, box(Leaf::Int, code), t_.nil().value), kInt | kNil});
  }

  Results expandString() {
    if (builtin_ == Builtin::Char) {
      if (count_ != 1 || seen(0) != kInt) {
        return std::nullopt;
      }
      const Val code = integer(0);
      t_.guard(below(code, UCHAR_MAX + 1));
      return one(characterOf(t_, code));
    }
    const int indices = builtin_ == Builtin::Len ? 0 : std::min(count_ - 1, 2);
    if (!isSubset(seen(0), kString) || (indices > 0 && seen(1) != kInt) ||
        (indices > 1 && seen(2) != kInt) || (builtin_ == Builtin::Sub && indices == 0)) {
      return std::nullopt;
    }
    const Operand string = t_.require(reg(0), seen(0), kString);
    if (builtin_ == Builtin::Len) {
      return one(boxed(Leaf::Int, stringLength(string)));
    }
    if (builtin_ == Builtin::Byte) {
      return byte(string);
    }
    const Val first = integer(1);
    const Val last = indices > 1 ? integer(2) : t_.integer(-1);
    if (!t_.saw(kSeenSeveralBytes)) {
      t_.guard(equal(first, last));
      t_.guard(below(first - 1, stringLength(string)));
      return one(characterOf(t_, t_.load(kStringBytes, string.payload() + (first - 1))));
    }
    return one(newString(t_, Helper::Substring, {t_.context(), string.payload(), first, last}));
  }

  /// Each usual number of results leaves the tracelet, and any other is left to the function.
  Results unpack() {
    const int indices = std::min(count_ - 1, 2);
    if (seen(0) != kTable || t_.saw(kSeenMetatable) || (indices > 0 && seen(1) != kInt) ||
        (indices > 1 && seen(2) != kInt)) {
      return std::nullopt;
    }
    const Val object = table(0);
    guardNoHandler(t_, object, TM_INDEX, false);
    const Val start = indices > 0 ? integer(1) - 1 : t_.integer(0);
    const Val end = indices > 1 ? integer(2) : call(t_, Helper::Length, {object});
    const Val limit = t_.load(kTableLimit, object);
    const Val isInArray = both(!below(limit, start), !below(limit, end));
    const auto elements = [&](int count) {
      std::vector<Operand> values;
      values.reserve(count);
      for (int n = 0; n < count; ++n) {
        values.push_back(valueOrNil(t_.load(kElementValue, elementAt(object, start + n))));
      }
      return values;
    };
    const ResultCounts counts = ResultCounts::of(t_.profile());
    for (int count = 0; hasRoomForOpenResults(t_.function.proto, t_.a(), count); ++count) {
      if (counts.has(count)) {
        t_.leaveIf(both(equal(end - start, count), isInArray), Likelihood::Usual,
                   [&] { finishCallWith(t_, t_.pc(), elements(count)); });
      }
    }
    return std::nullopt;
  }

  Results expandTable() {
    if (builtin_ == Builtin::Unpack) {
      return unpack();
    }
    if (count_ > (builtin_ == Builtin::Insert ? 2 : 1) ||
        (builtin_ == Builtin::Insert && count_ < 2)) {
      return std::nullopt;
    }
    const Val object = table(0);
    guardNoHandler(t_, object, TM_LEN, t_.saw(kSeenMetatable));
    const Val length = call(t_, Helper::Length, {object});
    if (builtin_ == Builtin::Insert) {
      setElement(t_, object, length + 1, any(1), true);
      return std::vector<Operand>();
    }
    const Variable last = t_.newVariable(Rep::Value);
    const Val slot = findElement(t_, object, length);
    t_.write(last, t_.load(kElementValue, slot));
    const Label done = t_.newLabel();
    t_.when(t_.isType(t_.read(last), kVacant), Likelihood::Rare, [&] {
      guardNoHandler(t_, object, TM_INDEX, false);
      t_.write(last, t_.nil().value);
      t_.jump(done);
    });
    t_.store(kElementValue, slot, t_.nil().value);
    t_.place(done);
    return one({t_.read(last)});
  }

  Tracelet& t_;
  Builtin builtin_;
  int count_;
};

/// A real call needs stack, and could overflow it. The test is the same in all of a region's
/// frames, so that one is left.
void guardFarFromOverflow(Tracelet& t) {
  constexpr int64_t kLargestFrame = UCHAR_MAX + 1 + kSpareRegisters + Emitter::kMaxOperands;
  constexpr int64_t kMargin = ((kMostInlinedFrames + 1) * kLargestFrame) + LUA_MINSTACK;
  const Val used = t.load(kRegionSlots, t.frame()) - t.load(kThreadStack, t.context());
  t.guard(below(used, (LUAI_MAXSTACK - kMargin) * kSlotSize), ExitKind::Interrupt);
}

}  // namespace

std::optional<Builtin> usualBuiltin(const tierup_profile& profile) {
  const tierup_distribution& seen = profile.targets;
  const Target target = Target::fromKey(seen.keys[0]);
  const bool isOne = seen.counts[0] != 0 && seen.counts[1] == 0 && seen.other == 0;
  return isOne && target.kind == Target::kBuiltin ? std::optional(static_cast<Builtin>(target.id))
                                                  : std::nullopt;
}

bool isCountSelector(const std::optional<TValue>& constant) {
  return constant && ttisstring(&*constant) && *getstr(tsvalue(&*constant)) == '#';
}

void guardBuiltin(Tracelet& t, int reg, Builtin builtin) {
  const Val function = t.require(reg, setOf(Leaf::LightFunction)).payload();
  t.guard(equal(function, t.address(t.heap.symbolOf(functionOf(builtin)))));
  guardFarFromOverflow(t);
}

bool translateBuiltinCall(Tracelet& t) {
  const std::optional<Builtin> builtin = usualBuiltin(t.profile());
  const int a = t.a();
  const int arguments = t.valuesFrom(a + 1, t.b() - 1);
  if (!builtin || arguments < 0 || arguments > Place::kMaxCount) {
    return false;
  }
  if (makesText(*builtin)) {
    offerTextFunction(t, *builtin, arguments);
    return false;
  }
  if (builtin == Builtin::Yield) {
    return translateYield(t, arguments);
  }
  guardBuiltin(t, a, *builtin);
  Results results = Expansion(t, *builtin, arguments).expand();
  if (!results) {
    return false;
  }
  finishCallWith(t, t.pc(), std::move(*results));
  return true;
}

}  // namespace tierup::lua
