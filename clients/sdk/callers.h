// A VM's stack as its `list_callers` hook reports it. Nothing here allocates or locks, so a signal
// handler may use it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "clients/sdk/tierup_journal.h"

namespace tierup::sdk {

class FileNumbering {
 public:
  virtual ~FileNumbering() = default;
  /// The arguments are those of tierup_source. None if there is no room for another file.
  virtual std::optional<uint32_t> numberOf(const char* name, const char* text) = 0;
};

}  // namespace tierup::sdk

struct tierup_callers {
 public:
  static constexpr size_t kMostFiles = 128;

  /// Asks the hooks, which may be null.
  tierup_callers(const tierup_journal_hooks* hooks, void* user, tierup::sdk::FileNumbering& files);

  bool add(const char* file, const char* text, uint32_t line);
  bool canRead(const void* address, size_t size);
  /// As Sample.callers of journal.proto.
  [[nodiscard]] std::span<const uint32_t> numbers() const { return {numbers_.data(), size_}; }

 private:
  tierup::sdk::FileNumbering& files_;
  std::array<uint32_t, 2 * kMostFiles> numbers_{};
  size_t size_ = 0;
  /// Each by its number's remainder. Page 0 is never readable.
  std::array<uintptr_t, 32> readablePages_{};
};
