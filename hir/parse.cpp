#include <algorithm>
#include <charconv>
#include <cstddef>
#include <map>
#include <stdexcept>
#include <utility>

#include "hir/analysis/order.h"
#include "hir/edit.h"
#include "hir/text.h"
#include "regions/body_text.h"
#include "regions/invalid_input.h"

namespace tierup::hir {
namespace {

constexpr uint32_t kMaxFunctions = 1U << 16U;

/// The tokens of one line, and a position among them.
class Line {
 public:
  Line(size_t number, std::string_view text) : number_(number) {
    constexpr std::string_view kBlanks = " \t\r,";
    constexpr std::string_view kBreaks = " \t\r,[]():=;@";
    text = text.substr(0, text.find('#'));
    for (size_t start = text.find_first_not_of(kBlanks); start != std::string_view::npos;) {
      constexpr std::string_view kNan = "nan:0x";
      const size_t prefix = text.substr(start).starts_with(kNan) ? kNan.size() : 0;
      const size_t end = std::max(text.find_first_of(kBreaks, start + prefix), start + 1);
      tokens_.push_back(text.substr(start, end - start));
      start = text.find_first_not_of(kBlanks, end);
    }
  }

  [[noreturn]] void fail(const std::string& message) const {
    throw std::runtime_error("line " + std::to_string(number_) + ": " + message);
  }
  [[nodiscard]] std::string_view peek(size_t ahead = 0) const {
    return position_ + ahead < tokens_.size() ? tokens_[position_ + ahead] : "";
  }
  [[nodiscard]] bool atEnd() const { return peek().empty(); }
  [[nodiscard]] bool assigns() const { return std::ranges::count(tokens_, "=") != 0; }
  [[nodiscard]] bool isBlockHead() const { return peek(1) == ":" && !assigns(); }

  std::string_view take() {
    if (atEnd()) {
      fail("the line ends too early");
    }
    return tokens_[position_++];
  }
  bool accept(std::string_view token) {
    const bool matches = peek() == token;
    position_ += matches ? 1 : 0;
    return matches;
  }
  void expect(std::string_view token) {
    if (!accept(token)) {
      unexpected(token.empty() ? "the end of the line" : '`' + std::string(token) + '`', peek());
    }
  }
  [[noreturn]] void unexpected(const std::string& wanted, std::string_view found) const {
    fail("expected " + wanted + ", found `" + std::string(found) + '`');
  }

  template <typename Number>
  Number number(std::string_view prefix = "") {
    const std::string_view token = take();
    const char* end = token.data() + token.size();
    Number value{};
    if (token.starts_with(prefix)) {
      const auto result = std::from_chars(token.data() + prefix.size(), end, value);
      if (result.ec == std::errc{} && result.ptr == end) {
        return value;
      }
    }
    unexpected(prefix.empty() ? "a number" : '`' + std::string(prefix) + "` and a number", token);
  }

  int64_t immediate(const Vm& vm, char letter) {
    try {
      return parseImmediate(vm, letter, take());
    } catch (const InvalidInput& error) {
      fail(error.what());
    }
  }

  Opcode opcode() {
    const std::string_view token = take();
    const auto* row = std::ranges::find(kOpTable, token, &OpInfo::text);
    if (row == kOpTable.end() || row->has(op_flags::BODY)) {
      unexpected("an op of HIR", token);
    }
    return static_cast<Opcode>(row - kOpTable.begin());
  }

 private:
  size_t number_;
  std::vector<std::string_view> tokens_;
  size_t position_ = 0;
};

/// Names are bound in a first sweep, so that any line can refer to a later one.
class Parser {
 public:
  Parser(const Vm& vm, std::string_view text) : vm_(vm) {
    graph_.vm = &vm;
    for (size_t number = 1; !text.empty(); ++number) {
      const size_t end = std::min(text.find('\n'), text.size());
      Line line(number, text.substr(0, end));
      text.remove_prefix(std::min(end + 1, text.size()));
      if (!line.atEnd()) {
        declare(std::move(line));
      }
    }
    if (graph_.blocks.empty()) {
      throw std::runtime_error("the text has no block");
    }
  }

  Graph finish() && {
    for (uint32_t i = 0; i < lines_.size(); ++i) {
      parseInstr(lines_[i], ValueId{i});
    }
    for (uint32_t i = 0; i < lines_.size(); ++i) {
      if (graph_.instrs[i].opcode == Opcode::Phi) {
        parsePhiOperands(lines_[i], graph_.instrs[i]);
      }
      lines_[i].expect("");
    }
    for (const BlockId block : BlockOrder(graph_)) {
      for (const ValueId id : graph_[block].instrs) {
        if (graph_[id].rep == Rep::None) {
          deriveResult(graph_, graph_[id]);
        }
      }
    }
    return std::move(graph_);
  }

 private:
  template <typename Id>
  using Names = std::map<std::string_view, Id>;

  template <typename Id>
  static void bind(Line& line, Names<Id>& names, Id id) {
    if (const std::string_view name = line.take(); !names.emplace(name, id).second) {
      line.fail('`' + std::string(name) + "` is defined twice");
    }
  }
  template <typename Id>
  static Id lookUp(Line& line, const Names<Id>& names) {
    const std::string_view name = line.take();
    const auto found = names.find(name);
    if (found == names.end()) {
      line.fail('`' + std::string(name) + "` is not defined");
    }
    return found->second;
  }

  uint32_t parseFunction(Line& line) {
    const auto function = line.number<uint32_t>("f");
    if (function >= kMaxFunctions) {
      line.fail("the function's number is too large");
    }
    graph_.functions.resize(std::max<size_t>(graph_.functions.size(), function + 1));
    return function;
  }

