// A blob, bound to this process and ready to run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "clients/sdk/code/code_arena.h"
#include "clients/sdk/code/exit_table.h"
#include "proto/value_layout.h"

namespace tierup::sdk {

/// Called for each exit, on top of the region's native frame, with an index into
/// LoadedCode::exits. Its result is the region's status. It may longjmp or throw.
using ExitHandler = int64_t (*)(void* cookie, uint32_t exit, const MachineState& state,
                                void* context, void* frame);

/// What a blob's numbers mean in this process. The helpers must outlive the code.
struct Bindings {
  std::span<const uint64_t> symbols;
  /// Null for a routine with no C twin. An exit calls the twin of a routine that allocates or
  /// projects when it rebuilds an object, so a blob that needs a missing one is refused.
  std::span<void* const> helpers;
  ExitHandler onExit = nullptr;
  void* cookie = nullptr;
  /// Every ExitFrame::function must be below this.
  size_t functionCount = SIZE_MAX;
};

/// How and where an exit writes a VM value.
struct SlotLayout {
  ValueLayout values;
  uint32_t missingTag = 0;
  /// The slots below this are counted from the region's `frame`, and the rest from its `slots`.
  uint32_t slotsInFrame = 0;
};

class LoadedCode {
 public:
  /// Checks every bound, import and exit record, then maps the code. Throws std::runtime_error,
  /// which is a std::system_error if the blob is not at fault.
  LoadedCode(CodeArena& arena, std::string_view blob, const Bindings& bindings);
  LoadedCode(const LoadedCode&) = delete;
  LoadedCode& operator=(const LoadedCode&) = delete;
  /// Frees the code, so no call of it may be in progress. That includes a call that is in its exit
  /// handler, which returns through the region's epilogue.
  ~LoadedCode();

  /// `int64_t code(void* context, void* frame, void* slots)`
  [[nodiscard]] void* entry() const { return code_.data() + entryOffset_; }
  [[nodiscard]] const void* start() const { return code_.data(); }
  [[nodiscard]] size_t size() const { return code_.size(); }
  /// From the entry on, with any constants that follow the instructions.
  [[nodiscard]] std::span<const std::byte> function() const {
    return {&code_[entryOffset_], ehFrame_.data()};
  }
  [[nodiscard]] std::span<const std::byte> ehFrame() const { return ehFrame_; }
  [[nodiscard]] bool contains(const void* address) const;
  [[nodiscard]] const ExitTable& exits() const { return exits_; }
  [[nodiscard]] uint32_t slotsInFrame() const { return layout_.slotsInFrame; }

  /// First-tier code takes 1 from this at its entry and in each turn of a loop, and takes a Hot
  /// exit if the result is negative. It is kNeverHot at first, and again after each Hot exit.
  [[nodiscard]] int32_t& count() const { return count_; }
  static constexpr int32_t kNeverHot = INT32_MAX;

  /// For an exit handler: rebuilds the removed objects and writes the exit's slots, counted from
  /// the region's own local 0. False if an allocation failed; whatever referred to that object then
  /// has the missing type.
  bool writeSlots(uint32_t exit, const MachineState& state, void* frame, void* slots) const;
  /// A slot for each frame of the last exit, in which `writeSlots` has put any closure.
  [[nodiscard]] const void* closures() const { return closures_.data(); }

  /// For the exit routine: finds the exit that made this state, and calls the handler.
  [[nodiscard]] int64_t handleExit(const MachineState& state) const;

 private:
  struct StepResult {
    uint64_t word = 0;
    bool isLost = false;
  };

  [[nodiscard]] uint64_t read(blob::Place place, const MachineState& state) const;
  [[nodiscard]] TaggedValue valueAt(blob::Place payload, blob::Place tag,
                                    const MachineState& state) const;
  [[nodiscard]] bool isLost(blob::Place place) const;
  [[nodiscard]] uint64_t call(const ExitStep& step, const MachineState& state) const;
  void store(const ExitStep& step, const MachineState& state) const;
  void writeValue(std::byte* to, blob::Place payload, blob::Place tag,
                  const MachineState& state) const;

  CodeArena& arena_;
  std::span<std::byte> code_;
  std::span<const std::byte> ehFrame_;
  uint32_t entryOffset_ = 0;
  SlotLayout layout_;
  ExitTable exits_;
  std::vector<uint64_t> constants_;
  std::vector<uint64_t> symbols_;
  std::span<void* const> helpers_;
  ExitHandler onExit_;
  void* cookie_;
  mutable int32_t count_ = kNeverHot;
  /// Reserved at load, because an exit may be taken when memory has run out.
  mutable std::vector<StepResult> stepResults_;
  mutable std::vector<std::byte> closures_;
};

}  // namespace tierup::sdk
