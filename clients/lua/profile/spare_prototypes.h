// Keeps the generated functions that were compiled last, so that a twin that is loaded after their
// closures have died finds their code. A prototype refers only to strings and to other prototypes,
// so no finalizer or weak table can tell.
#pragma once

#include <cstddef>
#include <vector>

#include "clients/lua/vm/lua_core.h"

namespace tierup::lua {

class SparePrototypes {
 public:
  /// For one that is being compiled.
  void offer(Proto* proto);
  /// When the collector has marked all else. It keeps none if memory is short, or is being counted.
  void mark(const global_State* g);

 private:
  /// The oldest first.
  std::vector<Proto*> protos_;
  size_t bytes_ = 0;
};

}  // namespace tierup::lua
