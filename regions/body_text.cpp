#include "regions/body_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <optional>
#include <unordered_map>
#include <utility>

#include "regions/invalid_input.h"

namespace tierup {
namespace {

using Name = std::string_view;

constexpr auto kRepNames = std::to_array<Name>({"none", "int", "float", "bool", "value"});
constexpr auto kWidthNames =
    std::to_array<Name>({"u8", "i8", "u16", "i16", "u32", "i32", "i64", "f64", "value"});
constexpr auto kExitNames =
    std::to_array<Name>({"speculation", "interrupt", "unseen", "boundary", "hot"});
constexpr Name kNanPrefix = "nan:";
constexpr Name kHexPrefix = "0x";

Name nameOf(Name name) { return name; }
Name nameOf(const OpInfo& row) { return row.text; }
template <typename Item>
Name nameOf(const Item& item) {
  return item.name;
}

template <typename List>
int64_t positionIn(const List& list, Name what, Name name) {
  const auto found = std::ranges::find(list, name, [](const auto& item) { return nameOf(item); });
  if (found == list.end()) {
    throw InvalidInput(fmt::format("{:?} is not {}", name, what));
  }
  return found - list.begin();
}

/// Gives what `use` makes of the list that this letter's immediates index, if there is one.
template <typename Result, typename Use>
std::optional<Result> withNames(const Vm& vm, char letter, Use use) {
  switch (letter) {
    case 'r':
      return use(kRepNames, "a rep");
    case 'w':
      return use(kWidthNames, "a width");
    case 'k':
      return use(kExitNames, "an exit kind");
    case 'y':
      return use(vm.types, "a leaf type");
    case 'c':
      return use(vm.classes, "a memory class");
    case 'h':
      return use(vm.helpers, "a helper");
    default:
      return std::nullopt;
  }
}

template <typename Number, typename... Base>
Number parseNumber(Name text, Base... base) {
  Number number{};
  const char* begin = std::to_address(text.begin());
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(begin, end, number, base...);
  if (error != std::errc() || stop != end) {
    throw InvalidInput(fmt::format("{:?} is not a number", text));
  }
  return number;
}

int64_t parseInteger(Name text) {
  if (text.starts_with(kHexPrefix)) {
    return static_cast<int64_t>(parseNumber<uint64_t>(text.substr(kHexPrefix.size()), 16));
  }
  return parseNumber<int64_t>(text);
}

std::string printTypeSet(const Vm& vm, TypeSet set) {
  if (set == 0 || set == vm.anyType()) {
    return set == 0 ? "never" : "any";
  }
  std::string text;
  for (; set != 0; set &= set - 1) {
    text += (text.empty() ? "" : "|") + printImmediate(vm, 'y', std::countr_zero(set));
  }
  return text;
}

TypeSet parseTypeSet(const Vm& vm, Name text) {
  if (text == "any" || text == "never") {
    return text == "any" ? vm.anyType() : 0;
  }
  TypeSet set = 0;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find('|', start), text.size());
    set |= TypeSet{1} << static_cast<unsigned>(
               positionIn(vm.types, "a leaf type", text.substr(start, end - start)));
    start = end + 1;
  }
  return set;
}

class BodyParser {
 public:
  explicit BodyParser(const Vm& vm) : vm_(vm) {}

  void parseLine(Name line) {
    rest_ = line.substr(0, line.find('#'));
    while (!peek().empty()) {
      if (!accept(";")) {
        parseStatement();
      }
    }
  }

  Body finish() { return std::move(body_); }

 private:
  static constexpr unsigned kMaxNesting = 64;

