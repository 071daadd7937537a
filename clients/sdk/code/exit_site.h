// What loaded code knows of its exits. blob.proto documents the fields.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "proto/blob_place.h"
#include "proto/ops.h"
#include "proto/processor.h"

namespace tierup::sdk {

/// As hir::FrameLayout.
struct ExitFrame {
  uint32_t function = 0;
  uint32_t offset = 0;
  uint32_t base = 0;
  int64_t word = 0;
};

struct ExitStep {
  enum class Action : uint8_t { Call, Store, StoreValue, Retain, MakeBox };

  Action action{};
  uint32_t number = 0;
  int64_t offset = 0;
  std::span<const blob::Place> operands;

  [[nodiscard]] bool hasResult() const {
    return action == Action::Call || action == Action::MakeBox;
  }
};

struct ExitSlot {
  uint32_t slot = 0;
  blob::Place payload{};
  blob::Place tag{};
};

/// As hir::SlotCopy.
struct ExitCopy {
  uint32_t to = 0;
  uint32_t from = 0;
};

struct ExitSite {
  ExitKind kind{};
  /// Outermost first; never empty.
  std::vector<ExitFrame> frames;
  uint32_t returnOffset = 0;
  blob::Place context{};
  blob::Place frame{};
  /// Empty unless the exit allocates or counts references.
  std::vector<ExitStep> steps;
  std::vector<ExitSlot> slots;
  std::vector<ExitCopy> copies;
  /// Those of all its steps, which refer to them.
  std::vector<blob::Place> operands;
};

/// The registers at an exit, by DWARF number. It refers to the region's native frame, so it is good
/// only until the exit's handler returns or unwinds.
struct MachineState {
  std::array<uint64_t, info(kThisProcessor).registerCount> registers;
};

}  // namespace tierup::sdk
