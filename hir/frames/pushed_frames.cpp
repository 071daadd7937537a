#include "hir/frames/pushed_frames.h"

#include <algorithm>

#include "hir/frames/slot_contents.h"

namespace tierup::hir {
namespace {

/// The number of inlined frames at an instruction.
size_t depthOf(const Graph& graph, const Instr& instr) {
  return instr.opcode == Opcode::FrameLeft ? imm::depth(instr)
                                           : layoutOf(graph, instr.state).frames.size() - 1;
}

}  // namespace

void PushedFrames::pass(const Graph& graph, const Instr& instr) {
  if (instr.opcode == Opcode::CallVm && graph.vm->frames.popFrame) {
    least = most = depthOf(graph, instr);
  } else if (instr.opcode == Opcode::PopFrame || instr.opcode == Opcode::FrameLeft) {
    most = std::min(most, depthOf(graph, instr) - 1);
    least = std::min(least, most);
  }
}

bool PushedFrames::isNeedlessPop(const Graph& graph, const Instr& instr) const {
  return instr.opcode == Opcode::PopFrame && most < depthOf(graph, instr);
}

std::vector<PushedFrames> findPushedFrames(const Graph& graph, const BlockOrder& order) {
  std::vector<PushedFrames> atStart(graph.blocks.size());
  std::vector<bool> isReached(graph.blocks.size());
  // The ranges only widen after a block is first reached, so this ends.
  for (bool again = graph.vm->frames.popFrame.has_value(); again;) {
    again = false;
    for (const BlockId block : order) {
      PushedFrames pushed = atStart[index(block)];
      for (const ValueId id : graph[block].instrs) {
        pushed.pass(graph, graph[id]);
      }
      for (const BlockId next : graph[block].successors) {
        const PushedFrames before = isReached[index(next)] ? atStart[index(next)] : pushed;
        atStart[index(next)] = {std::min(before.least, pushed.least),
                                std::max(before.most, pushed.most)};
        isReached[index(next)] = true;
        again = again || (atStart[index(next)] != before && order.isBackEdge(block, next));
      }
    }
  }
  return atStart;
}

}  // namespace tierup::hir
