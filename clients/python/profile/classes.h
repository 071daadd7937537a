// Numbers the classes that profiles mention.
//
// Code tells a class by its version tag, which CPython changes whenever the class or a base does,
// and never uses again. So a class that has changed is a new one here.
//
// Most classes never change, and no instance of theirs is given another class. Code assumes that,
// and tells them by their address: a check that stays good across calls.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "clients/python/vm/cpython.h"
#include "clients/sdk/tierup.h"

namespace tierup::python {

class Classes {
 public:
  explicit Classes(tierup_vm* vm);

  /// The class's version; nothing if CPython has no more to give it.
  std::optional<uint32_t> versionOf(PyTypeObject* type);
  /// Null if the class has since changed, or been freed.
  [[nodiscard]] PyTypeObject* find(uint32_t version) const;
  /// The symbol that lives while the class is as it is now, and keeps its instances. Nothing for a
  /// class that has broken that before, or that is likely to.
  std::optional<uint32_t> assumeStable(PyTypeObject* type);
  /// For a class whose instance is about to get another.
  void destabilize(PyTypeObject* type) const;
  /// Forgets every class.
  void clear();

 private:
  static int onChange(PyTypeObject* type);
  void dropOutdated();

  tierup_vm* vm_;
  int watcher_;
  /// A class that is watched, and is not here, has changed.
  std::unordered_map<PyTypeObject*, uint32_t> stable_;
  /// Weak references, by version.
  std::unordered_map<uint32_t, PyObject*> known_;
  size_t sizeToDropAt_ = 0;
};

}  // namespace tierup::python
