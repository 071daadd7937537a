// Decides where a state's blocks go, so that it takes little more memory than it would from malloc.
//
// The state may hold a little more than the most that it has had in use. Before it grows past that,
// what is idle is put to use: malloc gives back what the state freed there, the free blocks of
// sparse pages become holes that any size can fill, and whole free pages go back to the system.
#pragma once

#include <cstddef>

#include "clients/lua/memory/holes.h"
#include "clients/lua/memory/pages.h"
#include "clients/lua/memory/size_classes.h"
#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

class Heap : public Pages {
 public:
  explicit Heap(global_State* g);
  ~Heap();

  /// Null if the state has none.
  static Heap* of(const global_State* g) {
    return g->pool != &tierup_no_pool ? static_cast<Heap*>(g->pool) : nullptr;
  }
  /// How many the process has.
  static int count();

  bool refill(size_t sizeClass) { return classes_.refill(sizeClass) || refillSlowly(sizeClass); }
  void noticeFree(const void* block, size_t size);
  void* reallocate(void* block, size_t oldSize, size_t size);
  void atHighTide();
  void shrink();

 private:
  bool refillSlowly(size_t sizeClass);
  void* allocate(size_t size);
  void* takeHole(size_t size);
  bool resizeInPlace(void* block, size_t oldSize, size_t size);
  void* callAllocator(void* block, size_t oldSize, size_t size);
  void* passToHost(void* block, size_t oldSize, size_t size);

  /// What the state costs the process.
  [[nodiscard]] size_t footprint() const { return residentBytes() + mostOutside_; }
  [[nodiscard]] bool hasRoomFor(size_t size) const { return footprint() + size <= ceiling_; }
  /// By how much a request to the allocator would raise the footprint.
  [[nodiscard]] size_t growthOutside(size_t size) const;
  [[nodiscard]] size_t step() const;
  [[nodiscard]] size_t countBytesInUse() const;
  void updatePeak(size_t inUse);
  /// Before the footprint grows by `size`. `block` is what a hole would have to hold in its stead.
  void makeRoom(size_t size, Grains block);
  void releaseDownTo(size_t goal);
  void trimMalloc();
  /// Has malloc give back what the host, or the state before it had a heap, has freed there.
  void trimOthers();
  bool grow(size_t size);
  /// Adds this heap's figures to the process's.
  void publish(size_t inUse, size_t idle);
  [[nodiscard]] bool isStrandedElsewhere() const;

  global_State* g_;
  Holes holes_{*this};
  SizeClasses classes_{*this, holes_};
  /// The bytes that the state has from its allocator, and the most since malloc was trimmed.
  size_t outside_;
  size_t mostOutside_;
  size_t residentAtTrim_ = 0;
  /// The most bytes that the state has had in use: ever, and in the last few cycles.
  size_t peak_ = 0;
  size_t recentPeak_ = 0;
  size_t publishedInUse_ = 0;
  size_t publishedIdle_ = 0;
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
