#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include "hir/analysis/order.h"
#include "hir/edit.h"
#include "hir/text.h"
#include "regions/body_text.h"

namespace tierup::hir {
namespace {

constexpr uint32_t kUnnumbered = UINT32_MAX;

template <typename Item>
bool inRange(const Item& items, int64_t position) {
  return position >= 0 && position < std::ssize(items);
}

/// The texts of `count` items, between separators.
template <typename TextOf>
std::string joined(size_t count, const TextOf& textOf, std::string_view separator = ", ") {
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    text += i == 0 ? "" : separator;
    text += textOf(i);
  }
  return text;
}

void addWord(std::string& line, const std::string& word) {
  if (!word.empty()) {
    line += ' ';
    line += word;
  }
}

class Printer {
 public:
  explicit Printer(const Graph& graph)
      : graph_(graph),
        vm_(*graph.vm),
        blockNumbers_(graph.blocks.size(), kUnnumbered),
        valueNumbers_(graph.instrs.size(), kUnnumbered) {}

  Listing list() {
    const std::vector<BlockId> blocks = numberAll();
    Listing listing;
    for (const BlockId block : blocks) {
      Listing::Entry entry{.block = block, .name = name(block)};
      for (const ValueId id : graph_[block].instrs) {
        entry.lines.push_back(line(block, id));
      }
      listing.entries.push_back(std::move(entry));
    }
    return listing;
  }

 private:
  std::vector<BlockId> numberAll() {
    const BlockOrder order(graph_);
    std::vector<BlockId> blocks = order.blocks();
    for (uint32_t i = 0; i < graph_.blocks.size(); ++i) {
      if (!order.reaches(BlockId{i}) && !graph_.blocks[i].instrs.empty()) {
        blocks.push_back(BlockId{i});
      }
    }
    uint32_t values = 0;
    for (uint32_t i = 0; i < blocks.size(); ++i) {
      blockNumbers_[index(blocks[i])] = i;
      for (const ValueId id : graph_[blocks[i]].instrs) {
        if (graph_[id].rep != Rep::None || graph_[id].opcode == Opcode::State) {
          valueNumbers_[index(id)] = values++;
        }
      }
    }
    return blocks;
  }

  static std::string numbered(char prefix, const std::vector<uint32_t>& numbers, uint32_t id) {
    const bool isKnown = id < numbers.size() && numbers[id] != kUnnumbered;
    return prefix + (isKnown ? std::to_string(numbers[id]) : "?");
  }
  [[nodiscard]] std::string name(BlockId id) const {
    return numbered('b', blockNumbers_, index(id));
  }
  [[nodiscard]] std::string name(ValueId id) const {
    return numbered('v', valueNumbers_, index(id));
  }
  template <typename Id>
  [[nodiscard]] std::string names(const std::vector<Id>& ids) const {
    return joined(ids.size(), [&](size_t i) { return name(ids[i]); });
  }

  [[nodiscard]] std::string head(Opcode opcode, const Immediates& immediates) const {
    const OpInfo& row = info(opcode);
    std::string text(row.text);
    for (size_t i = 0; i < std::min(row.immediates.size(), immediates.size()); ++i) {
      addWord(text, printImmediate(vm_, row.immediates[i], immediates[i]));
    }
    return text;
  }

  /// Whether the parser would derive this result by itself.
  [[nodiscard]] bool isImplied(const Instr& instr) const {
    const OpInfo& row = info(instr.opcode);
    const bool canDerive =
        instr.operands.size() + (row.isVariadic() ? 1 : 0) >= row.operands.size() &&
        std::ranges::all_of(instr.operands,
                            [&](ValueId id) { return index(id) < graph_.instrs.size(); }) &&
        (!imm::helper.isIn(instr) || inRange(vm_.helpers, imm::helper.raw(instr)));
    if (instr.opcode == Opcode::Phi || row.has(op_flags::BODY) || !canDerive) {
      return false;
    }
    Instr derived = instr;
    deriveResult(graph_, derived);
    return derived.rep == instr.rep && derived.type == instr.type;
  }

  [[nodiscard]] std::string result(ValueId id) const {
    const Instr& instr = graph_[id];
    if (valueNumbers_[index(id)] == kUnnumbered) {
      return "";
    }
    std::string text = name(id);
    if (!isImplied(instr)) {
      text += ": ";
      text += repName(instr.rep);
      if (instr.rep == Rep::Value && instr.type != vm_.anyType()) {
        addWord(text, printImmediate(vm_, 't', static_cast<int64_t>(instr.type)));
      }
    }
    return text + " = ";
  }

