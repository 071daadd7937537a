#include "clients/sdk/callers.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace {

/// The smallest that a kernel has.
constexpr uintptr_t kPageSize = 4096;

/// The kernel copies the set of signals before it finds that -1 is no way to change the mask.
/// Unlike mincore, that tests the protection too, and no sandbox forbids the call.
bool isReadable(uintptr_t address) {
  constexpr size_t kSetSize = 8;
  return syscall(SYS_rt_sigprocmask, -1, address, nullptr, kSetSize) == -1 && errno == EINVAL;
}

}  // namespace

tierup_callers::tierup_callers(const tierup_journal_hooks* hooks, void* user,
                               tierup::sdk::FileNumbering& files)
    : files_(files) {
  if (hooks != nullptr && hooks->list_callers != nullptr) {
    hooks->list_callers(user, this);
  }
}

bool tierup_callers::add(const char* file, const char* text, uint32_t line) {
  if (size_ == numbers_.size()) {
    return false;
  }
  const std::optional<uint32_t> number = files_.numberOf(file, text);
  if (!number) {
    return true;
  }
  for (size_t n = 0; n < size_; n += 2) {
    if (numbers_[n] == *number) {
      return true;
    }
  }
  numbers_[size_++] = *number;
  numbers_[size_++] = line;
  return true;
}

bool tierup_callers::canRead(const void* address, size_t size) {
  const auto first = reinterpret_cast<uintptr_t>(address);
  if (first < kPageSize || first + size < first) {
    return false;
  }
  for (uintptr_t page = first / kPageSize; page <= (first + size - 1) / kPageSize; ++page) {
    uintptr_t& known = readablePages_[page % readablePages_.size()];
    if (known != page && !isReadable(page * kPageSize)) {
      return false;
    }
    known = page;
  }
  return true;
}

bool tierup_callers_add(tierup_callers* callers, const char* file, const char* text,
                        uint32_t line) {
  return callers->add(file, text, line);
}

bool tierup_callers_can_read(tierup_callers* callers, const void* address, size_t size) {
  return callers->canRead(address, size);
}
