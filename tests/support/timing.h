// For the hidden test cases that print figures.
#pragma once

#include <algorithm>
#include <ctime>
#include <functional>
#include <limits>

namespace tierup::test {

/// In processor time.
inline double bestMilliseconds(const std::function<void()>& work) {
  std::clock_t best = std::numeric_limits<std::clock_t>::max();
  for (int round = 0; round < 15; ++round) {
    const std::clock_t start = std::clock();
    work();
    best = std::min(best, std::clock() - start);
  }
  return 1000.0 * static_cast<double>(best) / CLOCKS_PER_SEC;
}

}  // namespace tierup::test