  /// Empty at the end of the line.
  Name peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r,"), rest_.size()));
    return rest_.substr(0, std::max<size_t>(rest_.find_first_of(" \t\r,;=()"), 1));
  }

  Name take() {
    const Name token = peek();
    rest_.remove_prefix(token.size());
    return token;
  }

  bool accept(Name token) { return peek() == token && !take().empty(); }

  void parseStatement() {
    const Name first = take();
    if (accept("=")) {
      const uint32_t op = parseOp(take(), 0);
      names_[first] = op;
    } else {
      parseOp(first, 0);
    }
    if (peek() == ")") {
      throw InvalidInput("`)` closes nothing");
    }
  }

  uint32_t parseOp(Name text, unsigned nesting) {
    Op op{static_cast<Opcode>(positionIn(kOpTable, "an op", text)), {}, {}};
    const OpInfo& row = info(op.opcode);
    for (const char letter : row.immediates) {
      op.immediates.push_back(parseImmediate(vm_, letter, take()));
    }
    while (!peek().empty() && peek() != ";" && peek() != ")") {
      op.operands.push_back(parseOperand(nesting));
    }
    if (!row.isVariadic() && op.operands.size() != row.operands.size()) {
      throw InvalidInput(fmt::format("`{}` takes {} operands, not {}", text, row.operands.size(),
                                     op.operands.size()));
    }
    body_.push_back(std::move(op));
    return static_cast<uint32_t>(body_.size() - 1);
  }

  uint32_t parseOperand(unsigned nesting) {
    if (!accept("(")) {
      const auto found = names_.find(peek());
      if (found == names_.end()) {
        throw InvalidInput(fmt::format("{:?} names no earlier op", peek()));
      }
      take();
      return found->second;
    }
    if (nesting == kMaxNesting) {
      throw InvalidInput(fmt::format("parentheses nest more than {} deep", kMaxNesting), true);
    }
    const uint32_t op = parseOp(take(), nesting + 1);
    if (!accept(")")) {
      throw InvalidInput("`)` is missing");
    }
    return op;
  }

  const Vm& vm_;
  Name rest_;
  Body body_;
  std::unordered_map<Name, uint32_t> names_;
};

bool hasResult(const Vm& vm, const Op& op) {
  const OpInfo& row = info(op.opcode);
  if (row.result == '?' && imm::helper.isIn(op)) {
    return vm.helpers.at(imm::helper(op)).result != Rep::None;
  }
  return row.result != '-';
}

}  // namespace

std::string_view repName(Rep rep) { return kRepNames.at(static_cast<size_t>(rep)); }

std::string printImmediate(const Vm& vm, char letter, int64_t value) {
  const auto bits = static_cast<uint64_t>(value);
  if (letter == 't') {
    return printTypeSet(vm, bits);
  }
  if (letter == 'd') {
    const auto number = std::bit_cast<double>(value);
    return std::isnan(number) ? fmt::format("{}{:#x}", kNanPrefix, bits)
                              : fmt::format("{}", number);
  }
  const auto name = withNames<std::string>(vm, letter, [&](const auto& list, Name /*what*/) {
    return bits < list.size() ? std::string(nameOf(list[bits])) : std::to_string(value);
  });
  return name ? *name : std::to_string(value);
}

int64_t parseImmediate(const Vm& vm, char letter, std::string_view text) {
  if (letter == 't') {
    return static_cast<int64_t>(parseTypeSet(vm, text));
  }
  if (letter == 'd') {
    return text.starts_with(kNanPrefix) ? parseInteger(text.substr(kNanPrefix.size()))
                                        : std::bit_cast<int64_t>(parseNumber<double>(text));
  }
  const auto position = withNames<int64_t>(
      vm, letter, [&](const auto& list, Name what) { return positionIn(list, what, text); });
  return position ? *position : parseInteger(text);
}

std::string printBody(const Vm& vm, const Body& body, std::string_view indent) {
  std::string text;
  for (size_t index = 0; index < body.size(); ++index) {
    const Op& op = body[index];
    const OpInfo& row = info(op.opcode);
    text += indent;
    if (hasResult(vm, op)) {
      text += fmt::format("v{} = ", index);
    }
    text += row.text;
    for (size_t position = 0; position < row.immediates.size(); ++position) {
      text += ' ' + printImmediate(vm, row.immediates[position], op.immediates.at(position));
    }
    for (const uint32_t operand : op.operands) {
      text += fmt::format(" v{}", operand);
    }
    text += '\n';
  }
  return text;
}

Body parseBody(const Vm& vm, std::string_view text) {
  BodyParser parser(vm);
  for (size_t line = 1; !text.empty(); ++line) {
    const size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
    try {
      parser.parseLine(text.substr(0, text.find('\n')));
    } catch (const InvalidInput& error) {
      throw InvalidInput(fmt::format("line {}: {}", line, error.what()), error.isLimit);
    }
    text.remove_prefix(length);
  }
  return parser.finish();
}

}  // namespace tierup
