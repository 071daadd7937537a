// Gives a loop over buffers a copy with no exits, which LLVM can vectorize.
//
// The copy runs first, for as many turns as are known to pass every test, and polls between batches
// of them. The loop itself does the rest, and so takes any exit in the state that it would have
// had.
#pragma once

#include <llvm/IR/PassManager.h>

namespace tierup::backend {

/// False if no loop got a copy. The vectorizer knows only plain floating-point ops, so the copies
/// have those, and no pass that folds may run until `restoreRounding`.
bool addUncheckedLoops(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);

void restoreRounding(llvm::Function& function);

}  // namespace tierup::backend
