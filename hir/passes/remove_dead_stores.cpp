// Removes a store that a later one in its block overwrites before anything can read it.
//
// After an exit, and during a `call_vm`, the VM can read all memory, so neither may lie between the
// two stores. Nearly every block has an exit, which is why the search stays inside one.
#include <algorithm>
#include <vector>

#include "hir/analysis/aliases.h"
#include "hir/edit.h"
#include "hir/effects.h"
#include "hir/passes/passes.h"

namespace tierup::hir {
namespace {

constexpr size_t kMaxPending = 32;

}  // namespace

bool removeDeadStores(Graph& graph, const Options& /*options*/) {
  const BlockOrder order(graph);
  const Aliases aliases(graph, order);
  const ClassSet volatiles = volatileClasses(*graph.vm);
  bool changed = false;
  // The locations that are written further on, before any read.
  std::vector<Location> overwritten;
  for (const BlockId block : order) {
    overwritten.clear();
    const std::vector<ValueId>& instrs = graph[block].instrs;
    for (size_t i = instrs.size(); i-- > 0;) {
      const Instr& instr = graph[instrs[i]];
      const Effects effects = effectsOf(graph, instr);
      if (effects.mayLeave) {
        overwritten.clear();
      } else if (instr.opcode == Opcode::Store) {
        const Location location = Location::of(instr);
        if (std::ranges::count(overwritten, location) != 0) {
          remove(graph, instrs[i]);
          changed = true;
        } else if ((effects.writes & volatiles) == 0 && overwritten.size() < kMaxPending) {
          overwritten.push_back(location);
        }
      } else {
        const bool isAccess = instr.opcode == Opcode::Load || instr.opcode == Opcode::Known;
        std::erase_if(overwritten, [&](const Location& location) {
          return isAccess ? aliases.mayOverlap(location, Location::of(instr))
                          : (location.classSet() & effects.reads) != 0;
        });
      }
    }
  }
  dropRemoved(graph);
  return changed;
}

}  // namespace tierup::hir
