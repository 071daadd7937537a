// What each op does to a machine: the part of the reference interpreter that knows no control flow.
#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "hir/edit.h"
#include "hir/graph.h"
#include "hir/reference.h"

namespace tierup::hir {

/// For an op that EXITS.
ExitKind exitKindOf(Opcode opcode, const Immediates& immediates);

class Executor {
 public:
  struct OutOfFuel : std::exception {};

  Executor(const Vm& vm, const Machine& machine, std::vector<FunctionInfo> functions)
      : vm_(vm), machine_(machine), functions_(std::move(functions)), fuel_(machine.fuel) {}

  /// Gives nothing if the op exits. `return` and `tail_native` give the status, and `call_vm` only
  /// calls. Not for BODY ops, parameters, phis, states, `virtual`s, `pop_frame` or branches.
  std::optional<Datum> execute(Opcode opcode, const Immediates& immediates,
                               std::span<const Datum> operands);
  /// Calls a helper with these frames made real. The slots are already written.
  Datum callVm(uint32_t helper, std::span<const Datum> arguments,
               std::span<const FrameLayout> frames, std::span<const Datum> closures = {});
  /// For `pop_frame`. False if it exits.
  bool popFrame(const FrameLayout& frame);
  Outcome run(const Graph& graph, std::span<const Datum> parameters);

  [[nodiscard]] bool isType(Datum value, TypeSet type) const;
  /// Throws OutOfFuel.
  void burnFuel();
  /// Throws std::logic_error.
  static void expect(bool promise, const std::string& problem);

 private:
  [[nodiscard]] int64_t slotAddress(int64_t slot) const;
  [[nodiscard]] int64_t symbol(int64_t number) const;
  [[nodiscard]] Datum load(Width width, int64_t address) const;
  void store(Width width, int64_t address, Datum value) const;
  [[nodiscard]] bool hasPayload(Datum value) const;
  [[nodiscard]] Datum boxed(int64_t leaf, int64_t bits) const;
  Datum call(int64_t helper, std::span<const Datum> arguments);

  const Vm& vm_;
  const Machine& machine_;
  std::vector<FunctionInfo> functions_;
  uint64_t fuel_;
  std::map<int64_t, Graph> routines_;
};

}  // namespace tierup::hir
