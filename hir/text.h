// The text form of a graph:
//
//   function f0 frame_size 4 position 0
//   b0: weight 1
//     v0 = load_slot 1
//     v1 = state f0@16, f1@0 base 4 word 3 [1: v0, 5: v0]
//     v2 = guard_type int|float v0 state v1
//     v3 = unbox int v2
//     next -> b1
//   b1:
//     v4: int = phi b0 v3, b1 v5
//     v5 = add v4, v4
//     v6 = lt v5, v3
//     branch 60000 v6 -> b1, b2
//   b2:
//     v7 = context
//     v8 = virtual v7, v3 (allocate new_object $0, $1; store i64 layout 0 $2, $1)
//     ...
//
// An op is its name, its immediates as in regions/body_text.h, and its operands. A result is
// annotated, as in `v4: int` or `v4: value int|nil`, if it is a phi, or if it differs from what the
// op and its operands imply. The parser takes any identifier as the name of a value or a block,
// ignores commas, and skips from `#` to the end of the line. The first block is the entry. A
// function that is not declared has zeros. After a state's slots, `copy 5: 1` fills slot 5 from 1.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hir/graph.h"

namespace tierup::hir {

struct PrintOptions {
  bool withWeights = true;
};

/// Blocks are numbered in reverse postorder, and values in order of appearance, so the text does
/// not depend on ids. A graph that fails verification can still be printed.
std::string print(const Graph& graph, const PrintOptions& options = {});

/// The same text in pieces, for other layouts.
struct Listing {
  struct Entry {
    BlockId block;
    std::string name;
    /// One for each of the block's instructions.
    std::vector<std::string> lines;
  };
  std::vector<Entry> entries;
};
Listing list(const Graph& graph);

/// Throws std::runtime_error with the line's number. It does not verify. The graph refers to `vm`.
Graph parse(const Vm& vm, std::string_view text);

}  // namespace tierup::hir
