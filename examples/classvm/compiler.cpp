// Tokens to bytecode, by recursive descent.
//
//   statement   let NAME = expression;            print expression;      return [expression];
//               fn NAME(NAME, ...) block          NAME = expression;     expression;
//               class NAME(FIELD, ...) { fn... }  expression.FIELD = expression;
//               if expression block [else block]  while expression block
//   expression  NUMBER  nil  true  false  NAME  this  (expression)  fn (NAME, ...) block
//               f(x, ...)  x.FIELD  x.METHOD(x, ...)  !x  -x  * /  + -  < > ==
//
// A variable that a closure captures lives in a cell. That is known only after its declaration, so
// the source is compiled twice, and the first pass finds those variables.
#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <stdexcept>
#include <utility>

#include "lexer.h"
#include "program.h"

namespace {

class Compiler {
 public:
  Compiler(const std::vector<Token>& tokens, std::set<size_t>& captured)
      : tokens_(tokens), captured_(captured) {}

  Program run() && {
    beginFunction("main", "");
    while (tokens_[next_].kind != Token::Kind::End) {
      statement();
    }
    returnNil();
    return std::move(program_);
  }

 private:
  static constexpr int kMaxNesting = 200;

  struct Variable {
    std::string name;
    /// The position of the token that declares it.
    size_t origin;
    int slot;
  };
  /// A function in the making.
  struct Scope {
    Function* function;
    std::vector<Variable> variables;
    std::vector<Variable> captures;
    int depth = 0;
    int blocks = 0;
  };

  // Tokens

  void require(bool condition, const std::string& problem) const {
    if (!condition) {
      throw std::runtime_error("line " + std::to_string(tokens_[next_].line) + ": " + problem);
    }
  }
  [[nodiscard]] bool sees(const std::string& text, size_t ahead = 0) const {
    return next_ + ahead < tokens_.size() && tokens_[next_ + ahead].text == text;
  }
  bool accept(const std::string& text) { return sees(text) && ++next_ != 0; }
  void expect(const std::string& text) {
    require(accept(text), "expected " + text + ", not " + tokens_[next_].text);
  }
  const std::string& name() {
    require(tokens_[next_].kind == Token::Kind::Name,
            "expected a name, not " + tokens_[next_].text);
    return tokens_[next_++].text;
  }
  int numberOf(const std::string& text) {
    std::vector<std::string>& names = program_.names;
    if (std::ranges::count(names, text) == 0) {
      require(names.size() < kMaxNames, "too many names");
      names.push_back(text);
    }
    return static_cast<int>(std::ranges::find(names, text) - names.begin());
  }
  /// A list in parentheses. Gives its length.
  template <typename Item>
  int list(const Item& item) {
    expect("(");
    int count = 0;
    for (; !accept(")"); ++count) {
      if (count > 0) {
        expect(",");
      }
      item();
    }
    return count;
  }

  // Code

  Scope& scope() { return scopes_.back(); }
  std::vector<Instruction>& code() { return scope().function->code; }
  int here() { return static_cast<int>(code().size()); }
  void grow(int slots) {
    scope().depth += slots;
    require(scope().depth <= kMaxDepth, "too many variables or operands");
  }
  int emit(Op op, int pops, int index = 0, Value constant = kNil) {
    code().push_back({op, static_cast<uint8_t>(pops), static_cast<uint8_t>(scope().depth), index,
                      tokens_[next_ > 0 ? next_ - 1 : 0].line, constant});
    grow((hasResult(op) ? 1 : 0) - pops);
    return here() - 1;
  }
  void constant(Value value) { emit(Op::Constant, 0, 0, value); }
  void land(int jump) { code()[jump].index = here(); }
  void returnNil() {
    constant(kNil);
    emit(Op::Return, 1);
  }

  // Variables

  bool isAtTop() { return scopes_.size() == 1 && scope().blocks == 0; }

  /// Names the top of the stack.
  void declare(const std::string& text, size_t origin) {
    scope().variables.push_back({text, origin, scope().depth - 1});
    if (captured_.contains(origin)) {
      emit(Op::NewCell, 1);
    }
  }

