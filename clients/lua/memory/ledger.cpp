#include "clients/lua/memory/ledger.h"

#include <malloc.h>

#include <atomic>
#include <cstdlib>
#include <new>

namespace tierup::lua::ledger {
namespace {

/// Machine code is not counted. It comes to about a quarter of what is.
constexpr size_t kAllowedBytes = size_t{5} << 20U;
constexpr size_t kHeapFraction = 48;

std::atomic<size_t> held;
std::atomic<size_t> heaps;

size_t costOf(void* block) {
  return block != nullptr ? malloc_usable_size(block) + sizeof(size_t) : 0;
}

}  // namespace

Charge::Charge(size_t bytes) : bytes_(bytes) { held += bytes; }

Charge::~Charge() { held -= bytes_; }

Credit::~Credit() { heaps -= peak_; }

void Credit::updatePeak(size_t bytes) {
  if (bytes > peak_) {
    heaps += bytes - peak_;
    peak_ = bytes;
  }
}

bool hasRoomFor(size_t bytes, int percent) { return couldHold(held + bytes, percent); }

bool couldHold(size_t bytes, int percent) {
  return bytes * 100 <= (kAllowedBytes + (heaps / kHeapFraction)) * percent;
}

}  // namespace tierup::lua::ledger

// These are not exported, so a host and its modules keep their own.

void* operator new(size_t size, const std::nothrow_t&) noexcept {
  void* block = std::malloc(size);
  tierup::lua::ledger::held += tierup::lua::ledger::costOf(block);
  return block;
}

void* operator new(size_t size) {
  void* block = operator new(size, std::nothrow);
  return block != nullptr ? block : throw std::bad_alloc();
}

void operator delete(void* block) noexcept {
  tierup::lua::ledger::held -= tierup::lua::ledger::costOf(block);
  std::free(block);
}

void operator delete(void* block, size_t) noexcept { operator delete(block); }
