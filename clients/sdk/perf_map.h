// Tells Linux's `perf` the names of regions, if TIERUP_PERF_MAP asks for that.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace tierup::sdk {

/// The name must be one line.
void addToPerfMap(std::span<const std::byte> code, std::string_view name);

}  // namespace tierup::sdk
