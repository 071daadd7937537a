// Python, as described to the daemon.
#pragma once

#include "clients/python/runtime/layout.h"

namespace tierup::python {

using sdk::Emitter;
using sdk::Label;
using sdk::Likelihood;
using sdk::Val;
using sdk::Variable;

enum class Helper : uint8_t {
#define TIERUP_C(name, ...) name,
#define TIERUP_ROUTINE(name, ...) name,
#include "clients/python/runtime/helpers.def"
#undef TIERUP_C
#undef TIERUP_ROUTINE
};

/// For `apply_math`. Only the last three use its second operand, and the last two need one that is
/// not zero.
enum class MathFunction : uint8_t { Sin, Cos, Exp, Log, Power, Modulo, FloorDivide };

extern const tierup_description kDescription;
void addHelpers(tierup_vm* vm);

}  // namespace tierup::python
