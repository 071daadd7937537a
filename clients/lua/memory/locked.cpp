#include "clients/lua/memory/locked.h"

#include <pthread.h>
#include <sys/single_threaded.h>

#include <algorithm>
#include <array>

namespace tierup::lua {
namespace {

/// They outlive the heaps, so that a `fork` can wait for all.
std::mutex& mutexOf(const Heap& heap) {
  struct alignas(64) Mutex : std::mutex {};
  static std::array<Mutex, 61> mutexes;
  const auto unlock = [] { std::ranges::for_each(mutexes, &Mutex::unlock); };
  [[maybe_unused]] static const int kRegistered =
      pthread_atfork([] { std::ranges::for_each(mutexes, &Mutex::lock); }, unlock, unlock);
  return mutexes[reinterpret_cast<uintptr_t>(heap.start) % mutexes.size()];
}

}  // namespace

std::unique_lock<std::mutex> lock(const Heap& heap) {
  return __libc_single_threaded != 0 ? std::unique_lock<std::mutex>()
                                     : std::unique_lock(mutexOf(heap));
}

}  // namespace tierup::lua
