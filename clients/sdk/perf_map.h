// Tells Linux's `perf` the names of regions, if TIERUP_PERF_MAP asks for that.
#pragma once

#include <cstddef>
#include <string_view>

namespace tierup::sdk {

/// The name must be one line.
void addToPerfMap(const void* code, size_t size, std::string_view name);

}  // namespace tierup::sdk