  [[nodiscard]] std::string phiOperands(BlockId block, const Instr& phi) const {
    const std::vector<BlockId>& predecessors = graph_[block].predecessors;
    std::vector<std::pair<uint32_t, std::string>> pairs;
    for (size_t i = 0; i < phi.operands.size(); ++i) {
      const BlockId from = i < predecessors.size() ? predecessors[i] : kNoBlock;
      pairs.emplace_back(from == kNoBlock ? kUnnumbered : blockNumbers_[index(from)],
                         name(from) + ' ' + name(phi.operands[i]));
    }
    std::ranges::sort(pairs);
    return joined(pairs.size(), [&](size_t i) { return pairs[i].second; });
  }

  static std::string frame(const FrameLayout& frame) {
    std::string text = 'f' + std::to_string(frame.function) + '@' + std::to_string(frame.offset);
    if (frame.base != 0) {
      text += " base " + std::to_string(frame.base);
    }
    if (frame.word != 0) {
      text += " word " + std::to_string(frame.word);
    }
    return text;
  }

  [[nodiscard]] std::string stateOperands(const Instr& state) const {
    const StateLayout& layout = graph_.layouts[imm::layout(state)];
    const auto slot = [&](size_t i) {
      return std::to_string(layout.slots[i]) + ": " + name(state.operands[i]);
    };
    const size_t slots = std::min(layout.slots.size(), state.operands.size());
    std::string text =
        joined(layout.frames.size(), [&](size_t i) { return frame(layout.frames[i]); }) + " [" +
        joined(slots, slot) + "]";
    for (const SlotCopy& copy : layout.copies) {
      text += fmt::format(" copy {}: {}", copy.to, copy.from);
    }
    for (size_t i = slots; i < state.operands.size(); ++i) {
      text += " retain " + name(state.operands[i]);
    }
    return text;
  }

  [[nodiscard]] std::string recipe(const Recipe& steps) const {
    const auto step = [&](size_t i) {
      const std::vector<uint32_t>& operands = steps[i].operands;
      std::string text = head(steps[i].opcode, steps[i].immediates);
      addWord(text,
              joined(operands.size(), [&](size_t j) { return '$' + std::to_string(operands[j]); }));
      return text;
    };
    return '(' + joined(steps.size(), step, "; ") + ')';
  }

  [[nodiscard]] std::string line(BlockId block, ValueId id) const {
    const Instr& instr = graph_[id];
    std::string text = result(id) + head(instr.opcode, instr.immediates);
    if (instr.opcode == Opcode::Phi) {
      addWord(text, phiOperands(block, instr));
    } else if (instr.opcode == Opcode::State && inRange(graph_.layouts, imm::layout.raw(instr))) {
      addWord(text, stateOperands(instr));
    } else {
      addWord(text, names(instr.operands));
    }
    if (instr.opcode == Opcode::Virtual && inRange(graph_.recipes, imm::recipe.raw(instr))) {
      addWord(text, recipe(graph_.recipes[imm::recipe(instr)]));
    }
    if (instr.state != kNoValue) {
      text += " state " + name(instr.state);
    }
    if (id == terminator(graph_, block) && !graph_[block].successors.empty()) {
      text += " -> " + names(graph_[block].successors);
    }
    return text;
  }

  const Graph& graph_;
  const Vm& vm_;
  std::vector<uint32_t> blockNumbers_;
  std::vector<uint32_t> valueNumbers_;
};

}  // namespace

Listing list(const Graph& graph) { return Printer(graph).list(); }

std::string print(const Graph& graph, const PrintOptions& options) {
  std::string text;
  for (size_t i = 0; i < graph.functions.size(); ++i) {
    const FunctionInfo& function = graph.functions[i];
    text += fmt::format("function f{} frame_size {} position {}\n", i, function.frameSize,
                        function.position);
  }
  for (const Listing::Entry& entry : list(graph).entries) {
    text += entry.name + ':';
    if (const double weight = graph[entry.block].weight; options.withWeights && weight != 0) {
      text += fmt::format(" weight {}", weight);
    }
    text += '\n';
    for (const std::string& line : entry.lines) {
      text += "  " + line + '\n';
    }
  }
  return text;
}

}  // namespace tierup::hir
