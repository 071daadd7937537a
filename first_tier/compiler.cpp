#include "first_tier/compiler.h"

#include "first_tier/generator.h"
#include "lir/lower.h"

namespace tierup::first_tier {

std::string Compiler::compile(const hir::Graph& graph) {
  lir::BlobWriter blob(graph);
  const lir::Function function = lir::lowerRegion(graph, routines_, blob, lir::Counting::On);
  return blob.finish(generate(function, *graph.vm, blob));
}

}  // namespace tierup::first_tier
