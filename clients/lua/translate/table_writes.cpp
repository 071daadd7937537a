// Assignments to tables, and constructors.
#include "clients/lua/runtime/allocators.h"
#include "clients/lua/translate/instructions.h"

namespace tierup::lua {
namespace {

using namespace field;

void barrier(Tracelet& t, Val table, const Operand& value) {
  if ((value.type & kCollectable) != 0) {
    call(t, Helper::BarrierBack, {table, value.value});
  }
}

void storeElement(Tracelet& t, Val slot, Val table, const Operand& value) {
  t.store(kElementValue, slot, value.value);
  barrier(t, table, value);
}

void storeRaw(Tracelet& t, Val table, const Operand& key, const Operand& value) {
  t.guard(key.is(kInt)
              ? call(t, Helper::StoreInteger, {t.context(), table, key.payload(), value.value})
              : call(t, Helper::StoreRaw, {t.context(), table, key.value, value.value}));
}

/// Exits if __newindex would run, given the slot's old value.
void guardPlainStore(Tracelet& t, Val table, Val old) {
  if (!t.saw(kSeenPlainMiss | kSeenMetaMiss)) {
    t.guardType(old, kPresent);
  } else if (!t.saw(kSeenMetatable)) {
    guardNoHandler(t, table, TM_NEWINDEX, false);
  } else {
    t.when(t.isType(old, kVacant), Likelihood::Unknown,
           [&] { guardNoHandler(t, table, TM_NEWINDEX, true); });
  }
}

void setField(Tracelet& t, const Operand& object, const Operand& key, const Operand& value) {
  const Val table = object.payload();
  const bool seesMiss = t.saw(kSeenPlainMiss | kSeenMetaMiss);
  const Val slot = seesMiss ? findField(t, table, key) : findSettledField(t, object, key);
  const Val old = t.load(kFieldValue, slot);
  const Label done = t.newLabel();
  if (seesMiss) {
    t.when(t.isType(old, setOf(Leaf::Absent)), Likelihood::Unknown, [&] {
      t.guard(call(t, Helper::AddField, {t.context(), table, key.payload(), value.value}));
      t.jump(done);
    });
  }
  guardPlainStore(t, table, old);
  // The interpreter's store then invalidates the code that assumed the field.
  t.guard(equal(t.load(kNodeWatched, slot), 0));
  if (seesMiss && (!key.constant || isEventName(tsvalue(&*key.constant)))) {
    t.store(kTableFlags, table, t.load(kTableFlags, table) & ~int64_t{maskflags});
  }
  t.store(kFieldValue, slot, value.value);
  barrier(t, table, value);
  t.place(done);
}

Operand keyOf(Tracelet& t) {
  switch (t.opcode()) {
    case OP_SETTABLE:
      return keyIn(t, t.b());
    case OP_SETI:
      return t.constant(makeValue(t.b(), LUA_VNUMINT));
    default:
      return t.constantAt(t.b());
  }
}

void setPlainly(Tracelet& t, const Operand& object, const Operand& key, const Operand& value) {
  const Val table = object.payload();
  if (key.is(kShortString) && !t.saw(kSeenAssumedField)) {
    setField(t, object, key, value);
  } else if (key.is(kInt)) {
    setElement(t, table, key.payload(), value, t.saw(kSeenOutsideArray));
  } else {
    storeRaw(t, table, key, value);
  }
}

/// For an assignment that has gone to __newindex.
bool setWithHandler(Tracelet& t, const Operand& object, const Operand& key, const Operand& value) {
  const Val table = object.payload();
  const Val own = loadOwn(t, object, key);
  if (t.saw(kSeenHit)) {
    t.leaveIf(t.isType(own, kPresent), Likelihood::Unknown, [&] {
      key.is(kInt) ? storeElement(t, findElement(t, table, key.payload()), table, value)
                   : setPlainly(t, object, key, value);
    });
  } else {
    t.guardType(own, kVacant);
  }
  if (t.saw(kSeenPlainMiss)) {
    t.leaveIf(equal(t.load(kTableMetatable, table), 0), Likelihood::Unknown,
              [&] { storeRaw(t, table, key, value); });
  }
  return inlineHandler(
      t, [&] { return table; }, TM_NEWINDEX, t.pc(),
      [&] { return std::vector{object, key, value}; }, nullptr);
}

/// For an integer key outside the array. Falls through if the table has to make room.
void tryNodes(Tracelet& t, Val table, Val key, const Operand& value, Label done) {
  const auto storeIf = [&](Val condition, Val slot) {
    t.when(condition, Likelihood::Unknown, [&] {
      storeElement(t, slot, table, value);
      t.jump(done);
    });
  };
  const Val slot = findOutsideArray(t, table, key);
  const Val old = t.load(kElementValue, slot);
  if (!t.saw(kSeenPlainMiss | kSeenMetaMiss)) {
    t.guard(t.isType(old, kPresent));
  }
  if (!t.saw(kSeenVacantNode)) {
    return storeIf(t.isType(old, kPresent), slot);
  }
  guardNoHandler(t, table, TM_NEWINDEX, t.saw(kSeenMetatable));
  storeIf(!t.isType(old, setOf(Leaf::Absent)), slot);
  t.when(!t.isType(value.value, kNil), Likelihood::Usual, [&] {
    const Val node = call(t, Helper::ClaimNode, {table, key});
    storeIf(!equal(node, 0), node);
  });
}

}  // namespace

void setElement(Tracelet& t, Val table, Val key, const Operand& value, bool mayBeOutside) {
  const Val index = key - 1;
  const Val limit = t.load(kTableLimit, table);
  const Val isInArray = below(index, limit);
  const Label done = t.newLabel();
  if (mayBeOutside) {
    t.when(!isInArray, Likelihood::Unknown, [&] {
      if (t.saw(kSeenHitOutsideArray | kSeenVacantNode) && !t.saw(kSeenPastLimit)) {
        tryNodes(t, table, key, value, done);
      }
      // As luaH_getint does, an append moves a limit that is short of the array's size.
      const Val hasRoom =
          both(hasBits(t.load(kTableFlags, table), BITRAS), !equal(limit & (limit - 1), 0));
      t.when(!both(equal(index, limit), hasRoom), Likelihood::Unknown, [&] {
        storeRaw(t, table, boxed(Leaf::Int, key), value);
        t.jump(done);
      });
      t.store(kTableLimit, table, key);
    });
  } else {
    t.guard(isInArray);
  }
  const Val slot = elementAt(table, index);
  // Testing for no metatable does not depend on the index, so it can leave a loop.
  if (t.saw(kSeenMetatable) && !mayBeOutside) {
    guardPlainStore(t, table, t.load(kElementValue, slot));
  } else {
    guardNoHandler(t, table, TM_NEWINDEX, t.saw(kSeenMetatable));
  }
  storeElement(t, slot, table, value);
  t.place(done);
}

void guardNoCollectionDue(Tracelet& t) {
  t.guard(!call(t, Helper::IsCollectionDue, {}), ExitKind::Interrupt);
}

bool translateSet(Tracelet& t) {
  const bool isUpvalue = t.opcode() == OP_SETTABUP;
  if (isUpvalue ? t.saw(kSeenHandler) : t.seen(t.a()) != kTable) {
    return false;
  }
  const Operand table = isUpvalue ? tableInUpvalue(t, t.a()) : t.typed(t.a());
  const Operand key = keyOf(t);
  const Operand value = t.operandC();
  if (t.saw(kSeenHandler)) {
    return setWithHandler(t, table, key, value);
  }
  setPlainly(t, table, key, value);
  return true;
}

bool translateNewTable(Tracelet& t) {
  const TableTemplate& model = t.function.tableTemplate(t.pc());
  guardNoCollectionDue(t);
  // An allocation may have found the template wasteful, and a loop tests no trap by itself.
  if (model.spareNodes != 0) {
    t.checkTrap(t.here());
    t.emit(Opcode::Assume, {t.function.jit.audit().symbol()});
  }
  const Val address = t.address(model.symbol);
  const Val table =
      t.function.allocatesInline && isSmall(model)
          ? t.emit(Opcode::Allocate, {Emitter::raw(Helper::NewSmallTable)},
                   {t.context(), address, t.integer(model.elements),
                    t.integer(std::ssize(model.nodes)), t.integer(model.spareNodes)})
          : t.emit(Opcode::Allocate, {Emitter::raw(Helper::NewTable)}, {t.context(), address});
  t.known(kTableMetatable, table, t.integer(0));
  t.known(kTableLimit, table, t.integer(model.elements));
  t.known(kTableFlags, table, t.integer(maskflags));
  for (size_t n = 0; n < model.keys.size(); ++n) {
    const Val slot = findTemplateField(t, table, model, n);
    t.known(kFieldValue, slot, singleton(t, Leaf::Empty));
    t.known(kNodeWatched, slot, t.integer(0));
  }
  t.set(t.a(), boxed(Leaf::Table, table));
  return true;
}

bool translateSetList(Tracelet& t) {
  const int count = t.valuesFrom(t.a() + 1, t.b());
  if (count < 0 || t.k()) {
    return false;
  }
  const Val table = t.require(t.a(), kTable).payload();
  const Val end = t.integer(t.c() + count);
  const Val fits = atMost(end, t.load(kTableLimit, table));
  // The constructor has made no room for open results.
  if (t.here().isCounted()) {
    t.when(!fits, Likelihood::Unknown,
           [&] { t.guard(call(t, Helper::GrowArray, {t.context(), table, end})); });
  } else {
    t.guard(fits);
  }
  for (int n = 0; n < count; ++n) {
    storeElement(t, elementAt(table, t.integer(t.c() + n)), table, t.get(t.a() + 1 + n));
  }
  return true;
}

}  // namespace tierup::lua
