// A region's control flow graph, laid out for the page to draw.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "server/tool/explain/region_view.h"

namespace tierup::server::explain {

/// The size of the picture, its blocks with their rows of text, and its edges. Throws if Graphviz's
/// `dot` is missing or fails.
nlohmann::json pictureOf(const RegionView& view, const Program& program);

}  // namespace tierup::server::explain
