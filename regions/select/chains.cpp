// Retranslation chains: guard relaxation, merging, and the order of the members.
//
// A guard is widened to its category only where that lets blocks merge: a narrow guard costs no
// more than a wide one, and tells the optimizer more.
#include <algorithm>
#include <map>
#include <utility>

#include "regions/select/cfg.h"

namespace tierup::selecting {
namespace {

using GuardKey = std::vector<std::pair<uint32_t, TypeSet>>;

/// What the guards test, if each tests this field.
GuardKey keyOf(const Node& node, TypeSet Precondition::* field, TypeSet anyType) {
  GuardKey key;
  for (const Precondition& guard : node.guards) {
    if (guard.*field != anyType) {
      key.emplace_back(guard.slot, guard.*field);
    }
  }
  return key;
}

TypeSet guardedType(const Node& node, uint32_t slot, TypeSet anyType) {
  const auto found = std::ranges::lower_bound(node.guards, slot, {}, &Precondition::slot);
  return found != node.guards.end() && found->slot == slot ? found->type : anyType;
}

/// Whether `wide` passes wherever `narrow` does.
bool subsumes(const Node& wide, const Node& narrow, TypeSet anyType) {
  return std::ranges::all_of(wide.guards, [&](const Precondition& guard) {
    return (guardedType(narrow, guard.slot, anyType) & ~guard.type) == 0;
  });
}

/// Equal counts are ordered by the guards, and only then by the position in the function.
void sortHottestFirst(std::vector<Node>& nodes, TypeSet anyType) {
  const auto tieBreak = [&](const Node& node) {
    return std::pair(keyOf(node, &Precondition::type, anyType), node.translation);
  };
  std::ranges::sort(nodes, [&](const Node& left, const Node& right) {
    return left.count != right.count ? left.count > right.count : tieBreak(left) < tieBreak(right);
  });
}

/// The nodes have the same body and the same categories.
void merge(Node& into, const Node& other, TypeSet anyType) {
  for (Precondition& guard : into.guards) {
    if (guard.type != guard.accepts && guard.type != guardedType(other, guard.slot, anyType)) {
      guard.type = guard.accepts;
      into.relaxedSlots.push_back(guard.slot);
    }
  }
  into.count += other.count;
  for (size_t arc = 0; arc < into.arcs.size(); ++arc) {
    into.arcs[arc].weight += other.arcs[arc].weight;
    into.arcs[arc].isKnown = into.arcs[arc].isKnown && other.arcs[arc].isKnown;
  }
  for (size_t call = 0; call < into.callCounts.size(); ++call) {
    into.callCounts[call] += other.callCounts[call];
  }
}

void relaxAndMerge(std::vector<Node>& nodes, TypeSet anyType, uint32_t relaxPercent) {
  std::map<std::pair<GuardKey, std::vector<int64_t>>, std::vector<Node*>> groups;
  for (Node& node : nodes) {
    groups[{keyOf(node, &Precondition::accepts, anyType), node.translation->body.words()}]
        .push_back(&node);
  }
  for (const auto& [key, group] : groups) {
    double total = 0;
    for (const Node* node : group) {
      total += node->count;
    }
    if (group[0]->count * 100 < total * relaxPercent) {
      for (Node* other : std::span(group).subspan(1)) {
        merge(*group[0], *other, anyType);
        other->translation = nullptr;
      }
    }
  }
  std::erase_if(nodes, [](const Node& node) { return node.translation == nullptr; });
}

/// Subsumption is a partial order, so some node can always go next.
void putSpecificFirst(std::vector<Node>& nodes, TypeSet anyType) {
  std::vector<Node> distinct;
  for (Node& node : nodes) {
    if (std::ranges::none_of(distinct, [&](const Node& hotter) {
          return subsumes(hotter, node, anyType) && subsumes(node, hotter, anyType);
        })) {
      distinct.push_back(std::move(node));
    }
  }
  // For each node, a bit for each other one that it would hide.
  std::vector<uint64_t> hides(distinct.size());
  for (size_t wide = 0; wide < distinct.size(); ++wide) {
    for (size_t narrow = 0; narrow < distinct.size(); ++narrow) {
      if (wide != narrow && subsumes(distinct[wide], distinct[narrow], anyType)) {
        hides[wide] |= uint64_t{1} << narrow;
      }
    }
  }
  nodes.clear();
  for (uint64_t placed = 0; nodes.size() < distinct.size();) {
    size_t next = 0;
    while (((placed >> next) & 1U) != 0 || (hides[next] & ~placed) != 0) {
      ++next;
    }
    placed |= uint64_t{1} << next;
    nodes.push_back(std::move(distinct[next]));
  }
}

}  // namespace

void arrangeChain(std::vector<Node>& nodes, TypeSet anyType, uint32_t relaxPercent) {
  if (nodes.size() > 1) {
    sortHottestFirst(nodes, anyType);
    relaxAndMerge(nodes, anyType, relaxPercent);
    sortHottestFirst(nodes, anyType);
    putSpecificFirst(nodes, anyType);
  }
  for (Node& node : nodes) {
    std::erase_if(node.guards, [&](const Precondition& guard) { return guard.type == anyType; });
  }
}

}  // namespace tierup::selecting
