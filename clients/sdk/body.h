// Encodes micro-ops, and notes what they refer to.
#pragma once

#include <cstdint>
#include <vector>

#include "clients/sdk/tierup.h"

struct tierup_body {
  std::vector<int64_t> words;
  uint32_t ops = 0;
  /// Those of every body since they were last cleared, with repeats.
  std::vector<uint32_t> symbols;
  std::vector<uint32_t> callees;

  void startNext() {
    words.clear();
    ops = 0;
  }
};
