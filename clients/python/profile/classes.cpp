#include "clients/python/profile/classes.h"

#include <utility>

#include "clients/python/profile/program.h"
#include "clients/sdk/tierup_journal.h"

namespace tierup::python {
namespace {

/// A function makes a new one at each call.
bool isLocal(PyTypeObject* type) {
  return (type->tp_flags & Py_TPFLAGS_HEAPTYPE) != 0 &&
         textOf(as<PyHeapTypeObject>(type)->ht_qualname).find("<locals>") != std::string_view::npos;
}

}  // namespace

Classes::Classes(tierup_vm* vm) : vm_(vm), watcher_(PyType_AddWatcher(onChange)) {
  if (watcher_ < 0) {
    PyErr_Clear();
  }
}

// CPython also reports a class that the collector is about to free.
std::optional<uint32_t> Classes::assumeStable(PyTypeObject* type) {
  if (const auto found = stable_.find(type); found != stable_.end()) {
    return found->second;
  }
  if (watcher_ < 0 || (type->tp_watched >> watcher_ & 1) != 0 || isLocal(type) ||
      state.openAssignments != 0 || (type->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN) != 0 ||
      !versionOf(type)) {
    return std::nullopt;
  }
  PyType_Watch(watcher_, as(type));
  return stable_[type] = tierup_symbol_new(vm_, 0);
}

void Classes::destabilize(PyTypeObject* type) const {
  if (watcher_ >= 0 && (type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE) == 0) {
    type->tp_watched |= 1 << watcher_;
    onChange(type);
  }
}

int Classes::onChange(PyTypeObject* type) {
  Classes& classes = program().classes();
  if (const auto node = classes.stable_.extract(type)) {
    tierup_symbol_kill_because(classes.vm_, node.mapped(),
                               "the class '%s', or an instance's __class__, was changed",
                               type->tp_name);
  }
  return 0;
}

std::optional<uint32_t> Classes::versionOf(PyTypeObject* type) {
  if (type->tp_version_tag == 0 && PyUnstable_Type_AssignVersionTag(type) == 0) {
    return std::nullopt;
  }
  if (!known_.contains(type->tp_version_tag)) {
    if (known_.size() >= sizeToDropAt_) {
      dropOutdated();
    }
    // Its bases have this same reference already, so the program sees no new one.
    PyObject* reference = PyWeakref_NewRef(as(type), nullptr);
    if (reference == nullptr) {
      PyErr_Clear();
      return std::nullopt;
    }
    known_[type->tp_version_tag] = reference;
  }
  return type->tp_version_tag;
}

PyTypeObject* Classes::find(uint32_t version) const {
  const auto found = known_.find(version);
  PyObject* object =
      found != known_.end() ? as<PyWeakReference>(found->second)->wr_object : Py_None;
  const bool isCurrent = object != Py_None && Py_REFCNT(object) > 0 &&
                         as<PyTypeObject>(object)->tp_version_tag == version;
  return isCurrent ? as<PyTypeObject>(object) : nullptr;
}

void Classes::clear() {
  for (const auto& [version, reference] : std::exchange(known_, {})) {
    Py_DECREF(reference);
  }
}

void Classes::dropOutdated() {
  std::erase_if(known_, [&](const auto& entry) {
    const bool isOutdated = find(entry.first) == nullptr;
    if (isOutdated) {
      Py_DECREF(entry.second);
    }
    return isOutdated;
  });
  sizeToDropAt_ = 2 * known_.size();
}

}  // namespace tierup::python
