#include "regions/select/type_flow.h"

#include <algorithm>
#include <bit>

namespace tierup::selecting {
namespace {

/// After so many scans a node forgets each slot that still changes, and then all of them. So no
/// node is scanned more than a fixed number of times.
constexpr uint32_t kScansBeforeWidening = 8;
constexpr uint32_t kScansBeforeForgetting = 16;

}  // namespace

std::vector<uint32_t> nodesOf(const Chain& chain, MemberSet members) {
  std::vector<uint32_t> nodes;
  for (; members != 0; members &= members - 1) {
    nodes.push_back(chain.first + static_cast<uint32_t>(std::countr_zero(members)));
  }
  return nodes;
}

TypeFlow::TypeFlow(Context& context, const FlowStart& start)
    : context_(context),
      cfg_(*start.cfg),
      entry_(cfg_.chains[start.chain]),
      isInlined_(start.isInlined),
      prunes_(start.prunes),
      hidden_(start.hidden),
      entryMembers_(enter(entry_, start.facts)) {}

uint64_t TypeFlow::sizeWith(uint32_t node) const {
  return size_ + context_.sizeOf(cfg_, node, isInlined_);
}

uint64_t TypeFlow::entrySize() const {
  uint64_t size = 0;
  for (const uint32_t node : nodesOf(entry_, entryMembers_)) {
    size += context_.sizeOf(cfg_, node, isInlined_);
  }
  return size;
}

bool TypeFlow::follows(const CfgArc& arc) const {
  const bool mayBeInLoop =
      entry_.offset != cfg_.function->entry && entry_.forwardWeight + entry_.backWeight > 0;
  return arc.chain && (arc.target >= entry_.offset || !mayBeInLoop);
}

void TypeFlow::admit(uint32_t node) {
  size_ = sizeWith(node);
  admitted_[node].passing.resize(cfg_.nodes[node].arcs.size());
  scan(node);
}

void TypeFlow::admitEntry() {
  for (const uint32_t node : nodesOf(entry_, entryMembers_)) {
    admit(node);
  }
}

bool TypeFlow::settle() {
  const bool wasStale = !stale_.empty();
  // Sweeps in the order of offsets, so that a loop header sees all its back edges at once.
  for (uint32_t next = 0; !stale_.empty();) {
    const auto later = stale_.lower_bound(next);
    const uint32_t node = stale_.extract(later != stale_.end() ? later : stale_.begin()).value();
    scan(node);
    next = node + 1;
  }
  return wasStale;
}

MemberSet TypeFlow::enter(const Chain& chain, const TypeFacts& known) {
  const TypeFacts facts = prunes_ ? known : context_.noFacts();
  // What is left once earlier members have failed. It only decides who can pass: a member's own
  // facts must also hold if those are not admitted.
  TypeFacts untaken = facts;
  MemberSet passing = 0;
  for (uint32_t member = 0; member < chain.size; ++member) {
    const std::vector<Precondition>& guards = cfg_.nodes[chain.first + member].guards;
    const auto mustFail = [&](const Precondition& guard) {
      return (untaken.typeOf(guard.slot) & guard.type) == 0;
    };
    const auto canFail = [&](const Precondition& guard) {
      return (untaken.typeOf(guard.slot) & ~guard.type) != 0;
    };
    if (std::ranges::any_of(guards, mustFail)) {
      continue;
    }
    passing |= MemberSet{1} << member;
    TypeFacts inside = facts;
    inside.narrow(guards);
    flowInto(chain.first + member, std::move(inside));

    const auto doubtful = std::ranges::find_if(guards, canFail);
    if (doubtful == guards.end()) {
      break;
    }
    if (std::none_of(doubtful + 1, guards.end(), canFail)) {
      untaken.narrow(doubtful->slot, ~doubtful->type);
    }
  }
  return passing;
}

void TypeFlow::flowInto(uint32_t node, TypeFacts facts) {
  const auto known = facts_.find(node);
  if (known == facts_.end()) {
    facts_.emplace(node, std::move(facts));
    return;
  }
  const auto admitted = admitted_.find(node);
  const uint32_t scans = admitted == admitted_.end() ? 0 : admitted->second.scans;
  if (known->second.join(facts, scans >= kScansBeforeWidening) && scans > 0) {
    stale_.insert(node);
    if (scans >= kScansBeforeForgetting) {
      known->second.clear();
    }
  }
}

void TypeFlow::scan(uint32_t node) {
  const Node& source = cfg_.nodes[node];
  Admitted& admitted = admitted_.at(node);
  TypeFacts facts = facts_.at(node);
  facts.narrow(source.guards);
  admitted.scan = context_.scan(cfg_, node, facts, isInlined_, hidden_);
  ++admitted.scans;
  for (size_t index = 0; index < source.arcs.size(); ++index) {
    const CfgArc& arc = source.arcs[index];
    const std::optional<TypeFacts>& out = admitted.scan.arcs[index];
    if (out && arc.chain && follows(arc)) {
      const Chain& chain = cfg_.chains[*arc.chain];
      const MemberSet added = enter(chain, *out) & ~admitted.passing[index];
      admitted.passing[index] |= added;
      for (const uint32_t target : nodesOf(chain, added)) {
        reaches_.push_back({target, arc.weight / source.weight()});
      }
    }
  }
}

}  // namespace tierup::selecting
