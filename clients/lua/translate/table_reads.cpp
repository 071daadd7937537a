// Indexing and length.
#include <algorithm>

#include "clients/lua/runtime/tables.h"
#include "clients/lua/translate/instructions.h"

namespace tierup::lua {
namespace {

using namespace field;

/// A metatable or a class that lookups went through, and what they find there.
struct Inheritance {
  Target::Kind kind;
  Table* table;
  Assumed found;
  int order;
};

struct Inheritances {
  std::vector<Inheritance> known;
  bool isComplete = false;
};

Inheritances inheritancesOf(Tracelet& t, const Operand& key) {
  const tierup_distribution& seen = t.profile().targets;
  Inheritances result{.isComplete = seen.other == 0};
  if (!key.constant || !key.is(kShortString)) {
    return {};
  }
  for (int entry = 0; entry < TIERUP_DISTRIBUTION_SIZE && seen.counts[entry] != 0; ++entry) {
    const Target target = Target::fromKey(seen.keys[entry]);
    GCObject* object = t.heap.objectOf(target.id);
    std::optional<Assumed> found;
    if (object != nullptr) {
      found = target.kind == Target::kClass
                  ? t.heap.field(gco2t(object), tsvalue(&*key.constant))
                  : t.heap.inheritedField(gco2t(object), tsvalue(&*key.constant));
    }
    if (found) {
      result.known.push_back({target.kind, gco2t(object), *found, entry});
    } else {
      result.isComplete = false;
    }
  }
  // Metatables are tested before the __index field is looked up.
  std::ranges::sort(result.known, {}, [](const Inheritance& inheritance) {
    return std::pair(inheritance.kind, inheritance.order);
  });
  result.isComplete = result.isComplete && !result.known.empty();
  return result;
}

/// Merges the results of a lookup's paths.
class Lookup {
 public:
  Lookup(Tracelet& t, const Operand& table, const Operand& key)
      : t_(t), table_(table), key_(key), result_(t.newVariable(Rep::Value)), done_(t.newLabel()) {}

  Operand run() {
    const Val own = loadOwn(t_, table_, key_);
    const bool seesMiss = t_.saw(kSeenPlainMiss | kSeenMetaMiss);
    if (!seesMiss) {
      const Operand value = t_.hinted(own);
      return value.type != kAny ? value : Operand{t_.guardType(own, kPresent), kPresent};
    }
    if (t_.saw(kSeenHit)) {
      t_.when(t_.isType(own, kPresent), Likelihood::Unknown, [&] { give({own, kPresent}); });
    } else {
      t_.guardType(own, kVacant);
    }
    const Operand last = inherit();
    if (!hasOtherResults_) {
      return last;
    }
    t_.write(result_, last.value);
    t_.place(done_);
    return t_.hinted(t_.read(result_));
  }

 private:
  void give(const Operand& value) {
    t_.write(result_, value.value);
    t_.jump(done_);
    hasOtherResults_ = true;
  }

  /// The result of the last path; the others jump to the end.
  Operand inherit() {
    const Val metatable = t_.load(kTableMetatable, table_.payload());
    if (!t_.saw(kSeenMetaMiss)) {
      t_.guard(equal(metatable, 0));
      return t_.nil();
    }
    const Inheritances inheritances = inheritancesOf(t_, key_);
    if (t_.saw(kSeenPlainMiss)) {
      t_.when(equal(metatable, 0), Likelihood::Unknown, [&] { give(t_.nil()); });
    }
    std::optional<Val> index;
    for (const Inheritance& inheritance : inheritances.known) {
      if (inheritance.kind == Target::kClass && !index) {
        t_.guard(!equal(metatable, 0));
        index = loadOnlyField(t_, metatable);
      }
      const Val expected = t_.addressOf(inheritance.table);
      if (inheritances.isComplete && &inheritance == &inheritances.known.back()) {
        t_.guard(equal(index ? t_.unbox(t_.guardType(*index, kTable)) : metatable, expected));
        return t_.assumed(inheritance.found);
      }
      const Val matches = index ? both(t_.isType(*index, kTable), equal(t_.unbox(*index), expected))
                                : equal(metatable, expected);
      t_.when(matches, Likelihood::Unknown, [&] { give(t_.assumed(inheritance.found)); });
    }
    const Val found = call(t_, Helper::GetInherited, {metatable, key_.value});
    return {t_.guardType(found, kAny)};
  }

