// Orders of events that a host's threads reach only by chance.
#include "clients/lua/memory/heap.h"

#include <algorithm>
#include <catch2/catch.hpp>
#include <memory>

namespace tierup::lua {
namespace {

TEST_CASE("a state that joins a heap as its last one closes finds no page of that one") {
  const std::unique_ptr<lua_State, void (*)(lua_State*)> state(luaL_newstate(), lua_close);
  std::unique_ptr<Pool> last = std::make_shared<Heap>()->newPool(G(state));
  const std::weak_ptr<Heap> heapOfThread = last->heap;
  last->classes.allowPages();
  last->heap->setOpen(*last, true);
  constexpr size_t kSize = 64;
  void* block = last->heap->reallocate(*last, nullptr, 0, kSize);
  REQUIRE(last->heap->owns(block));
  last->heap->give(*last, block, kSize);

  last->heap->remove(*last);
  const std::shared_ptr<Heap> joined = heapOfThread.lock();
  last.reset();

  CHECK(std::ranges::none_of(joined->all(), [](const tierup_page& page) {
    return page.use == kFull || page.use == kListed;
  }));
}

}  // namespace
}  // namespace tierup::lua
