// The ops that compute on integers, floats and booleans alone.
#pragma once

#include "llvm_backend/emitter.h"

namespace tierup::backend {

/// Null if the opcode is not such an op.
llvm::Value* emitArithmetic(Emitter& emitter, Opcode opcode, llvm::ArrayRef<Operand> operands);

struct CheckedResult {
  llvm::Value* value;
  llvm::Value* overflowed;
};

/// For `add_checked`, `sub_checked` and `mul_checked`.
CheckedResult emitChecked(Emitter& emitter, Opcode opcode, llvm::ArrayRef<Operand> operands);

}  // namespace tierup::backend
