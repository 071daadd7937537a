// A TagTest as LLVM IR.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "llvm_backend/tag_test.h"

namespace tierup::backend {

/// Whether an i8, which is in one of the two sets, is in the first.
llvm::Value* testTag(llvm::IRBuilder<>& ir, llvm::Value* tag, const TagSet& accepted,
                     const TagSet& rejected);

}  // namespace tierup::backend
