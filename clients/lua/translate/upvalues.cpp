// Upvalues and closures.
#include <span>
#include <utility>

#include "clients/lua/runtime/allocators.h"
#include "clients/lua/translate/instructions.h"

namespace tierup::lua {
namespace {

using namespace field;

/// The one object that a distribution has seen, if it is still there.
GCObject* onlyObject(const Tracelet& t, const tierup_distribution& seen) {
  const bool isOne = seen.counts[0] != 0 && seen.counts[1] == 0 && seen.other == 0;
  return isOne ? t.heap.objectOf(Target::fromKey(seen.keys[0]).id) : nullptr;
}

Field upvalueAt(int index) { return shifted(kClosureUpvalues, index * sizeof(UpVal*)); }

struct Upvalue {
  Val address;
  /// Set if it is always this object.
  UpVal* object = nullptr;
};

Upvalue findUpvalue(Tracelet& t, int index) {
  const auto loadAddress = [&] { return t.load(upvalueAt(index), t.closure()); };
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
  // A call hides the address from the optimizer, which takes two open_upvalues for two objects.
  const Val closed = call(t, Helper::ClosedCell, {upvalue.address});
  t.guard(equal(cell, closed));
  return {kStackValue, closed};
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

// The closure and each of its own upvalues is an allocation, which the optimizer may remove.
bool translateClosure(Tracelet& t) {
  constexpr int kMostUpvalues = 60;
  Proto* child = t.function.proto->p[GETARG_Bx(t.instruction())];
  if (child->sizeupvalues > kMostUpvalues) {
    return false;
  }
  guardNoCollectionDue(t);
  std::vector<Val> upvalues;
  for (const Upvaldesc& source : std::span(child->upvalues, child->sizeupvalues)) {
    if (source.instack != 0) {
      const Val slot = t.slot(source.idx);
      upvalues.push_back(
          t.emit(Opcode::Allocate, {Emitter::raw(Helper::OpenUpvalue)}, {t.context(), slot}));
      t.known(kUpvalueCell, upvalues.back(), slot);
    } else {
      upvalues.push_back(t.load(upvalueAt(source.idx), t.closure()));
    }
  }
  const Val proto = t.addressOf(child);
  const Val closure =
      t.function.allocatesInline && child->sizeupvalues <= kMostUpvaluesOfSmallClosure
          ? t.emit(Opcode::Allocate, {Emitter::raw(Helper::NewSmallClosure)},
                   {t.context(), proto, t.integer(child->sizeupvalues)})
          : t.emit(Opcode::Allocate, {Emitter::raw(Helper::NewClosure)}, {t.context(), proto});
  t.known(kClosureProto, closure, proto);
  for (int n = 0; n < child->sizeupvalues; ++n) {
    t.store(upvalueAt(n), closure, upvalues[n]);
  }
  t.set(t.a(), boxed(Leaf::LuaFunction, closure));
  return true;
}

void closeFrom(Tracelet& t, int first, bool mayHaveToBeClosed) {
  if (mayHaveToBeClosed) {
    t.guard(below(t.load(kThreadToBeClosed, t.context()), t.slot(first)));
  }
  if ((t.function.flow.open(t.pc()) & registerRange(first)).any()) {
    call(t, Helper::CloseUpvalues, {t.slot(first)});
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
