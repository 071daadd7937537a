#include "first_tier/compiler.h"

#include "first_tier/x86/generator.h"
#include "lir/lower.h"

namespace tierup::first_tier {

bool supports(const std::string& triple) {
  return triple.starts_with("x86_64-") && triple.find("linux") != std::string::npos;
}

std::string Compiler::compile(const hir::Graph& graph) {
  lir::BlobWriter blob(graph);
  const lir::Function function = lir::lowerRegion(graph, routines_, blob, lir::Counting::On);
  return blob.finish(x86::generate(function, *graph.vm, blob));
}

}  // namespace tierup::first_tier
