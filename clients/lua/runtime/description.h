// Lua, as described to the daemon.
#pragma once

#include <initializer_list>

#include "clients/lua/runtime/layout.h"
#include "clients/lua/vm/types.h"
#include "clients/sdk/emitter.h"

namespace tierup::lua {

using sdk::Emitter;
using sdk::Label;
using sdk::Likelihood;
using sdk::Val;
using sdk::Variable;

enum class Helper : uint8_t {
#define TIERUP_C(name, ...) name,
#define TIERUP_ROUTINE(name, ...) name,
#include "clients/lua/runtime/helpers.def"
#undef TIERUP_C
#undef TIERUP_ROUTINE
};

extern const tierup_description kDescription;
void addHelpers(tierup_vm* vm);

inline Val call(Emitter& e, Helper helper, std::initializer_list<Val> arguments) {
  return e.call(helper, arguments);
}
inline Val box(Leaf leaf, Val payload) { return payload.emitter->box(leaf, payload); }
inline Val singleton(Emitter& e, Leaf leaf) { return e.singleton(leaf); }
inline Val boxBoolean(Val condition) {
  Emitter& e = *condition.emitter;
  return e.select(condition, singleton(e, Leaf::True), singleton(e, Leaf::False));
}

}  // namespace tierup::lua