  void declare(Line line) {
    if (line.isBlockHead()) {
      bind(line, blocks_, addBlock(graph_));
      line.expect(":");
      graph_.blocks.back().weight = line.accept("weight") ? line.number<double>() : 0;
      line.expect("");
    } else if (!line.assigns() && line.accept("function")) {
      const uint32_t function = parseFunction(line);
      line.expect("frame_size");
      graph_.functions[function].frameSize = line.number<uint32_t>();
      line.expect("position");
      graph_.functions[function].position = line.number<uint32_t>();
      line.expect("");
    } else if (graph_.blocks.empty()) {
      line.fail("an instruction comes before the first block");
    } else {
      const ValueId id = append(graph_, static_cast<BlockId>(graph_.blocks.size() - 1), {});
      if (line.assigns()) {
        bind(line, values_, id);
        parseAnnotation(line, graph_[id]);
        line.expect("=");
      }
      lines_.push_back(std::move(line));
    }
  }

  void parseAnnotation(Line& line, Instr& instr) const {
    if (line.accept(":")) {
      instr.rep = static_cast<Rep>(line.immediate(vm_, 'r'));
    }
    if (instr.rep == Rep::Value) {
      instr.type =
          line.peek() == "=" ? vm_.anyType() : static_cast<TypeSet>(line.immediate(vm_, 't'));
    }
  }

  /// The opcode and the immediates of an instruction or a recipe's step.
  template <typename Target>
  void parseHead(Line& line, Target& target) const {
    target.opcode = line.opcode();
    const OpInfo& row = info(target.opcode);
    for (size_t i = 0; i < row.immediates.size(); ++i) {
      target.immediates.at(i) = line.immediate(vm_, row.immediates[i]);
    }
  }

  void parseState(Line& line, Instr& state) {
    StateLayout layout;
    while (!line.accept("[")) {
      FrameLayout& frame = layout.frames.emplace_back();
      frame.function = parseFunction(line);
      line.expect("@");
      frame.offset = line.number<uint32_t>();
      frame.base = line.accept("base") ? line.number<uint32_t>() : 0;
      frame.word = line.accept("word") ? line.number<int64_t>() : 0;
    }
    while (!line.accept("]")) {
      layout.slots.push_back(line.number<uint32_t>());
      line.expect(":");
      state.operands.push_back(lookUp(line, values_));
    }
    while (line.accept("copy")) {
      SlotCopy& copy = layout.copies.emplace_back(line.number<uint32_t>());
      line.expect(":");
      copy.from = line.number<uint32_t>();
    }
    while (line.accept("retain")) {
      state.operands.push_back(lookUp(line, values_));
    }
    imm::layout.raw(state) = intern(graph_.layouts, std::move(layout));
  }

  void parseRecipe(Line& line, Instr& instr) {
    Recipe recipe;
    line.expect("(");
    do {
      RecipeStep& step = recipe.emplace_back();
      parseHead(line, step);
      while (line.peek().starts_with('$')) {
        step.operands.push_back(line.number<uint32_t>("$"));
      }
    } while (line.accept(";"));
    line.expect(")");
    imm::recipe.raw(instr) = intern(graph_.recipes, std::move(recipe));
  }

  template <typename Item>
  static int64_t intern(std::vector<Item>& items, Item item) {
    const int64_t position = std::ranges::find(items, item) - items.begin();
    if (position == std::ssize(items)) {
      items.push_back(std::move(item));
    }
    return position;
  }

  void parseOperands(Line& line, Instr& instr) const {
    while (!line.atEnd() && line.peek() != "state" && line.peek() != "->" && line.peek() != "(") {
      instr.operands.push_back(lookUp(line, values_));
    }
    const OpInfo& row = info(instr.opcode);
    if (!row.isVariadic() && instr.opcode != Opcode::Virtual &&
        instr.operands.size() != row.operands.size()) {
      line.fail('`' + std::string(row.text) + "` takes " + std::to_string(row.operands.size()) +
                " operands");
    }
  }

  /// All but a phi's operands, which wait for the edges.
  void parseInstr(Line& line, ValueId id) {
    Instr& instr = graph_[id];
    parseHead(line, instr);
    if (instr.opcode == Opcode::Phi) {
      if (instr.rep == Rep::None) {
        line.fail("a phi needs a Rep, as in `v1: int = phi`");
      }
      return;
    }
    if (instr.opcode == Opcode::State) {
      parseState(line, instr);
    } else {
      parseOperands(line, instr);
    }
    if (instr.opcode == Opcode::Virtual) {
      parseRecipe(line, instr);
    }
    if (line.accept("state")) {
      instr.state = lookUp(line, values_);
    }
    if (line.accept("->")) {
      do {
        addEdge(graph_, instr.block, lookUp(line, blocks_));
      } while (!line.atEnd());
    }
  }

  void parsePhiOperands(Line& line, Instr& phi) const {
    phi.operands.assign(graph_[phi.block].predecessors.size(), kNoValue);
    for (size_t i = 0; i < phi.operands.size(); ++i) {
      if (line.atEnd()) {
        line.fail("a phi needs an operand for each predecessor");
      }
      const std::string_view from = line.peek();
      const size_t position = predecessorIndex(graph_, lookUp(line, blocks_), phi.block);
      if (position == phi.operands.size() || phi.operands[position] != kNoValue) {
        line.unexpected("another predecessor", from);
      }
      phi.operands[position] = lookUp(line, values_);
    }
  }

  const Vm& vm_;
  Graph graph_;
  /// One for each instruction.
  std::vector<Line> lines_;
  Names<ValueId> values_;
  Names<BlockId> blocks_;
};

}  // namespace

Graph parse(const Vm& vm, std::string_view text) { return Parser(vm, text).finish(); }

}  // namespace tierup::hir
