#include "clients/sdk/code/code_arena.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <system_error>

#include "proto/blob_place.h"

namespace tierup::sdk {
namespace {

constexpr size_t kChunkSize = size_t{1} << 20U;
constexpr int kExecutable = PROT_READ | PROT_EXEC;

constexpr size_t roundUp(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

size_t footprint(size_t size) { return roundUp(std::max<size_t>(size, 1), blob::kCodeAlignment); }

void protect(std::byte* start, size_t size, int protection) {
  const size_t intoPage = reinterpret_cast<uintptr_t>(start) % static_cast<size_t>(getpagesize());
  if (mprotect(start - intoPage, size + intoPage, protection) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot protect code memory");
  }
}

/// Branch predictors do better on near targets. Below the program is free, since its heap grows up.
void* addressHint(size_t bytesMapped) {
  constexpr size_t kProgramAllowance = 256 * kChunkSize;
  const uintptr_t program = reinterpret_cast<uintptr_t>(&addressHint) / kChunkSize * kChunkSize;
  const size_t distance = kProgramAllowance + bytesMapped;
  return program > distance ? reinterpret_cast<void*>(program - distance) : nullptr;
}

}  // namespace

CodeArena::~CodeArena() {
  for (const auto& [start, size] : chunks_) {
    munmap(start, size);
  }
}

std::span<std::byte> CodeArena::add(std::string_view code) {
  const size_t size = footprint(code.size());
  if (gapsBySize_.empty() || gapsBySize_.rbegin()->first < size) {
    mapChunk(size);
  }
  const auto [gapSize, start] = *gapsBySize_.lower_bound({size, nullptr});

  protect(start, size, PROT_READ | PROT_WRITE);
  std::memcpy(start, code.data(), code.size());
  protect(start, size, kExecutable);

  if (gapSize > size) {
    addGap(start + size, gapSize - size);
  }
  eraseGap(gaps_.find(start));
  bytesInUse_ += size;
  return {start, code.size()};
}

void CodeArena::remove(std::span<std::byte> code) noexcept {
  std::byte* start = code.data();
  std::byte* end = start + footprint(code.size());
  bytesInUse_ -= footprint(code.size());

  const auto chunk = std::prev(chunks_.upper_bound(start));
  const auto [chunkStart, chunkSize] = *chunk;
  if (const auto next = gaps_.find(end); next != gaps_.end() && end != chunkStart + chunkSize) {
    end += next->second;
    eraseGap(next);
  }
  if (const auto next = gaps_.lower_bound(start); next != gaps_.begin() && start != chunkStart) {
    if (const auto previous = std::prev(next); previous->first + previous->second == start) {
      start = previous->first;
      eraseGap(previous);
    }
  }

  const auto size = static_cast<size_t>(end - start);
  if (size == chunkSize) {
    munmap(start, size);
    chunks_.erase(chunk);
    bytesMapped_ -= size;
    return;
  }
  try {
    addGap(start, size);
  } catch (const std::bad_alloc&) {
    // With no memory to record it in, the space is lost until the arena goes.
    gaps_.erase(start);
  }
}

void CodeArena::mapChunk(size_t atLeast) {
  const size_t size = roundUp(atLeast, kChunkSize);
  void* memory =
      mmap(addressHint(bytesMapped_ + size), size, kExecutable, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(), "cannot map code memory");
  }
  auto* start = static_cast<std::byte*>(memory);
  chunks_.emplace(start, size);
  bytesMapped_ += size;
  addGap(start, size);
}

void CodeArena::addGap(std::byte* start, size_t size) {
  gaps_.emplace(start, size);
  gapsBySize_.emplace(size, start);
}

void CodeArena::eraseGap(Ranges::iterator gap) {
  gapsBySize_.erase({gap->second, gap->first});
  gaps_.erase(gap);
}

}  // namespace tierup::sdk
