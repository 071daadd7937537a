// The seeds of a random test.
#pragma once

#include <catch2/catch.hpp>
#include <cstdint>
#include <cstdlib>
#include <string>

namespace tierup::test {

/// TIERUP_SEEDS=FIRST,END runs other seeds than the usual few.
template <typename Check>
void forEachSeed(uint32_t count, const Check& check) {
  uint32_t seed = 0;
  if (const char* range = std::getenv("TIERUP_SEEDS")) {
    size_t comma = 0;
    seed = static_cast<uint32_t>(std::stoul(range, &comma));
    count = static_cast<uint32_t>(std::stoul(range + comma + 1));
  }
  for (; seed < count; ++seed) {
    INFO("seed " << seed);
    check(seed);
  }
}

}  // namespace tierup::test
