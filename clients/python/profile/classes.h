// Numbers the classes that profiles mention.
//
// Code tells a class by its version tag, which CPython changes whenever the class or a base does,
// and never uses again. So a class that has changed is a new one here, and none needs a watcher.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "clients/python/vm/cpython.h"

namespace tierup::python {

class Classes {
 public:
  /// The class's version; nothing if CPython has no more to give it.
  std::optional<uint32_t> versionOf(PyTypeObject* type);
  /// Null if the class has since changed, or been freed.
  [[nodiscard]] PyTypeObject* find(uint32_t version) const;
  /// Forgets every class.
  void clear();

 private:
  void dropOutdated();

  /// Weak references, by version.
  std::unordered_map<uint32_t, PyObject*> known_;
  size_t sizeToDropAt_ = 0;
};

}  // namespace tierup::python
