#pragma once

namespace tierup::sdk {

/// Each call of `dlopen` and its kin drops the thread's pending error, and frees the text that
/// `dlerror` last gave. This sets both aside for a scope.
class KeepDlerror {
 public:
  KeepDlerror();
  ~KeepDlerror();
  KeepDlerror(const KeepDlerror&) = delete;
  KeepDlerror& operator=(const KeepDlerror&) = delete;

 private:
  /// Null if the C library has no such variable.
  void** state_ = nullptr;
  void* saved_ = nullptr;
};

}  // namespace tierup::sdk
