#include "hir/passes/memory_state.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "hir/analysis/patterns.h"

namespace tierup::hir {
namespace {

constexpr size_t kMaxCells = 128;
constexpr size_t kMaxQueries = 96;
constexpr size_t kMaxFreshObjects = 4;
constexpr size_t kMaxTouched = 48;

template <typename Item>
void addBounded(std::vector<Item>& items, Item item, size_t limit) {
  if (items.size() >= limit) {
    items.erase(items.begin(), items.begin() + static_cast<ptrdiff_t>((limit + 3) / 4));
  }
  items.push_back(std::move(item));
}

template <typename Item, typename Predicate>
const Item* findIn(const std::vector<Item>& items, const Predicate& matches) {
  const auto found = std::ranges::find_if(items, matches);
  return found == items.end() ? nullptr : &*found;
}

}  // namespace

const Cell* MemoryState::findCell(const Location& location) const {
  return findIn(cells, [&](const Cell& cell) { return cell.location == location; });
}

const Query* MemoryState::findQuery(const Graph& graph, const Instr& call) const {
  return findIn(queries,
                [&](const Query& query) { return areCongruent(graph, graph[query.call], call); });
}

const FreshObject* MemoryState::findFresh(ValueId object) const {
  return findIn(freshObjects, [&](const FreshObject& fresh) { return fresh.object == object; });
}

void MemoryState::setCell(const Cell& cell) {
  std::erase_if(cells, [&](const Cell& other) { return other.location == cell.location; });
  addBounded(cells, cell, kMaxCells);
}

void MemoryState::addQuery(const Query& query) { addBounded(queries, query, kMaxQueries); }

void MemoryState::addFresh(ValueId object) {
  addBounded(freshObjects, {.object = object}, kMaxFreshObjects);
}

void MemoryState::clobber(ClassSet classes) {
  if (classes == 0) {
    return;
  }
  std::erase_if(cells, [&](const Cell& cell) { return (cell.location.classSet() & classes) != 0; });
  noteStore(classes);
  for (FreshObject& fresh : freshObjects) {
    fresh.clobbered |= classes;
  }
}

void MemoryState::noteStore(ClassSet classes) {
  std::erase_if(queries, [&](const Query& query) { return (query.reads & classes) != 0; });
  for (FreshObject& fresh : freshObjects) {
    fresh.stored |= classes;
  }
}

void MemoryState::touch(const Location& location) {
  std::erase_if(freshObjects,
                [](const FreshObject& fresh) { return fresh.touched.size() >= kMaxTouched; });
  for (FreshObject& fresh : freshObjects) {
    if (std::ranges::find(fresh.touched, location) == fresh.touched.end()) {
      fresh.touched.push_back(location);
    }
  }
}

}  // namespace tierup::hir
