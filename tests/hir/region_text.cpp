#include "tests/hir/region_text.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "hir/analysis/order.h"
#include "hir/builder.h"
#include "hir/verifier.h"
#include "regions/body_text.h"
#include "tests/support/test_vm.h"

namespace tierup::test {
namespace {

Successor makeSuccessor(const FunctionText& function, const BlockText& from, uint32_t offset) {
  Successor successor{.offset = offset, .isTranslated = offset >= FunctionText::kTranslated};
  const auto target = std::ranges::find(function.blocks, offset, &BlockText::offset);
  if (target != function.blocks.end()) {
    successor.block = target - function.blocks.begin();
    successor.isTranslated = true;
  }
  successor.weight = from.arcWeights.contains(offset) ? from.arcWeights.at(offset) : 0;
  return successor;
}

RegionBlock makeBlock(const FunctionText& function, uint32_t number) {
  const BlockText& text = function.blocks[number];
  RegionBlock block{
      .offset = text.offset, .body = parseBody(testVm(), text.body), .weight = text.weight};
  if (number + 1 < function.blocks.size() && function.blocks[number + 1].offset == text.offset) {
    block.nextInChain = number + 1;
  }
  for (const auto& [slot, names] : text.preconditions) {
    const auto type = static_cast<TypeSet>(parseImmediate(testVm(), 't', names));
    block.preconditions.push_back({slot, type, type});
  }
  for (uint32_t position = 0; position < block.body.size(); ++position) {
    Op& op = block.body[position];
    if (op.opcode == Opcode::Goto) {
      const auto offset = imm::offset(op);
      if (std::ranges::count(block.successors, offset, &Successor::offset) == 0) {
        block.successors.push_back(makeSuccessor(function, text, offset));
      }
    } else if (imm::callee.isIn(op) && imm::callee(op) != 0) {
      block.calls.push_back(
          {position, static_cast<uint32_t>(std::exchange(imm::callee.raw(op), 0))});
    }
  }
  return block;
}

std::vector<Point> makePoints(const FunctionText& function, const Instance& instance) {
  std::vector<Point> points = function.points;
  const auto mention = [&](int64_t offset) {
    if (std::ranges::count(points, offset, &Point::offset) == 0) {
      points.push_back({static_cast<uint32_t>(offset), function.live});
    }
  };
  for (const RegionBlock& block : instance.blocks) {
    mention(block.offset);
    for (const Op& op : block.body) {
      if (imm::offset.isIn(op)) {
        mention(imm::offset(op));
      }
    }
  }
  std::ranges::sort(points, {}, &Point::offset);
  return points;
}

}  // namespace

Region makeRegion(const std::vector<FunctionText>& functions) {
  Region region;
  for (const FunctionText& function : functions) {
    const uint32_t number = region.symbolCount++;
    Instance& instance = region.instances.emplace_back(Instance{number});
    for (uint32_t block = 0; block < function.blocks.size(); ++block) {
      instance.blocks.push_back(makeBlock(function, block));
    }
    region.functions.push_back({.locals = FunctionText::kLocals,
                                .frameSize = FunctionText::kLocals + number,
                                .position = number,
                                .points = makePoints(function, instance)});
  }
  return region;
}

hir::Graph buildFromText(const std::vector<FunctionText>& functions) {
  hir::Graph graph = hir::buildRegion(testVm(), makeRegion(functions));
  hir::verify(graph);
  return graph;
}

std::vector<hir::ValueId> findAll(const hir::Graph& graph, Opcode opcode) {
  std::vector<hir::ValueId> found;
  for (const hir::BlockId block : hir::BlockOrder(graph)) {
    std::ranges::copy_if(graph[block].instrs, std::back_inserter(found),
                         [&](hir::ValueId id) { return graph[id].opcode == opcode; });
  }
  return found;
}

}  // namespace tierup::test
