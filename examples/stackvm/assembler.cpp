#include <algorithm>
#include <charconv>
#include <limits>
#include <map>
#include <optional>
#include <stdexcept>

#include "program.h"

namespace {

struct Word {
  Op op;
  uint8_t pops;
  uint8_t pushes;
};

const std::map<std::string, Word> kWords{
    {"+", {Op::Add, 2, 1}},     {"-", {Op::Sub, 2, 1}},         {"*", {Op::Mul, 2, 1}},
    {"/", {Op::Div, 2, 1}},     {"%", {Op::Mod, 2, 1}},         {"sqrt", {Op::Sqrt, 1, 1}},
    {"<", {Op::Less, 2, 1}},    {"==", {Op::Equal, 2, 1}},      {"array", {Op::NewArray, 1, 1}},
    {"get", {Op::Get, 2, 1}},   {"put", {Op::Put, 3, 0}},       {"print", {Op::Print, 1, 0}},
    {"jump", {Op::Jump, 0, 0}}, {"unless", {Op::Unless, 1, 0}},
};

template <typename Number>
std::optional<Value> parse(std::string_view word) {
  Number number{};
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc() && end == word.end() ? std::optional(Value::of(number))
                                                   : std::nullopt;
}

std::optional<Value> parseConstant(const std::string& word) {
  if (word == "nil" || word == "true" || word == "false") {
    return word == "nil" ? Value() : Value::of(word == "true");
  }
  const std::optional<Value> integer = parse<int32_t>(word);
  return integer ? integer : parse<double>(word);
}

class Assembler {
 public:
  Program run(const std::string& name, std::istream& text) {
    for (std::string word; text >> word;) {
      read(word, text);
    }
    add({Op::Halt, 0, 0});
    for (const auto& [jump, label] : jumps_) {
      require(labels_.contains(label), "there is no label '" + label + "'");
      code_[jump].operand = labels_[label];
    }
    const auto locals = static_cast<uint32_t>(locals_.size());
    return {name, code_, locals, locals + deepest_};
  }

 private:
  static void require(bool holds, const std::string& complaint) {
    if (!holds) {
      throw std::runtime_error(complaint);
    }
  }

  void read(const std::string& word, std::istream& text) {
    if (word.starts_with('#')) {
      text.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    } else if (const std::optional<Value> constant = parseConstant(word)) {
      add({Op::Constant, 0, 1}).constant = *constant;
    } else if (kWords.contains(word)) {
      const Op op = add(kWords.at(word)).op;
      if (op == Op::Jump || op == Op::Unless) {
        text >> jumps_[code_.size() - 1];
        require(depth_ == 0, "a jump leaves values on the stack");
      }
    } else if (word.ends_with(':')) {
      labels_[word.substr(0, word.size() - 1)] = code_.size();
      require(depth_ == 0, "there are values on the stack at '" + word + "'");
    } else if (word.starts_with('=')) {
      add({Op::Store, 1, 0}).operand =
          locals_.try_emplace(word.substr(1), locals_.size()).first->second;
    } else {
      require(locals_.contains(word), "'" + word + "' is neither an instruction nor a local");
      add({Op::Load, 0, 1}).operand = locals_[word];
    }
  }

  Instruction& add(Word word) {
    require(depth_ >= word.pops, "instruction " + std::to_string(code_.size()) + " lacks operands");
    require(depth_ < UINT16_MAX, "the stack is too deep");
    code_.push_back({word.op, word.pops, depth_, 0, {}});
    depth_ += word.pushes - word.pops;
    deepest_ = std::max(deepest_, depth_);
    return code_.back();
  }

  std::vector<Instruction> code_;
  std::map<std::string, uint32_t> locals_;
  std::map<std::string, uint32_t> labels_;
  std::map<size_t, std::string> jumps_;
  uint16_t depth_ = 0;
  uint16_t deepest_ = 0;
};

}  // namespace

Program assemble(const std::string& name, std::istream& text) {
  return Assembler().run(name, text);
}
