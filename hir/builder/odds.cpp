#include "hir/builder/odds.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <unordered_map>

#include "hir/builder/plan.h"
#include "hir/edit.h"

namespace tierup::hir {
namespace {

/// The ways out of a block, exits aside: a bit for each successor, and one for all other ways.
using Endings = uint64_t;
constexpr size_t kOtherPosition = 63;
constexpr Endings kOther = Endings{1} << kOtherPosition;

/// A hinted branch goes its usual way this many times for each time that it does not.
constexpr double kHintRatio = 63;

double weightOf(const RegionBlock& block, Endings endings) {
  double weight = 0;
  double rest = block.weight;
  for (size_t i = 0; i < std::min(block.successors.size(), kOtherPosition); ++i) {
    rest -= block.successors[i].weight;
    weight += ((endings >> i) & 1U) != 0 ? block.successors[i].weight : 0;
  }
  return weight + ((endings & kOther) != 0 ? std::max(rest, 0.0) : 0);
}

int64_t decide(const RegionBlock& block, Endings taken, Endings notTaken, int64_t hint) {
  if ((taken == 0) != (notTaken == 0)) {
    return taken == 0 ? oddsOf(0, 1) : oddsOf(1, 0);
  }
  if ((taken & notTaken) == 0 && weightOf(block, taken | notTaken) > 0) {
    return oddsOf(weightOf(block, taken), weightOf(block, notTaken));
  }
  return oddsOf(hint > 0 ? kHintRatio : 1, hint < 0 ? kHintRatio : 1);
}

Endings gotoEndings(const RegionBlock& block, int64_t offset, bool isInlined) {
  const Successor& successor = successorOf(block, offset);
  if (!successor.block && (isInlined || !successor.isTranslated)) {
    return 0;
  }
  const auto position = static_cast<size_t>(&successor - block.successors.data());
  return Endings{1} << std::min(position, kOtherPosition);
}

}  // namespace

std::vector<int64_t> jumpOdds(const RegionBlock& block, bool isInlined) {
  std::vector<int64_t> odds(block.body.size());
  std::unordered_map<int64_t, Endings> labels;
  const auto endingsAt = [&](int64_t label) {
    const auto found = labels.find(label);
    return found == labels.end() ? kOther : found->second;  // A routine's backward jump.
  };
  Endings ahead = 0;
  for (auto position = static_cast<uint32_t>(block.body.size()); position-- > 0;) {
    const Op& op = block.body[position];
    switch (op.opcode) {
      case Opcode::Label:
        labels[imm::label(op)] = ahead;
        break;
      case Opcode::Jump:
        ahead = endingsAt(imm::label(op));
        break;
      case Opcode::JumpIf:
        odds[position] = decide(block, endingsAt(imm::label(op)), ahead, imm::hint(op));
        ahead |= endingsAt(imm::label(op));
        break;
      case Opcode::Goto:
        ahead = gotoEndings(block, imm::offset(op), isInlined);
        break;
      case Opcode::Exit:
        ahead = 0;
        break;
      case Opcode::Return:
      case Opcode::TailNative:
        ahead = isInlined ? 0 : kOther;
        break;
      case Opcode::InlineCall:
        if (calleeOf(block, position)) {
          const CallSite site(op);
          ahead = endingsAt(site.returnLabel) | endingsAt(site.leaveLabel);
        }
        break;
      case Opcode::InlineTail:
        ahead = calleeOf(block, position) ? kOther : ahead;
        break;
      case Opcode::InlineReturn:
      case Opcode::InlineLeave:
        ahead = isInlined ? kOther : ahead;
        break;
      default:
        break;
    }
  }
  return odds;
}

double chainWeight(const Instance& instance, uint32_t block) {
  double weight = 0;
  for (std::optional<uint32_t> next = block; next; next = instance.blocks[*next].nextInChain) {
    weight += instance.blocks[*next].weight;
  }
  return weight;
}

int64_t oddsOf(double taken, double notTaken) {
  const double share = taken + notTaken > 0 ? taken / (taken + notTaken) : 0.5;
  return std::clamp<int64_t>(std::llround(share * kBranchScale), 1, kBranchScale - 1);
}

double entryWeight(const Region& region) {
  const Instance& root = region.instances[0];
  double weight = chainWeight(root, 0);
  for (const RegionBlock& block : root.blocks) {
    for (const Successor& successor : block.successors) {
      weight -= successor.block && successor.offset == root.blocks[0].offset ? successor.weight : 0;
    }
  }
  return std::max(weight, 1.0);
}

}  // namespace tierup::hir
