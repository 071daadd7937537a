#include "hir/dot.h"

#include <cstddef>
#include <string_view>
#include <vector>

#include "hir/text.h"

namespace tierup::hir {
namespace {

/// One left-aligned line of a quoted label. Names come from the client, so they are escaped.
void addLine(std::string& label, std::string_view line) {
  for (const char c : line) {
    if (c == '"' || c == '\\') {
      label += '\\';
    }
    label += c;
    if (c == '&') {
      label += "amp;";
    }
  }
  label += "\\l";
}

}  // namespace

std::string printDot(const Graph& graph) {
  const Listing listing = list(graph);
  std::vector<std::string_view> names(graph.blocks.size());
  for (const Listing::Entry& entry : listing.entries) {
    names[index(entry.block)] = entry.name;
  }
  std::string text = "digraph hir {\n  node [shape=box, fontname=monospace];\n";
  for (const Listing::Entry& entry : listing.entries) {
    text += "  " + entry.name + " [label=\"";
    addLine(text, entry.name + ':');
    for (const std::string& line : entry.lines) {
      addLine(text, "  " + line);
    }
    text += "\"];\n";
    const std::vector<BlockId>& successors = graph[entry.block].successors;
    for (size_t i = 0; i < successors.size(); ++i) {
      text += "  " + entry.name + " -> ";
      text += names[index(successors[i])];
      if (successors.size() > 1) {
        text += i == 0 ? " [label=true]" : " [label=false]";
      }
      text += ";\n";
    }
  }
  return text + "}\n";
}

}  // namespace tierup::hir
