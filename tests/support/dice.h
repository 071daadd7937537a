// Random choices that are the same with every standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace tierup::test {

class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}

  uint32_t below(size_t count) { return static_cast<uint32_t>(engine_() % count); }
  bool oneIn(uint32_t count) { return below(count) == 0; }
  template <typename Item>
  Item among(std::initializer_list<Item> items) {
    return items.begin()[below(items.size())];
  }

 private:
  std::mt19937 engine_;
};

}  // namespace tierup::test
