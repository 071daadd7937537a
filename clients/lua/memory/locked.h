// The lock that the states of a heap share.
#pragma once

#include <mutex>

#include "clients/lua/memory/heap.h"

namespace tierup::lua {

std::unique_lock<std::mutex> lock(const Heap& heap);

/// A pool's heap, locked.
class Locked {
 public:
  explicit Locked(Pool& pool) : pool_(pool), lock_(lock(*pool.heap)) {
    pool.thread = __builtin_thread_pointer();
  }
  ~Locked() { pool_.bytes = pool_.isOpen() ? pool_.heap->mappedBytes() : 0; }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;

  Heap* operator->() const { return pool_.heap.get(); }

 private:
  Pool& pool_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace tierup::lua
