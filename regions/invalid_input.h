// The error for input that breaks the wire contract.
#pragma once

#include <stdexcept>
#include <string>

namespace tierup {

/// The text starts with the path of the field at fault.
struct InvalidInput : std::runtime_error {
  explicit InvalidInput(const std::string& text, bool pastLimit = false)
      : std::runtime_error(text), isLimit(pastLimit) {}

  /// The input is well formed, but larger than a limit of limits.h.
  bool isLimit;
};

/// The client is of another version, or for another machine.
struct Mismatch : InvalidInput {
  using InvalidInput::InvalidInput;
};

}  // namespace tierup
