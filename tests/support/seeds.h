// The seeds of a random test.
#pragma once

#include <catch2/catch.hpp>
#include <cstdint>
#include <cstdlib>
#include <sstream>

namespace tierup::test {

struct Seeds {
  uint32_t first = 0;
  uint32_t end = 0;
};

/// TIERUP_SEEDS=FIRST,END runs other seeds than the usual few.
inline Seeds chosenSeeds(Seeds usual) {
  if (const char* range = std::getenv("TIERUP_SEEDS")) {
    char comma = 0;
    std::istringstream(range) >> usual.first >> comma >> usual.end;
  }
  return usual;
}

template <typename Check>
void forEachSeed(uint32_t count, const Check& check) {
  const Seeds seeds = chosenSeeds({.end = count});
  for (uint32_t seed = seeds.first; seed < seeds.end; ++seed) {
    INFO("seed " << seed);
    check(seed);
  }
}

}  // namespace tierup::test
