// Making strings.
#include "clients/lua/translate/instructions.h"

namespace tierup::lua {

using namespace field;

Operand newString(Tracelet& t, Helper helper, std::initializer_list<Val> arguments,
                  ExitKind ifNone) {
  guardNoCollectionDue(t);
  const Val string = call(t, helper, arguments);
  t.guard(!equal(string, 0), ifNone);
  return anyString(t, string);
}

Operand anyString(Tracelet& t, Val string) {
  const Val isShort = equal(t.load(kObjectTag, string), LUA_VSHRSTR);
  return {t.select(isShort, box(Leaf::ShortString, string), box(Leaf::LongString, string)),
          kString};
}

// There are only 256, so they need no step of the collector.
Operand characterOf(Tracelet& t, Val code) {
  const Val string = call(t, Helper::Character, {code});
  t.guard(!equal(string, 0), ExitKind::Interrupt);
  return boxed(Leaf::ShortString, string);
}

bool translateConcat(Tracelet& t) {
  if (t.saw(kSeenHandler) || t.b() > tierup_jit::kMostOperands) {
    return false;
  }
  const Val jit = loadJit(t);
  for (int n = 0; n < t.b(); ++n) {
    t.store(shifted(kJitOperands, n * kSlotSize), jit, t.get(t.a() + n).value);
  }
  t.set(t.a(),
        newString(t, Helper::Concatenate, {t.context(), t.integer(t.b())}, ExitKind::Speculation));
  return true;
}

}  // namespace tierup::lua
