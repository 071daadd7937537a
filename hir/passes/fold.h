// The local rewrite rules. They look at an instruction's operands and their static types.
//
// A rule gives the instruction itself, which it may have changed; or another value to use instead;
// or kNoValue to drop an instruction with no result. Each rule moves towards constants, or to an
// operand of an operand, so rewriting ends.
#pragma once

#include "hir/graph.h"
#include "hir/passes/rewriter.h"

namespace tierup::hir {

ValueId fold(Rewriter& rewriter, ValueId id);

/// The part of `fold` for ops that `evaluate` knows.
ValueId foldScalar(Rewriter& rewriter, ValueId id);

}  // namespace tierup::hir
