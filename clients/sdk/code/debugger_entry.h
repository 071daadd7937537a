// Tells a debugger of code, through GDB's JIT interface, which also works on a core dump.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tierup::sdk {

/// The interface's `jit_code_entry`.
struct DebuggerLink {
  DebuggerLink* next = nullptr;
  DebuggerLink* previous = nullptr;
  const char* object = nullptr;
  uint64_t size = 0;
};

/// While it lives, a debugger names the function's frames, and unwinds through them.
class DebuggerEntry {
 public:
  DebuggerEntry(std::string_view name, std::span<const std::byte> function,
                std::span<const std::byte> ehFrame);
  ~DebuggerEntry();
  DebuggerEntry(const DebuggerEntry&) = delete;
  DebuggerEntry& operator=(const DebuggerEntry&) = delete;

 private:
  /// An ELF file.
  std::string object_;
  DebuggerLink link_;
};

}  // namespace tierup::sdk
