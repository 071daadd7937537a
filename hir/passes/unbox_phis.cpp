// Turns each phi of one leaf type into a phi of payloads, followed by a `box`.
//
// The box takes the phi's id, so all its uses and states stay as they are. `simplify` then cancels
// the boxes against the unboxes; those left in states cost nothing until an exit.
#include <algorithm>
#include <utility>
#include <vector>

#include "hir/analysis/patterns.h"
#include "hir/edit.h"
#include "hir/passes/passes.h"

namespace tierup::hir {
namespace {

/// Overwrites the phi, and gives the phi of its payloads, if it has any.
ValueId unbox(Graph& graph, ValueId phi) {
  const BlockId block = graph[phi].block;
  const int64_t leaf = *onlyLeaf(graph[phi].type);
  const Rep rep = payloadOf(graph, leaf);
  if (rep == Rep::None) {
    overwrite(graph, phi, makeInstr(graph, Opcode::Singleton, {leaf}));
    return kNoValue;
  }
  std::vector<ValueId> payloads = graph[phi].operands;
  for (size_t i = 0; i < payloads.size(); ++i) {
    payloads[i] = insertBeforeEnd(
        graph, graph[block].predecessors[i],
        makeInstr(graph, Opcode::Unbox, {static_cast<int64_t>(rep)}, {payloads[i]}));
  }
  const ValueId payload =
      create(graph, block, makeInstr(graph, Opcode::Phi, {}, std::move(payloads)));
  overwrite(graph, phi, makeInstr(graph, Opcode::Box, {leaf}, {payload}));
  return payload;
}

}  // namespace

bool unboxPhis(Graph& graph, const Options& /*options*/) {
  bool changed = false;
  for (uint32_t i = 0; i < graph.blocks.size(); ++i) {
    const BlockId block{i};
    const size_t count = phis(graph, block).size();
    std::vector<ValueId> head;
    std::vector<ValueId> boxes;
    for (size_t position = 0; position < count; ++position) {
      ValueId phi = graph[block].instrs[position];
      if (onlyLeaf(graph[phi].type)) {
        boxes.push_back(phi);
        phi = unbox(graph, phi);
      }
      if (phi != kNoValue) {
        head.push_back(phi);
      }
    }
    if (!boxes.empty()) {
      std::vector<ValueId>& instrs = graph[block].instrs;
      head.insert(head.end(), boxes.begin(), boxes.end());
      head.insert(head.end(), instrs.begin() + static_cast<ptrdiff_t>(count), instrs.end());
      instrs = std::move(head);
      changed = true;
    }
  }
  return changed;
}

}  // namespace tierup::hir
