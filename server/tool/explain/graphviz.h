#pragma once

#include <string>

namespace tierup::server::explain {

/// Lays out a graph in the DOT language with the program `dot`, and returns its -Tjson0 output.
/// Throws if that is missing or fails.
std::string runDot(const std::string& graph);

}  // namespace tierup::server::explain
