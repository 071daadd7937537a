// Small regions, written as text.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "hir/graph.h"
#include "regions/region.h"

namespace tierup::test {

struct BlockText {
  uint32_t offset = 0;
  /// As in regions/body_text.h. The function of an `inline_call` or an `inline_tail` is the
  /// instance to inline, or 0 for none.
  std::string body;
  /// Type sets, by slot.
  std::map<uint32_t, std::string> preconditions;
  double weight = 0;
  /// By target.
  std::map<uint32_t, double> arcWeights;
};

/// Blocks with one offset form a chain. Offsets from kTranslated up have code outside the region.
struct FunctionText {
  static constexpr uint32_t kLocals = 8;
  static constexpr uint32_t kTranslated = 100;

  /// At each point that is not in `points`.
  std::vector<uint32_t> live;
  std::vector<BlockText> blocks;
  std::vector<Point> points;
};

/// Instance N has function N, whose position is symbol N.
Region makeRegion(const std::vector<FunctionText>& functions);

/// Builds and verifies it.
hir::Graph buildFromText(const std::vector<FunctionText>& functions);

/// The graph's instructions with this opcode, in reverse postorder.
std::vector<hir::ValueId> findAll(const hir::Graph& graph, Opcode opcode);

}  // namespace tierup::test
