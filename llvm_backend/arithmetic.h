// The ops that compute on integers, floats and booleans alone.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "proto/ops.h"

namespace tierup::backend {

/// For lir::Op::Compute. `right` is null if the op has one operand.
llvm::Value* emitArithmetic(llvm::IRBuilder<>& ir, Opcode opcode, llvm::Value* left,
                            llvm::Value* right);

struct CheckedResult {
  llvm::Value* value;
  llvm::Value* overflowed;
};

/// For `add_checked`, `sub_checked` and `mul_checked`.
CheckedResult emitChecked(llvm::IRBuilder<>& ir, Opcode opcode, llvm::Value* left,
                          llvm::Value* right);

}  // namespace tierup::backend
