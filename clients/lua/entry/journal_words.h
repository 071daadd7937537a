// What a recording calls Lua's files and functions.
#pragma once

#include <array>
#include <string>

#include "clients/lua/profile/jit.h"

namespace tierup::lua {

/// Where a prototype came from. It allocates nothing, so a signal handler may use it.
class Chunk {
 public:
  explicit Chunk(const Proto* proto);

  [[nodiscard]] const char* file() const { return file_ != nullptr ? file_ : excerpt_.data(); }
  /// Null for a file.
  [[nodiscard]] const char* text() const { return text_; }

 private:
  const char* file_ = nullptr;
  const char* text_ = nullptr;
  /// The name of a chunk that was loaded from a string, and given none.
  std::array<char, LUA_IDSIZE> excerpt_{};
};

/// As a target of an instruction.
std::string nameOfFunction(const Proto* proto);

}  // namespace tierup::lua
