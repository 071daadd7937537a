// One forward pass over a translation's body, given the types at its start. Its jumps all go
// forward, so one pass is exact for what it tracks.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "regions/select/cfg.h"
#include "regions/select/code_size.h"
#include "regions/select/type_facts.h"

namespace tierup::selecting {

/// How often, in one run, code does what costs more in an inlined frame. Jump hints give the odds.
struct FrameCosts {
  double vmCalls = 0;
  double exits = 0;
};

/// An `inline_call` or `inline_tail` that can be reached.
struct CallOffer {
  uint32_t op = 0;
  /// Of the last `at`.
  uint32_t offset = 0;
  uint32_t callee = 0;
  bool isTail = false;
  /// The callee's frame starts among the locals, so it would overwrite all of the operand stack.
  bool coversOperandStack = false;
  /// The only number of results that the call takes, if it is strict.
  std::optional<size_t> exactResults;
  uint32_t hidden = 0;
  /// By the callee's slots.
  TypeFacts arguments;
  /// Of the code that runs if the offer is declined, for one call.
  FrameCosts fallback;
};

struct BodyScan {
  /// For each of the node's arcs, the types at its `goto`s. Absent if none can be reached.
  std::vector<std::optional<TypeFacts>> arcs;
  std::vector<CallOffer> offers;
  /// From a number of results to how often an `inline_return` gives that many.
  std::map<size_t, double> returns;
  /// It can finish the frame in another way: by `inline_leave` or `inline_tail`.
  bool handsOver = false;
  /// Without those of the offers' fallbacks.
  FrameCosts costs;
  uint64_t size = 0;
};

/// `facts` already include the node's guards. `hidden` is the frame's `hidden_count`, if known.
BodyScan scanBody(const Vm& vm, const CodeSize& sizes, const Function& function, const Node& node,
                  const TypeFacts& facts, bool isInlined, std::optional<uint32_t> hidden);

}  // namespace tierup::selecting
