// Describes a region's native frame to unwinders, on any machine.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "lir/blob_writer.h"

namespace tierup::first_tier {

/// DWARF's call frame instructions. A depth is in bytes below the caller's stack pointer, and a
/// register has its DWARF number.
namespace rule {
std::string depth(uint32_t bytes);
std::string saved(uint32_t name, uint32_t depth);
std::string restored(uint32_t name);
inline constexpr const char* kRememberState = "\x0a";
inline constexpr const char* kRestoreState = "\x0b";
}  // namespace rule

/// What has changed once the instruction that ends at `offset` has run.
struct FrameStep {
  uint32_t offset = 0;
  std::string rules;
};

/// Appends the .eh_frame section to an image that ends with its code. The steps ascend, and their
/// offsets are in the image.
void appendEhFrame(Processor processor, std::span<const FrameStep> steps, lir::Image& image);

}  // namespace tierup::first_tier