  /// Null for a global.
  const Variable* find(const std::string& text, size_t level) {
    Scope& own = scopes_[level];
    const auto local =
        std::ranges::find(own.variables.rbegin(), own.variables.rend(), text, &Variable::name);
    if (local != own.variables.rend()) {
      return &*local;
    }
    const auto known = std::ranges::find(own.captures, text, &Variable::name);
    if (known != own.captures.end()) {
      return &*known;
    }
    const Variable* outer = level > 0 ? find(text, level - 1) : nullptr;
    if (outer == nullptr) {
      return nullptr;
    }
    captured_.insert(outer->origin);
    // A capture's slot is below 0.
    own.captures.push_back({text, outer->origin, ~static_cast<int>(own.captures.size())});
    return &own.captures.back();
  }

  /// Pushes its cell, if it has one, or else its value.
  void pushStorage(const Variable& variable) {
    emit(variable.slot < 0 ? Op::GetCapture : Op::GetLocal, 0,
         variable.slot < 0 ? ~variable.slot : variable.slot);
  }

  void read(const std::string& text) {
    const Variable* variable = find(text, scopes_.size() - 1);
    if (variable == nullptr) {
      emit(Op::GetGlobal, 0, numberOf(text));
      return;
    }
    pushStorage(*variable);
    if (captured_.contains(variable->origin)) {
      emit(Op::GetCell, 1);
    }
  }

  void write(const std::string& text) {
    const Variable* variable = find(text, scopes_.size() - 1);
    if (variable == nullptr) {
      emit(Op::SetGlobal, 1, numberOf(text));
    } else if (captured_.contains(variable->origin)) {
      pushStorage(*variable);
      emit(Op::SetCell, 2);
    } else {
      emit(Op::SetLocal, 1, variable->slot);
    }
  }

  /// A function or a class, which may refer to itself.
  void define(void (Compiler::*value)(const std::string&)) {
    const std::string& text = name();
    if (isAtTop()) {
      (this->*value)(text);
      emit(Op::DefineGlobal, 1, numberOf(text));
    } else {
      constant(kNil);
      declare(text, next_ - 1);
      (this->*value)(text);
      write(text);
    }
  }

  // Functions and classes

  void beginFunction(const std::string& text, const std::string& firstSlot) {
    scopes_.push_back({&program_.functions.emplace_back()});
    scope().function->name = text;
    addParameter(firstSlot, next_);
  }

  void addParameter(const std::string& text, size_t origin) {
    scope().variables.push_back({text, origin, scope().depth});
    grow(1);
  }

  void closure(const std::string& text, const std::string& firstSlot) {
    const int number = static_cast<int>(program_.functions.size());
    beginFunction(text, firstSlot);
    scope().function->arity = list([&] {
      const size_t origin = next_;
      addParameter(name(), origin);
    });
    for (const Variable& parameter : scope().variables) {
      if (captured_.contains(parameter.origin)) {
        pushStorage(parameter);
        emit(Op::NewCell, 1);
        emit(Op::SetLocal, 1, parameter.slot);
      }
    }
    block();
    returnNil();
    const std::vector<Variable> captures = scope().captures;
    scopes_.pop_back();
    for (const Variable& capture : captures) {
      pushStorage(*find(capture.name, scopes_.size() - 1));
    }
    emit(Op::NewClosure, static_cast<int>(captures.size()), number);
  }

  void function(const std::string& text) { closure(text, ""); }

  void classBody(const std::string& text) {
    const int number = static_cast<int>(program_.layouts.size());
    Layout& layout = program_.layouts.emplace_back();
    layout.name = text;
    list([&] { layout.fields[numberOf(name())] = layout.fieldCount++; });
    expect("{");
    int methods = 0;
    while (!accept("}")) {
      expect("fn");
      const std::string& method = name();
      layout.methods[numberOf(method)] = methods++;
      closure(text + "." + method, "this");
    }
    emit(Op::NewClass, methods, number);
  }

  // Statements

  void block() {
    expect("{");
    require(++nesting_ < kMaxNesting, "too deeply nested");
    const size_t outer = scope().variables.size();
    ++scope().blocks;
    while (!accept("}")) {
      statement();
    }
    --scope().blocks;
    for (; scope().variables.size() > outer; scope().variables.pop_back()) {
      emit(Op::Pop, 1);
    }
    --nesting_;
  }

