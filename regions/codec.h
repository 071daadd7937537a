// A region as bytes, for worker processes and the cache. Only the same build reads them.
#pragma once

#include <string>
#include <string_view>

#include "regions/region.h"

namespace tierup {

std::string encodeRegion(const Region& region);

/// Throws InvalidInput if the bytes are not one whole region. checkRegion checks what it holds.
Region decodeRegion(std::string_view bytes);

/// Equal for two regions exactly when they differ in nothing but names, weights and `truncated`.
std::string regionIdentity(const Region& region);

}  // namespace tierup
