#include "server/tool/explain/picture.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "server/tool/explain/causes.h"
#include "server/tool/explain/graphviz.h"
#include "server/tool/explain/words.h"

namespace tierup::server::explain {
namespace {

using nlohmann::json;

/// In pixels, for the font of page.css. Graphviz gets only sizes, never the program's text.
constexpr double kCharacterWidth = 6.7;
constexpr double kRowHeight = 15;
constexpr double kPadding = 12;
constexpr double kPixelsPerInch = 72;
constexpr size_t kLongestRow = 46;

std::string printWeight(double weight) {
  return weight >= 10 ? number(std::llround(std::min(weight, 1e18)))
                      : fmt::format("{:.2g}", weight);
}

class Painter {
 public:
  Painter(const RegionView& view, const Program& program)
      : view_(view), program_(program), vm_(*view.compile().vm) {
    size_t blocks = 0;
    for (const Instance& instance : view.region().instances) {
      firstNodes_.push_back(std::exchange(blocks, blocks + instance.blocks.size()));
    }
    steps_.resize(blocks);
    for (const Step& step : view.steps()) {
      steps_[firstNodes_[step.instance] + step.block].push_back(&step);
    }
  }

  json run() {
    for (uint32_t instance = 0; instance < firstNodes_.size(); ++instance) {
      for (uint32_t block = 0; block < blocksOf(instance).size(); ++block) {
        addNode(instance, block);
        addEdges(instance, block);
      }
    }
    // The limits trade a few crossings for time in a large graph.
    const json layout =
        json::parse(runDot("digraph { nslimit=2; mclimit=0.3; nodesep=0.3; ranksep=0.45;\n"
                           "node [shape=box, fixedsize=true, label=\"\"]; edge [arrowsize=0.7];\n" +
                           graph_ + "}"));
    for (const json& node : layout.at("objects")) {
      nodes_[std::stoul(node.at("name").get<std::string>())]["position"] = node.at("pos");
    }
    for (const json& edge : layout.value("edges", json::array())) {
      edges_[std::stoul(edge.at("id").get<std::string>())]["spline"] = edge.value("pos", "");
    }
    return {{"box", layout.at("bb")}, {"nodes", nodes_}, {"edges", edges_}};
  }

 private:
  [[nodiscard]] const std::vector<RegionBlock>& blocksOf(uint32_t instance) const {
    return view_.region().instances[instance].blocks;
  }
  void addRow(std::string_view kind, const std::string& text) {
    const json row{kind, shortened(text, kLongestRow), text};
    if (std::ranges::count(rows_, row) == 0) {
      rows_.push_back(row);
    }
  }

  void addNode(uint32_t instance, uint32_t index) {
    const RegionBlock& block = blocksOf(instance)[index];
    const Spot start{view_.functionOf(instance), block.offset};
    const Line line = program_.lineOf(start);
    const size_t node = firstNodes_[instance] + index;
    rows_.clear();
    addRow("title", fmt::format("weight {}, {}", printWeight(block.weight), program_.label(line)));
    if (instance != 0 && index == 0) {
      addRow("inlined", "inlined " + program_.title(start.function));
    }
    if (const std::string source = program_.text(line); !source.empty()) {
      addRow("source", source);
    }
    for (const Precondition& guard : block.preconditions) {
      addRow("guard", fmt::format("guard {} is {}", program_.nameOfSlot(start, guard.slot),
                                  nameOfTypes(vm_, guard.type)));
    }
    addBodyRows(steps_[node]);
    addExitRows(start.function, block, steps_[node]);

    size_t longest = 0;
    for (const json& row : rows_) {
      longest = std::max(longest, row[1].get<std::string>().size());
    }
    const double width = (static_cast<double>(longest) * kCharacterWidth) + kPadding;
    const double height = (static_cast<double>(rows_.size()) * kRowHeight) + kPadding;
    graph_ += fmt::format("{} [width={:.3f}, height={:.3f}];\n", node, width / kPixelsPerInch,
                          height / kPixelsPerInch);
    nodes_.push_back({{"rows", rows_},
                      {"size", {width, height}},
                      {"weight", block.weight},
                      {"isInlined", instance != 0},
                      {"line", {line.file, line.number}}});
  }

  void addBodyRows(const std::vector<const Step*>& steps) {
    size_t checks = 0;
    for (const Step* step : steps) {
      const Op& op = *step->op;
      if (op.opcode == Opcode::CallVm) {
        addRow("call", "calls " + vm_.helpers[imm::helper(op)].name);
      }
      const bool isGuess = op.opcode == Opcode::Guard && imm::exitKind(op) == ExitKind::Speculation;
      checks += isGuess || op.opcode == Opcode::GuardType ? 1 : 0;
    }
    if (checks > 0) {
      addRow("guard", counted(checks, "guard") + " in its body");
    }
  }

  void addExitRows(uint32_t function, const RegionBlock& block,
                   const std::vector<const Step*>& steps) {
    std::set<Spot> spots{{function, block.offset}};
    for (const Step* step : steps) {
      if (info(step->op->opcode).has(op_flags::EXITS)) {
        spots.insert(step->spot);
      }
    }
    for (const Successor& next : block.successors) {
      if (!next.block) {
        spots.insert({function, next.offset});
        addRow("leaves", fmt::format("{} {}", next.isTranslated ? "leaves for" : "never ran:",
                                     program_.label(program_.lineOf({function, next.offset}))));
      }
    }
    for (const auto& [index, exit] : view_.compile().exits) {
      if (spots.contains(exit.spot) && !exit.isHandover()) {
        addRow("exit", counted(exit.count, "exit") + ": " + causeOfExit(view_, program_, exit));
      }
    }
  }

  void addEdge(size_t from, size_t to, std::string_view kind, const std::string& label,
               double weight) {
    graph_ += fmt::format("{} -> {} [id={}];\n", from, to, edges_.size());
    edges_.push_back({{"kind", kind}, {"label", label}, {"weight", weight}});
  }

  void addEdges(uint32_t instance, uint32_t index) {
    const RegionBlock& block = blocksOf(instance)[index];
    const size_t first = firstNodes_[instance];
    for (const Successor& next : block.successors) {
      if (next.block) {
        addEdge(first + index, first + *next.block, "flow", printWeight(next.weight), next.weight);
      }
    }
    if (block.nextInChain) {
      addEdge(first + index, first + *block.nextInChain, "chain", "else", 0);
    }
    for (const InlinedCall& call : block.calls) {
      addEdge(first + index, firstNodes_[call.instance], "call", "inlined", 0);
    }
  }

  const RegionView& view_;
  const Program& program_;
  const Vm& vm_;
  /// For each instance, the node of its first block.
  std::vector<size_t> firstNodes_;
  /// For each node.
  std::vector<std::vector<const Step*>> steps_;
  std::vector<json> rows_;
  std::vector<json> nodes_;
  std::vector<json> edges_;
  std::string graph_;
};

}  // namespace

json pictureOf(const RegionView& view, const Program& program) {
  return Painter(view, program).run();
}

}  // namespace tierup::server::explain
