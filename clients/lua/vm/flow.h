// What the bytecode alone says about a function's registers and control flow.
#pragma once

#include <vector>

#include "clients/lua/vm/bytecode.h"

namespace tierup::lua {

class Flow {
 public:
  /// For each instruction, while it is being made.
  static constexpr size_t kBytesToAnalyse = 4 * sizeof(Registers);

  explicit Flow(const Proto* proto);

  /// Read later, or named and so visible to a debugger and to the collector.
  [[nodiscard]] const Registers& live(int pc) const { return sets_[facts_[pc].live]; }
  /// Captured by a closure, now or later. These live in their slots, where upvalues see them.
  [[nodiscard]] const Registers& pinned(int pc) const { return sets_[facts_[pc].pinned]; }
  /// An open upvalue may point at these.
  [[nodiscard]] const Registers& open(int pc) const { return sets_[facts_[pc].open]; }
  /// Reached by a jump.
  [[nodiscard]] bool isLeader(int pc) const { return facts_[pc].isLeader; }
  [[nodiscard]] bool isLoopHeader(int pc) const { return facts_[pc].loopEnd >= 0; }
  /// For a loop header: the live registers that the loop computes with.
  [[nodiscard]] std::vector<int> loopInputs(int header) const;
  /// Whether the function, now running `pc`, may assign a captured register before closing it.
  [[nodiscard]] bool assignsWhileOpen(int pc, int reg) const;

 private:
  struct Sets {
    Registers live;
    Registers pinned;
    Registers open;
  };
  struct Facts {
    /// Indices of `sets_`.
    uint32_t live = 0;
    uint32_t pinned = 0;
    uint32_t open = 0;
    /// For a loop header, the last instruction that jumps back.
    int loopEnd = -1;
    int loopStart = -1;
    bool isLeader = false;
  };

  [[nodiscard]] Registers capturedBy(int pc) const;
  void findLeaders();
  void findNamedRegisters(std::vector<Sets>& sets) const;
  void findOpenRegisters(std::vector<Sets>& sets) const;
  void findLiveAndPinnedRegisters(std::vector<Sets>& sets) const;

  const Proto* proto_;
  std::vector<Facts> facts_;
  /// Each is here once: few differ.
  std::vector<Registers> sets_;
};

}  // namespace tierup::lua