  Tracelet& t_;
  const Operand& table_;
  const Operand& key_;
  Variable result_;
  Label done_;
  bool hasOtherResults_ = false;
};

Operand keyOf(Tracelet& t) {
  switch (t.opcode()) {
    case OP_GETTABLE:
      return keyIn(t, t.c());
    case OP_GETI:
      return t.constant(makeValue(t.c(), LUA_VNUMINT));
    case OP_SELF:
      return t.operandC();
    default:
      return t.constantAt(t.c());
  }
}

std::optional<Assumed> assumedField(Tracelet& t, const Operand& object, const Operand& key) {
  if (!key.constant || !key.is(kShortString)) {
    return std::nullopt;
  }
  if (object.is(kString)) {
    return t.heap.stringField(tsvalue(&*key.constant));
  }
  if (!object.constant || t.saw(kSeenChangingField)) {
    return std::nullopt;
  }
  std::optional<Assumed> found = t.heap.field(hvalue(&*object.constant), tsvalue(&*key.constant));
  t.function.handle->profile[t.pc()].flags |= found ? 0 : kSeenChangingField;
  return found;
}

void setResult(Tracelet& t, const Operand& object, const Operand& value) {
  if (t.opcode() == OP_SELF) {
    t.set(t.a() + 1, object);
  }
  t.set(t.a(), value);
}

/// For a lookup that has gone to an __index function.
bool getWithHandler(Tracelet& t, const Operand& object, const Operand& key) {
  const Val own = loadOwn(t, object, key);
  if (t.saw(kSeenHit)) {
    t.leaveIf(t.isType(own, kPresent), Likelihood::Unknown,
              [&] { setResult(t, object, {t.refine(own, kPresent), kPresent}); });
  } else {
    t.guardType(own, kVacant);
  }
  if (t.saw(kSeenPlainMiss)) {
    t.leaveIf(equal(t.load(kTableMetatable, object.payload()), 0), Likelihood::Unknown,
              [&] { setResult(t, object, t.nil()); });
  }
  // OP_SELF would have to copy its object before the call.
  return t.opcode() != OP_SELF && inlineHandler(
                                      t, [&] { return object.payload(); }, TM_INDEX, t.pc(),
                                      [&] { return std::vector{object, key}; },
                                      [&](const Operand& result) {
                                        t.set(t.a(), result);
                                        t.goTo({t.pc() + 1});
                                      });
}

}  // namespace

Operand keyIn(Tracelet& t, int reg) {
  const Types type = t.seen(reg);
  // A metamethod gets the key as it was.
  if (type == kFloat && !t.saw(kSeenFractionalKey | kSeenHandler)) {
    return boxed(Leaf::Int, toExactInteger(t.typed(reg).payload()));
  }
  return isOneNumberType(type) || type == kShortString || type == kTable ? t.typed(reg)
                                                                         : t.get(reg);
}

Val loadOwn(Tracelet& t, const Operand& object, const Operand& key) {
  if (key.is(kShortString)) {
    return t.load(kFieldValue, findSettledField(t, object, key));
  }
  const Val table = object.payload();
  if (key.is(kInt)) {
    return t.load(kElementValue, findElement(t, table, key.payload()));
  }
  if (key.is(kPresent & ~kNumber & ~kShortString)) {
    return t.load(kEntryValue, call(t, Helper::FindEntry, {table, key.value}));
  }
  return call(t, Helper::GetRaw, {table, key.value});
}

Val elementAt(Val table, Val index) {
  return call(*table.emitter, Helper::ArrayOf, {table}) + (index << kSlotShift);
}

Val findElement(Tracelet& t, Val table, Val key) {
  const Val index = key - 1;
  const Val isInArray = below(index, t.load(kTableLimit, table));
  if (t.saw(kSeenInArray) && !t.saw(kSeenOutsideArray)) {
    t.guard(isInArray);
    return elementAt(table, index);
  }
  const Variable slot = t.newVariable(Rep::Int);
  t.write(slot, elementAt(table, index));
  t.when(!isInArray, Likelihood::Unknown, [&] { t.write(slot, findOutsideArray(t, table, key)); });
  return t.read(slot);
}

Val findOutsideArray(Tracelet& t, Val table, Val key) {
  if (t.saw(kSeenPastLimit) || !t.saw(kSeenOutsideArray)) {
    return call(t, Helper::FindElement, {table, key});
  }
  // luaH_getint's test for a key that is past the limit, but in the array.
  const Val limit = t.load(kTableLimit, table);
  t.guard(!both(hasBits(t.load(kTableFlags, table), BITRAS),
                below((key - 1) & (t.integer(0) - limit), limit)));
  return call(t, Helper::FindInNodes, {table, key, t.address(t.function.jit.absentSlot())});
}

Operand valueOrNil(Val value) {
  Emitter& e = *value.emitter;
  return {e.select(e.isType(value, kVacant), singleton(e, Leaf::Nil), value)};
}

Val stringLength(const Operand& string) {
  Emitter& e = *string.value.emitter;
  return e.select(e.isType(string.value, kShortString),
                  e.load(kStringShortLength, string.payload()),
                  e.load(kStringLongLength, string.payload()));
}

void guardNoHandler(Tracelet& t, Val table, TMS event, bool mayHaveMetatable) {
  const Val metatable = t.load(kTableMetatable, table);
  t.guard(mayHaveMetatable ? call(t, Helper::LacksHandler, {metatable, t.integer(event)})
                           : equal(metatable, 0));
}

bool translateGet(Tracelet& t) {
  Operand object;
  if (t.opcode() == OP_GETTABUP) {
    if (t.saw(kSeenHandler)) {
      return false;
    }
    object = tableInUpvalue(t, t.b());
  } else if (t.seen(t.b()) == kTable) {
    object = t.typed(t.b());
  } else if (isSubset(t.seen(t.b()), kString)) {
    object = t.require(t.b(), t.seen(t.b()), kString);
  } else {
    return false;
  }
  const Operand key = keyOf(t);
  if (const std::optional<Assumed> assumed = assumedField(t, object, key)) {
    setResult(t, object, t.assumed(*assumed));
    return true;
  }
  if (!object.is(kTable)) {
    return false;
  }
  if (t.saw(kSeenHandler)) {
    return getWithHandler(t, object, key);
  }
  setResult(t, object, Lookup(t, object, key).run());
  return true;
}

bool translateLength(Tracelet& t) {
  const Types type = t.seen(t.b());
  if (isSubset(type, kString)) {
    t.set(t.a(), boxed(Leaf::Int, stringLength(t.require(t.b(), type, kString))));
    return true;
  }
  if (type != kTable || t.saw(kSeenHandler)) {
    return false;
  }
  const Val table = t.typed(t.b()).payload();
  guardNoHandler(t, table, TM_LEN, t.saw(kSeenMetatable));
  t.set(t.a(), boxed(Leaf::Int, call(t, Helper::Length, {table})));
  return true;
}

}  // namespace tierup::lua
