// Upvalues and closures.
#include <utility>

#include "clients/lua/translate/instructions.h"

namespace tierup::lua {
namespace {

using namespace field;

/// The one object that a distribution has seen, if it is still there.
GCObject* onlyObject(const Tracelet& t, const tierup_distribution& seen) {
  const bool isOne = seen.counts[0] != 0 && seen.counts[1] == 0 && seen.other == 0;
  return isOne ? t.heap.objectOf(Target::fromKey(seen.keys[0]).id) : nullptr;
}

struct Upvalue {
  Val address;
  /// Set if it is always this object.
  UpVal* object = nullptr;
};

Upvalue findUpvalue(Tracelet& t, int index) {
  const auto loadAddress = [&] {
    return t.load(shifted(kClosureUpvalues, index * sizeof(UpVal*)), t.closure());
  };
  GCObject* seen = onlyObject(t, t.function.upvalues[index]);
  if (seen == nullptr || t.function.distrusted.contains(t.pc())) {
    return {loadAddress()};
  }
  UpVal* upvalue = gco2upv(seen);
  GCObject* closure = onlyObject(t, t.function.closures);
  // One test of the closure covers all its upvalues, and a caller that knows it needs none.
  if (closure != nullptr && (&gco2lcl(closure)->upvals[0])[index] == upvalue) {
    if (!std::exchange(t.state().isClosureChecked, true)) {
      t.guard(equal(t.closure(), t.addressOf(closure)));
    }
  } else {
    t.guard(equal(loadAddress(), t.addressOf(upvalue)));
  }
  return {t.addressOf(upvalue), upvalue};
}

/// Where the value is: a field, and the address that it is a field of.
std::pair<Field, Val> cellOf(Tracelet& t, const Upvalue& upvalue) {
  constexpr Field kClosedValue = shifted(kStackValue, offsetof(UpVal, u.value));
  if (upvalue.object != nullptr && !upisopen(upvalue.object)) {
    return {kClosedValue, upvalue.address};
  }
  const Val cell = t.load(kUpvalueCell, upvalue.address);
  if (upvalue.object != nullptr || t.saw(kSeenOpenUpvalue) ||
      t.function.distrusted.contains(t.pc())) {
    return {kStackValue, cell};
  }
  // The value's load then does not wait for the cell's.
  t.guard(equal(cell, upvalue.address + kClosedValue.offset));
  return {kClosedValue, upvalue.address};
}

}  // namespace

Operand getUpvalue(Tracelet& t, int index) {
  const Upvalue upvalue = findUpvalue(t, index);
  if (upvalue.object != nullptr) {
    if (const std::optional<Assumed> assumed = t.heap.upvalue(upvalue.object)) {
      return t.assumed(*assumed);
    }
  }
  const auto [cell, address] = cellOf(t, upvalue);
  return {t.load(cell, address)};
}

Operand tableInUpvalue(Tracelet& t, int index) {
  const Operand value = getUpvalue(t, index);
  return value.is(kTable) ? value : Operand{t.guardType(value.value, kTable), kTable};
}

bool translateSetUpvalue(Tracelet& t) {
  const Upvalue upvalue = findUpvalue(t, t.b());
  // One that has changed is never watched again.
  if (upvalue.object == nullptr || !t.heap.hasChanged(upvalue.object)) {
    t.guard(equal(t.load(kUpvalueWatched, upvalue.address), 0), ExitKind::Interrupt);
  }
  const Operand value = t.get(t.a());
  const auto [cell, address] = cellOf(t, upvalue);
  t.store(cell, address, value.value);
  if ((value.type & kCollectable) != 0) {
    call(t, Helper::BarrierForward, {upvalue.address, value.value});
  }
  return true;
}

bool translateClosure(Tracelet& t) {
  const Val proto = t.addressOf(t.function.proto->p[GETARG_Bx(t.instruction())]);
  guardNoCollectionDue(t);
  const Val closure = call(t, Helper::NewClosure, {t.context(), proto, t.closure(), t.slot(0)});
  t.guard(!equal(closure, 0), ExitKind::Interrupt);
  t.known(kClosureProto, closure, proto);
  t.set(t.a(), boxed(Leaf::LuaFunction, closure));
  return true;
}

void closeFrom(Tracelet& t, int first, bool mayHaveToBeClosed) {
  if (mayHaveToBeClosed) {
    t.guard(below(t.load(kThreadToBeClosed, t.context()), t.slot(first)));
  }
  if ((t.function.flow.open(t.pc()) & registerRange(first)).any()) {
    call(t, Helper::CloseUpvalues, {t.context(), t.slot(first)});
  }
}

bool translateClose(Tracelet& t) {
  if (t.saw(kSeenHandler)) {
    return false;
  }
  closeFrom(t, t.a(), true);
  return true;
}

}  // namespace tierup::lua
