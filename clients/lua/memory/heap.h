// Decides where the blocks of one thread's states go, so that they take little more memory than
// they would from malloc. As in one of its arenas, what a state has freed serves the others.
//
// They may hold a little more than the most that they have had in use. Before they grow past that,
// what is idle is put to use: malloc gives back what they freed there, the free blocks of sparse
// pages become holes that any size can fill, and whole free pages go back to the system.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "clients/lua/memory/holes.h"
#include "clients/lua/memory/pages.h"
#include "clients/lua/memory/size_classes.h"
#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

class Heap;

/// A state's part of a heap.
struct Pool : tierup_pool {
  Pool(Heap& shared, Holes& holes, global_State* state, uint32_t number);

  /// Null if the state has none.
  static Pool* of(const global_State* g) {
    return g->pool != &tierup_no_pool ? static_cast<Pool*>(g->pool) : nullptr;
  }
  /// Whether the state has Lua's default allocator.
  [[nodiscard]] bool isOpen() const { return largest != 0; }

  global_State* g;
  std::shared_ptr<Heap> heap;
  SizeClasses classes;
  /// The bytes that the state has from the default allocator, and the most that it has had in all.
  size_t outside = 0;
  size_t peak = 0;
  /// The numbers of the pages that have had young blocks since the last collection.
  std::vector<uint32_t> youngPages;
};

/// In the whole process.
int countStatesWithPages();

/// A state may move to another thread, so every call needs the heap's lock.
class Heap : public Pages, public std::enable_shared_from_this<Heap> {
 public:
  Heap();
  ~Heap();

  /// The pool is not open yet. Throws std::bad_alloc.
  std::unique_ptr<Pool> newPool(global_State* g);
  /// Once its state has freed every block.
  void remove(Pool& pool);
  void setOpen(Pool& pool, bool isOpen);
  /// Whether much was idle at the last look, which only a state with a pool can use.
  [[nodiscard]] bool hasSpareRoom() const { return hasSpareRoom_; }

  bool refill(Pool& pool, size_t sizeClass);
  void give(Pool& pool, const void* block, size_t size) const {
    pool.classes.give({placeOf(block), grainsOf(size)});
  }
  /// For an open pool.
  void* reallocate(Pool& pool, void* block, size_t oldSize, size_t size);
  void atHighTide(Pool& pool);
  void shrink(const Pool& pool);

 private:
  void* allocate(Pool& pool, size_t size);
  void* takeHole(size_t size);
  bool resizeInPlace(void* block, size_t oldSize, size_t size);
  void* callAllocator(Pool& pool, void* block, size_t oldSize, size_t size);
  void setOutside(Pool& pool, size_t bytes);

  /// What the states cost the process.
  [[nodiscard]] size_t footprint() const { return residentBytes() + mostOutside_; }
  [[nodiscard]] bool hasRoomFor(size_t size) const { return footprint() + size <= ceiling_; }
  /// By how much a request to the allocator would raise the footprint.
  [[nodiscard]] size_t growthOutside(size_t size) const;
  [[nodiscard]] size_t step() const;
  [[nodiscard]] size_t countBytesInUse() const;
  void updatePeak(size_t inUse);
  /// Before the footprint grows by `size`. `block` is what a hole would have to hold in its stead.
  void makeRoom(size_t size, Grains block);
  /// Makes holes of about `wanted` bytes in pages that have room for a block. Gives how many.
  size_t dissolve(Grains block, size_t wanted);
  void releaseDownTo(size_t goal);
  void trimMalloc();
  /// Has malloc give back what the host, or a state before it had a pool, has freed there.
  void trimOthers();
  bool grow(size_t size);
  /// A look goes through all pages, so a small state's collections seldom get one.
  bool isLookDue(const Pool& pool);
  void noteIdle(size_t inUse);

  Holes holes_{*this};
  /// By number; null where a state has closed.
  std::vector<Pool*> pools_;
  /// The sum of the pools' `outside`, and the most that it has been since malloc was trimmed.
  size_t outside_ = 0;
  size_t mostOutside_ = 0;
  size_t residentAtTrim_ = 0;
  /// The most bytes that the states have had in use: ever, and in the last few cycles.
  size_t peak_ = 0;
  size_t recentPeak_ = 0;
  size_t collectedSinceLook_ = 0;
  bool hasSpareRoom_ = false;
  /// Up to this footprint, it just grows.
  size_t ceiling_ = 0;
  /// A search for room goes through all pages. After one that found little, there is none for a
  /// block this large or larger until the footprint has passed this.
  struct {
    Grains block = 0;
    size_t footprint = 0;
  } futile_;
  /// In this cycle, the heap has met its ceiling; or it may have no more memory.
  bool isTight_ = false;
  bool isRefused_ = false;
};

}  // namespace tierup::lua
