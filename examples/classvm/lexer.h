// Source text to tokens.
#pragma once

#include <string>
#include <vector>

struct Token {
  enum class Kind : unsigned char { Name, Number, Symbol, End };

  /// A keyword is a symbol.
  Kind kind;
  std::string text;
  int line;
};

/// The last is an End. `#` starts a comment.
std::vector<Token> tokenize(const std::string& source);