  void statement() {
    if (accept("fn")) {
      define(&Compiler::function);
    } else if (accept("class")) {
      define(&Compiler::classBody);
    } else if (accept("if")) {
      expression();
      int jump = emit(Op::JumpUnless, 1);
      block();
      if (accept("else")) {
        land(std::exchange(jump, emit(Op::Jump, 0)));
        block();
      }
      land(jump);
    } else if (accept("while")) {
      const int start = here();
      expression();
      const int jump = emit(Op::JumpUnless, 1);
      block();
      emit(Op::Loop, 0, start);
      land(jump);
    } else {
      simpleStatement();
      expect(";");
    }
  }

  void simpleStatement() {
    const size_t origin = next_ + 1;
    if (accept("let")) {
      const std::string& text = name();
      expect("=");
      expression();
      if (isAtTop()) {
        emit(Op::DefineGlobal, 1, numberOf(text));
      } else {
        declare(text, origin);
      }
    } else if (accept("print")) {
      expression();
      emit(Op::Print, 1);
    } else if (accept("return")) {
      sees(";") ? constant(kNil) : expression();
      emit(Op::Return, 1);
    } else if (sees("=", 1)) {
      const std::string& text = name();
      expect("=");
      expression();
      write(text);
    } else {
      expression();
      if (code().back().op == Op::GetField && accept("=")) {
        const int field = code().back().index;
        code().pop_back();
        expression();
        emit(Op::SetField, 2, field);
      } else {
        emit(Op::Pop, 1);
      }
    }
  }

  // Expressions

  void expression() { binary(0); }

  void binary(int lowest) {
    static const std::map<std::string, std::pair<Op, int>> kOperators{
        {"==", {Op::Equal, 0}}, {"<", {Op::Less, 0}},     {">", {Op::Greater, 0}},
        {"+", {Op::Add, 1}},    {"-", {Op::Subtract, 1}}, {"*", {Op::Multiply, 2}},
        {"/", {Op::Divide, 2}}};
    unary();
    for (auto found = kOperators.find(tokens_[next_].text);
         found != kOperators.end() && found->second.second >= lowest;
         found = kOperators.find(tokens_[next_].text)) {
      ++next_;
      binary(found->second.second + 1);
      emit(found->second.first, 2);
    }
  }

  void unary() {
    require(++nesting_ < kMaxNesting, "too deeply nested");
    if (accept("!")) {
      unary();
      emit(Op::Not, 1);
    } else if (accept("-")) {
      constant(Value::of(-1.0));
      unary();
      emit(Op::Multiply, 2);
    } else {
      primary();
      suffixes();
    }
    --nesting_;
  }

  void suffixes() {
    const auto operands = [&] { return 1 + list([&] { expression(); }); };
    while (sees("(") || sees(".")) {
      if (!accept(".")) {
        emit(Op::Call, operands());
      } else if (const int member = numberOf(name()); sees("(")) {
        emit(Op::Invoke, operands(), member);
      } else {
        emit(Op::GetField, 1, member);
      }
    }
  }

  void primary() {
    if (const Token& token = tokens_[next_]; token.kind == Token::Kind::Number) {
      double number = 0;
      const char* end = token.text.data() + token.text.size();
      const auto [stop, error] = std::from_chars(token.text.data(), end, number);
      require(stop == end && error == std::errc(), token.text + " is no number");
      ++next_;
      constant(Value::of(number));
    } else if (accept("nil")) {
      constant(kNil);
    } else if (accept("true") || accept("false")) {
      constant(Value::of(token.text == "true"));
    } else if (accept("fn")) {
      function("fn");
    } else if (accept("(")) {
      expression();
      expect(")");
    } else {
      read(name());
    }
  }

  const std::vector<Token>& tokens_;
  /// The origins of the variables that live in cells.
  std::set<size_t>& captured_;
  size_t next_ = 0;
  int nesting_ = 0;
  Program program_;
  std::vector<Scope> scopes_;
};

}  // namespace

Program compile(const std::string& source) {
  const std::vector<Token> tokens = tokenize(source);
  std::set<size_t> captured;
  Compiler(tokens, captured).run();
  return Compiler(tokens, captured).run();
}
