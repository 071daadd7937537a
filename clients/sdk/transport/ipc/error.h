#pragma once

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <string>

namespace tierup::ipc {

/// A fault in the user's set-up, which trying again does not cure.
struct Misconfiguration : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The text for an errno value.
inline std::string describeError(int code) {
  const char* text = strerrordesc_np(code);
  return text != nullptr ? text : "error " + std::to_string(code);
}

/// Throws "cannot ACTION: REASON".
template <typename Exception = std::runtime_error>
[[noreturn]] void throwCannot(const std::string& action, int code = errno) {
  throw Exception("cannot " + action + ": " + describeError(code));
}

/// Puts errno back at the end of a scope.
class KeepErrno {
 public:
  KeepErrno() = default;
  ~KeepErrno() { errno = saved_; }
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  KeepErrno(KeepErrno&&) = delete;
  KeepErrno& operator=(KeepErrno&&) = delete;

 private:
  int saved_ = errno;
};

}  // namespace tierup::ipc
