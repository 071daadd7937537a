// Folds constants and identities, numbers values, and removes guards and branches that a
// dominating one decides. rewriter.h has the invariants, and fold.h the rules.
#include "hir/passes/passes.h"
#include "hir/passes/rewriter.h"

namespace tierup::hir {

bool simplify(Graph& graph, const Options& /*options*/) { return Rewriter(graph).run(); }

}  // namespace tierup::hir
