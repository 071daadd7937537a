#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

namespace tierup::server::explain {

/// Puts the largest key first, and keeps the order of equals. libstdc++ 12's stable_sort would do,
/// but calls a deprecated function.
template <typename Item, typename Key>
void rankBy(std::vector<Item>& items, const Key& key) {
  std::vector<size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](size_t a, size_t b) {
    return std::pair(std::invoke(key, items[b]), a) < std::pair(std::invoke(key, items[a]), b);
  });
  std::vector<Item> ranked;
  ranked.reserve(items.size());
  for (const size_t index : order) {
    ranked.push_back(std::move(items[index]));
  }
  items = std::move(ranked);
}

}  // namespace tierup::server::explain
