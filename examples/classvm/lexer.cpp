#include "lexer.h"

#include <algorithm>
#include <cctype>
#include <set>

std::vector<Token> tokenize(const std::string& source) {
  const std::set<std::string> keywords{"class", "else",  "false",  "fn",   "if",   "let",
                                       "nil",   "print", "return", "true", "while"};
  std::vector<Token> tokens;
  int line = 1;
  for (auto next = source.begin(); next != source.end();) {
    const auto start = next++;
    const auto takeWhile = [&](bool (*belongs)(unsigned char)) {
      next = std::find_if_not(next, source.end(), belongs);
      return std::string(start, next);
    };
    const unsigned char first = *start;
    if (first == '#') {
      takeWhile([](unsigned char c) { return c != '\n'; });
    } else if (std::isspace(first)) {
      line += first == '\n' ? 1 : 0;
    } else if (std::isdigit(first)) {
      tokens.push_back({Token::Kind::Number,
                        takeWhile([](unsigned char c) { return std::isdigit(c) || c == '.'; }),
                        line});
    } else if (std::isalpha(first)) {
      const std::string word = takeWhile([](unsigned char c) { return std::isalnum(c) != 0; });
      tokens.push_back(
          {keywords.contains(word) ? Token::Kind::Symbol : Token::Kind::Name, word, line});
    } else {
      next += first == '=' && next != source.end() && *next == '=' ? 1 : 0;
      tokens.push_back({Token::Kind::Symbol, std::string(start, next), line});
    }
  }
  tokens.push_back({Token::Kind::End, "the end", line});
  return tokens;
}
