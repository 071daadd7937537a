// Regions as text for people.
#pragma once

#include <cstdint>
#include <string>

#include "regions/region.h"
#include "regions/select.h"

namespace tierup {

enum class RegionDetail : uint8_t {
  Outline,  ///< Blocks, guards, arcs and calls.
  Full,     ///< Also points and bodies.
};

std::string_view reasonFor(InlineVerdict verdict);

std::string printRegion(const Vm& vm, const Region& region,
                        RegionDetail detail = RegionDetail::Full);

/// The region, with the selector that chose it and the reason for each inlining decision.
std::string printSelection(const Vm& vm, const Selection& selection,
                           RegionDetail detail = RegionDetail::Full);

}  // namespace tierup
