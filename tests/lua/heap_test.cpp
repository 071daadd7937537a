// What no program can see of the heap, or reaches only by chance.
#include "clients/lua/memory/heap.h"

#include <algorithm>
#include <array>
#include <catch2/catch.hpp>
#include <memory>
#include <optional>

#include "clients/lua/runtime/new_tables.h"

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

/// A state that has a pool, and a template of an array.
struct Nursery {
  Nursery() {
    REQUIRE(luaL_dostring(
                L, "for i = 1, 10000 do last = {} end return function() return {1, 2} end") == 0);
    lua_gc(L, LUA_GCCOLLECT);
    model.emplace(L, clLvalue(s2v(L->top.p - 1))->p, 0, std::vector<TString*>());
  }

  [[nodiscard]] Table* make() const { return newTable(L, &*model); }
  [[nodiscard]] bool isInList(const Table* table) const {
    const GCObject* object = G(L)->allgc;
    for (; object != nullptr && gco2t(object) != table; object = object->next) {
    }
    return object != nullptr;
  }

  std::unique_ptr<lua_State, void (*)(lua_State*)> state{luaL_newstate(), lua_close};
  lua_State* L = state.get();
  std::optional<TableTemplate> model;
};

TEST_CASE_METHOD(Nursery, "a young table is listed if it survives, and else freed untouched") {
  const lu_mem before = gettotalbytes(G(L));
  Table* kept = make();
  Table* dead = make();
  const lu_mem each = (gettotalbytes(G(L)) - before) / 2;
  sethvalue2s(L, L->top.p++, kept);
  CHECK(!isInList(kept));
  // Lua's sweep would free this.
  dead->array = reinterpret_cast<TValue*>(alignof(TValue));

  lua_gc(L, LUA_GCCOLLECT);
  CHECK(isInList(kept));
  CHECK(gettotalbytes(G(L)) == before + each);
}

TEST_CASE_METHOD(Nursery, "survivors are listed newest first, also those that were kept early") {
  std::array<Table*, 3> tables{};
  for (Table*& table : tables) {
    table = make();
    sethvalue2s(L, L->top.p++, table);
  }
  luaH_resize(L, tables[1], 2, 1);
  lua_gc(L, LUA_GCCOLLECT);
  CHECK(G(L)->allgc == obj2gco(tables[2]));
  CHECK(tables[2]->next == obj2gco(tables[1]));
  CHECK(tables[1]->next == obj2gco(tables[0]));
}

TEST_CASE_METHOD(Nursery, "a host's allocator hears of all bytes, and none is young under it") {
  CHECK(!isInList(make()));
  struct Count {
    lua_Alloc inner;
    lu_mem bytes;
  } count{lua_getallocf(L, nullptr), gettotalbytes(G(L))};
  lua_setallocf(
      L,
      [](void* data, void* block, size_t oldSize, size_t size) {
        Count& own = *static_cast<Count*>(data);
        own.bytes += size - (block != nullptr ? oldSize : 0);
        return own.inner(nullptr, block, oldSize, size);
      },
      &count);
  CHECK(isInList(make()));
  state.reset();
  CHECK(count.bytes == 0);
}

}  // namespace
}  // namespace tierup::lua
