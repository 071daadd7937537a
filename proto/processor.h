// The processors that code is compiled for, and the registers that blob.proto numbers on each.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tierup {

/// The numbers are those of Blob.Processor.
enum class Processor : uint8_t { Amd64, Arm64 };

struct ProcessorInfo {
  std::string_view name;
  std::string_view triple;
  // DWARF's register numbers. Those below the return address are for integers.
  uint32_t stackPointer;
  uint32_t returnAddress;
  uint32_t firstFloat;
  uint32_t registerCount;

  /// Whether an exit can find a value there.
  [[nodiscard]] constexpr bool holdsValues(uint32_t number) const {
    return number < returnAddress || number == stackPointer ||
           (number >= firstFloat && number < registerCount);
  }
};

inline constexpr auto kProcessors = std::to_array<ProcessorInfo>({
    {"x86-64", "x86_64-unknown-linux-gnu", 7, 16, 17, 33},
    {"AArch64", "aarch64-unknown-linux-gnu", 31, 30, 64, 96},
});
/// For messages.
inline constexpr std::string_view kSupportedTargets = "Linux on x86-64 and AArch64";

constexpr const ProcessorInfo& info(Processor processor) {
  return kProcessors[static_cast<size_t>(processor)];
}

/// Nothing unless the triple names Linux on one of them, with 64-bit pointers.
constexpr std::optional<Processor> processorOf(std::string_view triple) {
  if (triple.find("-linux") == std::string_view::npos || triple.ends_with("32")) {
    return std::nullopt;
  }
  for (size_t i = 0; i < kProcessors.size(); ++i) {
    if (const std::string_view known = kProcessors[i].triple;
        triple.starts_with(known.substr(0, known.find('-') + 1))) {
      return static_cast<Processor>(i);
    }
  }
  return std::nullopt;
}

#ifdef __x86_64__
inline constexpr Processor kThisProcessor = Processor::Amd64;
#elif defined(__aarch64__) && defined(__AARCH64EL__)
inline constexpr Processor kThisProcessor = Processor::Arm64;
#else
#error "Tierup runs on x86-64 and on little-endian AArch64"
#endif

}  // namespace tierup
