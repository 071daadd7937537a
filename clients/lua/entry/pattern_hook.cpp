// The hook through which the string library tries a state's compiled patterns.
#include <new>

#include "clients/lua/profile/jit.h"

using namespace tierup::lua;

int tierup_search_pattern(lua_State* L, tierup_search* search) {
  Jit* jit = Jit::of(G(L));
  const Pattern* pattern = nullptr;
  try {
    pattern = jit != nullptr ? jit->patternCache->find(*search) : nullptr;
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): Lua's matcher needs no memory
  }
  if (pattern == nullptr) {
    return 0;
  }
  pattern->search(*search);
  return 1;
}
