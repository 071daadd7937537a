// The reference interpreter: what a graph means, on real memory. It runs a graph before or after
// frame lowering, and tests compare the optimizer and the native code with it.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "hir/graph.h"

namespace tierup::hir {

/// A result of any Rep. A double is its bits, a boolean is 0 or 1, and only a VM value has a tag.
struct Datum {
  int64_t bits = 0;
  uint8_t tag = 0;

  bool operator==(const Datum&) const = default;
};

/// What a region is called with, and what a client binds when it installs one.
struct Machine {
  void* context = nullptr;
  void* frame = nullptr;
  void* slots = nullptr;
  std::span<const int64_t> symbols;
  /// Runs a helper that is not a routine.
  std::function<Datum(uint32_t helper, std::span<const Datum> arguments)> callHelper;
  /// What `extern` gives, by helper.
  std::span<void* const> externs;
  /// The number of blocks that may run, in routines too.
  uint64_t fuel = 1'000'000;
};

struct Outcome {
  enum class Kind : uint8_t { Returned, Exited, OutOfFuel };

  Kind kind = Kind::Returned;
  /// The status, or a routine's result. `tail_native` calls its code, and gives that status.
  Datum result;
  /// After an exit. The slots are written, but no inlined frame is pushed.
  ExitKind exitKind = ExitKind::Speculation;
  std::vector<FrameLayout> frames;
};

/// `parameters` are for a routine. Throws std::logic_error if the graph does what it promised not
/// to: gives a value outside its type set, divides by 0, states a false `known`, or reaches
/// `unreachable`.
Outcome interpret(const Graph& graph, const Machine& machine,
                  std::span<const Datum> parameters = {});

}  // namespace tierup::hir
