#include "server/tool/explain/region_view.h"

#include <span>
#include <utility>

#include "regions/codec.h"

namespace tierup::server::explain {
namespace {

/// How often a `jump_if` is taken.
double oddsOf(const Body& body, const Op& jump, bool isInlined) {
  const Op* condition = &body[jump.operands[0]];
  bool isNegated = false;
  for (; condition->opcode == Opcode::Not; condition = &body[condition->operands[0]]) {
    isNegated = !isNegated;
  }
  if (condition->opcode == Opcode::IsInlined) {
    return isInlined != isNegated ? 1 : 0;
  }
  constexpr double kRare = 0.02;
  if (imm::hint(jump) == 0) {
    return 0.5;
  }
  return imm::hint(jump) > 0 ? 1 - kRare : kRare;
}

}  // namespace

RegionView::RegionView(const Compile& compile)
    : compile_(compile), region_(compile.region.empty() ? Region() : decodeRegion(compile.region)) {
  calls_.resize(region_.instances.size());
  for (uint32_t instance = 0; instance < region_.instances.size(); ++instance) {
    for (uint32_t block = 0; block < region_.instances[instance].blocks.size(); ++block) {
      addSteps(instance, block);
    }
  }
}

uint32_t RegionView::functionOf(uint32_t instance) const {
  return compile_.selection.functions[region_.instances[instance].function];
}

Spot RegionView::spotOf(const InlineDecision& decision) const {
  const RegionBlock& block = region_.instances[decision.instance].blocks[decision.block];
  Spot spot{functionOf(decision.instance), block.offset};
  for (const Op& op : std::span(block.body).first(decision.op)) {
    spot.offset = op.opcode == Opcode::At ? imm::offset(op) : spot.offset;
  }
  return spot;
}

// A translation only jumps forwards, so one pass spreads the block's weight over its paths.
void RegionView::addSteps(uint32_t instance, uint32_t number) {
  const RegionBlock& block = region_.instances[instance].blocks[number];
  const bool isInlined = instance != 0;
  Spot spot{functionOf(instance), block.offset};
  double weight = block.weight;
  std::map<int64_t, double> jumps;
  for (uint32_t index = 0; index < block.body.size(); ++index) {
    const Op& op = block.body[index];
    spot.offset = op.opcode == Opcode::At ? imm::offset(op) : spot.offset;
    const auto call = std::ranges::find(block.calls, index, &InlinedCall::op);
    const bool isAccepted = call != block.calls.end();
    if (isAccepted) {
      calls_[call->instance] = calls_[instance];
      calls_[call->instance].insert(calls_[call->instance].begin(), spot);
    }
    weight += op.opcode == Opcode::Label ? jumps[imm::label(op)] : 0;
    if (weight <= 0) {
      continue;
    }
    steps_.push_back({&op, spot, instance, number, index, weight});
    if (op.opcode == Opcode::JumpIf) {
      const double taken = weight * oddsOf(block.body, op, isInlined);
      jumps[imm::label(op)] += taken;
      weight -= taken;
    } else if (op.opcode == Opcode::Jump || (op.opcode == Opcode::InlineCall && isAccepted)) {
      jumps[isAccepted ? imm::returnLabel(op) : imm::label(op)] += std::exchange(weight, 0);
    } else if (info(op.opcode).has(op_flags::ENDS) || isAccepted ||
               (isInlined &&
                (op.opcode == Opcode::InlineReturn || op.opcode == Opcode::InlineLeave))) {
      weight = 0;
    }
  }
}

}  // namespace tierup::server::explain
