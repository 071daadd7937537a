// Watches the globals and builtins that code takes as constants.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>

#include "clients/python/vm/version.h"
#include "clients/sdk/tierup.h"

namespace tierup::python {

/// What a name is bound to while the symbol lives; null if it is unbound.
struct Binding {
  PyObject* value;
  uint32_t symbol;
};

/// Nothing here keeps a dictionary or a value alive. Names are those of code, which are immortal.
class Namespaces {
 public:
  explicit Namespaces(tierup_vm* vm);

  /// Notices when the dictionary is freed. Throws std::bad_alloc if there is no watcher to be had.
  void watch(PyObject* dict);
  /// Nothing if the binding has ever changed.
  std::optional<Binding> assume(PyObject* dict, PyObject* name);
  /// From now on the name is never assumed, so native code may assign it unseen.
  void expectChanges(PyObject* dict, PyObject* name);
  [[nodiscard]] bool expectsChanges(PyObject* dict, PyObject* name) const;
  /// The bits of a dictionary's tag that mean that someone else is watching.
  [[nodiscard]] int otherWatchers() const {
    return DICT_WATCHER_MASK & ~(1 << watcher_) & ~kLazyImportWatchers;
  }

 private:
  /// By name. 0 for one that has changed.
  using Symbols = std::unordered_map<PyObject*, uint32_t>;

  static int onEvent(PyDict_WatchEvent event, PyObject* dict, PyObject* key, PyObject* value);
  static size_t hashOf(PyObject* name);
  void retract(uint32_t& symbol, PyObject* name);
  void changed(PyObject* dict, PyObject* key, PyObject* value);
  void freed(PyObject* dict);

  tierup_vm* vm_;
  int watcher_;
  std::unordered_map<PyObject*, Symbols> dicts_;
  /// How many assumed names have each hash, so that most stores need no lookup.
  std::array<uint32_t, 4096> assumed_{};
};

}  // namespace tierup::python
