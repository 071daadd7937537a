#include "clients/sdk/code/code_arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <system_error>

#include "clients/sdk/transport/ipc/mapping.h"
#include "proto/blob_place.h"

namespace tierup::sdk {
namespace {

/// Small, since a process may have many VMs, and may lock all that it maps.
constexpr size_t kSmallestChunk = size_t{128} << 10U;

/// The unit in which a chunk's pages are replaced. Each takes one of the process's mappings.
size_t window() { return ipc::roundUpToPage(size_t{32} << 10U); }

constexpr size_t roundUp(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

size_t footprint(size_t size) { return roundUp(std::max<size_t>(size, 1), blob::kCodeAlignment); }

/// Branch predictors do better on near targets. Below the program is free, since its heap grows up.
uintptr_t addressHint(size_t bytesMapped) {
  constexpr size_t kProgramAllowance = size_t{256} << 20U;
  const uintptr_t program = reinterpret_cast<uintptr_t>(&addressHint) / window() * window();
  // A chunk's object is larger than its code.
  const size_t distance = kProgramAllowance + (2 * bytesMapped);
  return program > distance ? program - distance : 0;
}

}  // namespace

std::span<std::byte> CodeArena::add(std::string_view code) {
  const size_t size = footprint(code.size());
  if (gapsBySize_.empty() || gapsBySize_.rbegin()->first < size) {
    mapChunk(size);
  }
  const auto [gapSize, start] = *gapsBySize_.lower_bound({size, nullptr});
  write(start, code);

  if (gapSize > size) {
    addGap(start + size, gapSize - size);
  }
  eraseGap(gaps_.find(start));
  bytesInUse_ += size;
  return {start, code.size()};
}

void CodeArena::describe(std::span<std::byte> code, const std::byte* function,
                         const std::byte* description) {
  chunkOf(code.data())->second.object.describe(code, function, description);
}

void CodeArena::remove(std::span<std::byte> code) noexcept {
  std::byte* start = code.data();
  std::byte* end = start + footprint(code.size());
  bytesInUse_ -= footprint(code.size());

  const auto chunk = chunkOf(start);
  chunk->second.object.forget({start, end});
  const std::byte* chunkStart = chunk->first;
  const size_t chunkSize = chunk->second.object.code().size();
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

CodeArena::Chunks::iterator CodeArena::chunkOf(std::byte* address) {
  return std::prev(chunks_.upper_bound(address));
}

// A page that was made writable might never be allowed to run again. So the new bytes go into a
// copy of the pages around them, which takes their place in one step once it is executable.
void CodeArena::write(std::byte* to, std::string_view code) {
  auto& [start, chunk] = *chunkOf(to);
  const auto offset = static_cast<size_t>(to - start);
  const size_t first = offset / window() * window();
  const size_t size = roundUp(offset + footprint(code.size()), window()) - first;
  void* copy = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (copy == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(), "cannot map code memory");
  }
  const size_t used = std::clamp(chunk.used, offset + code.size(), first + size);
  std::memcpy(copy, start + first, std::clamp(chunk.used, first, used) - first);
  std::memcpy(static_cast<std::byte*>(copy) + (offset - first), code.data(), code.size());
  // All of the copy is new to the caches, and another thread may run its older code at once.
  __builtin___clear_cache(static_cast<char*>(copy), static_cast<char*>(copy) + (used - first));
  if (mprotect(copy, size, PROT_READ | PROT_EXEC) != 0 ||
      mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start + first) == MAP_FAILED) {
    const int error = errno;
    munmap(copy, size);
    throw std::system_error(error, std::generic_category(), "cannot make code executable");
  }
  chunk.used = std::max(chunk.used, offset + code.size());
}

void CodeArena::mapChunk(size_t atLeast) {
  const size_t size = roundUp(std::max({atLeast, kSmallestChunk, bytesMapped_ / 4}), window());
  ChunkObject object(size, addressHint(bytesMapped_ + size));
  std::byte* start = object.code().data();
  chunks_.emplace(start, Chunk{std::move(object)});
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
