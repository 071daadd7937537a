// The ops that compute on integers, floats and booleans alone.
#pragma once

#include "lir/builder.h"

namespace tierup::lir {

/// For a scalar op that cannot exit. `right` is kNone if it has one operand.
Value lowerScalar(Builder& out, Opcode opcode, Value left, Value right);

}  // namespace tierup::lir
