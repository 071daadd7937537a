#pragma once

#include <cstdint>

namespace tierup::first_tier {

/// A place in an assembler's code.
enum class Label : uint32_t {};

}  // namespace tierup::first_tier
