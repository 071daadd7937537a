// Encodes micro-ops, and notes what they refer to.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "clients/sdk/tierup.h"

struct tierup_body {
  /// An op that does not fit its row of the table. The wire has no counts that would let the
  /// daemon tell: it would blame the ops that follow.
  struct Misfit {
    std::string op;
    std::string problem;
    std::optional<int64_t> offset;
  };

  std::vector<int64_t> words;
  uint32_t ops = 0;
  /// Those of every body since they were last cleared, with repeats.
  std::vector<uint32_t> symbols;
  std::vector<uint32_t> callees;
  std::optional<int64_t> lastAt;
  /// The first in this body.
  std::optional<Misfit> misfit;

  void startNext() {
    words.clear();
    ops = 0;
    lastAt.reset();
    misfit.reset();
  }
};
