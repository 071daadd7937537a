// The inline cache of one access to a field with a constant name.
//
// It is data, so code is the same whichever shapes it meets, and a new one costs a search, not an
// exit.
#pragma once

#include <cstdint>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

struct FieldCache {
  /// No table has this one.
  static constexpr uint64_t kNoShape = UINT64_MAX;

  /// The last shape that had the key, and the bytes from its first node to the key's.
  uint64_t shape = kNoShape;
  uint64_t offset = 0;
  /// The last that did not.
  uint64_t shapeWithout = 0;
};

/// How native code finds a field.
enum class FieldSearch : uint8_t {
  /// By the key's hash.
  Probe,
  /// Its address is known.
  Settled,
  /// By a cache, expecting that the table has the key, that it does not, or either.
  Present,
  Absent,
  Either,
};

/// The key's slot, which it notes in the cache.
const TValue* findAndCache(Table* table, TString* key, FieldCache* cache);

}  // namespace tierup::lua
