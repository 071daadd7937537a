#include "clients/lua/library/overrides.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "clients/lua/vm/lua_core.h"

unsigned tierup_hash(const char* text, size_t length, unsigned seed) {
  return XXH3_64bits_withSeed(text, length, seed);
}

int tierup_shift(lua_State* L, long long first, long long last, int by) {
  const TValue* argument = s2v(L->ci->func.p + 1);
  if (!ttistable(argument) || first > last) {
    return 0;
  }
  // Past the limit, an access may move it.
  const Table* table = hvalue(argument);
  if (std::min(first, first + by) < 1 || last > table->alimit - std::max<long long>(by, 0)) {
    return 0;
  }
  TValue* from = &table->array[first - 1];
  TValue* end = &table->array[last];
  const auto isEmpty = [](const TValue& value) { return isempty(&value); };
  if (table->metatable != nullptr &&
      (std::any_of(from, end, isEmpty) || isEmpty(by > 0 ? *end : from[-1]))) {
    return 0;
  }
  std::memmove(from + by, from, (end - from) * sizeof(TValue));
  return 1;
}
