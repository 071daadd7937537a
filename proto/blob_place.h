// What blob.proto states in words, for both the writer and the reader of a blob.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tierup::blob {

inline constexpr uint32_t kVersion = 1;
inline constexpr size_t kCodeAlignment = 64;
inline constexpr size_t kMaxCallOperands = 16;
/// This slot + N is none of the VM's, and stands for the closure of an exit's frame N.
inline constexpr uint32_t kClosureSlots = 1U << 22U;

/// The numbers are those of Blob.Source.
enum class Source : uint8_t { None, Register, Stack, Constant, Symbol, Step, Helper };

/// Where an exit finds a word.
enum class Place : uint32_t { None };

inline constexpr uint32_t kSourceCount = 8;

constexpr Place place(Source source, uint32_t number) {
  return Place{(number * kSourceCount) + static_cast<uint32_t>(source)};
}
constexpr Source sourceOf(Place place) {
  return static_cast<Source>(static_cast<uint32_t>(place) % kSourceCount);
}
constexpr uint32_t numberOf(Place place) { return static_cast<uint32_t>(place) / kSourceCount; }

}  // namespace tierup::blob
