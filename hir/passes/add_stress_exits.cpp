// For tests: puts an Interrupt guard that fails now and then before some of the instructions that
// exit. It takes that instruction's state, as the optimizer left it. It runs before frame lowering,
// which would lose the marks on conditional states.
//
// A guard fails for about one in eight values of a nearby integer, or always if there is none.
#include <cstdint>
#include <random>
#include <utility>
#include <vector>

#include "hir/analysis/dominators.h"
#include "hir/analysis/patterns.h"
#include "hir/edit.h"
#include "hir/passes/passes.h"

namespace tierup::hir {
namespace {

/// One in this many exits gets a guard, and one in the second number a guard that always fails.
constexpr uint64_t kSiteOdds = 4;
constexpr uint64_t kAlwaysOdds = 32;
/// The hash's top three bits are tested.
constexpr int64_t kHashShift = 61;

struct Trail {
  ValueId source = kNoValue;
  /// An instruction of the VM may make two objects, and lose the first if the second fails.
  bool hasJustAllocated = false;
};

/// Whether an instruction gives an integer that varies at run time and has no unspecified bits.
bool isSource(const Graph& graph, const Instr& instr) {
  return instr.rep == Rep::Int &&
         (instr.opcode == Opcode::Phi || instr.opcode == Opcode::Load ||
          (instr.opcode == Opcode::Unbox && graph[instr.operands[0]].opcode == Opcode::GuardType));
}

void addGuard(Graph& graph, BlockId block, ValueId source, ValueId state, std::mt19937_64& random) {
  const auto emit = [&](Opcode opcode, Immediates immediates, std::vector<ValueId> operands = {}) {
    return append(graph, block, makeInstr(graph, opcode, immediates, std::move(operands)));
  };
  const auto binary = [&](Opcode opcode, ValueId left, uint64_t right) {
    return emit(opcode, {}, {left, emit(Opcode::Int, {static_cast<int64_t>(right)})});
  };
  ValueId passes = kNoValue;
  if (source == kNoValue) {
    passes = emit(Opcode::Bool, {0});
  } else {
    const ValueId salted = binary(Opcode::Xor, source, random());
    const ValueId hash = binary(Opcode::Mul, salted, random() | 1U);
    passes = binary(Opcode::Below, binary(Opcode::Shr, hash, kHashShift), 7);
  }
  append(graph, block,
         makeInstr(graph, Opcode::Guard, {static_cast<int64_t>(ExitKind::Interrupt)}, {passes},
                   state));
}

}  // namespace

bool addStressExits(Graph& graph, const Options& options) {
  // Seeded by the graph too, or every region would get its guards at the same positions.
  std::mt19937_64 random(uint64_t{options.stressExitSeed} << 32U | graph.instrs.size());
  const Dominators dominators(graph);
  std::vector<Trail> atEnd(graph.blocks.size());
  bool changed = false;
  for (const BlockId block : dominators.order()) {
    auto [source, hasJustAllocated] =
        block == kEntryBlock ? Trail() : atEnd[index(dominators.parent(block))];
    for (const ValueId id : std::exchange(graph[block].instrs, {})) {
      const bool allocates = graph[id].opcode == Opcode::Allocate;
      const bool wouldLeak = allocates && hasJustAllocated && graph.vm->referenceCounts;
      hasJustAllocated = graph[id].state != kNoValue ? allocates : hasJustAllocated;
      if (hasReusableState(graph, graph[id]) && !wouldLeak &&
          random() % (source == kNoValue ? kAlwaysOdds : kSiteOdds) == 0) {
        addGuard(graph, block, source, graph[id].state, random);
        changed = true;
      }
      graph[block].instrs.push_back(id);
      source = isSource(graph, graph[id]) ? id : source;
    }
    atEnd[index(block)] = {source, hasJustAllocated};
  }
  return changed;
}

}  // namespace tierup::hir
