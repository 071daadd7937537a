#include "clients/python/profile/classes.h"

#include <utility>

namespace tierup::python {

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
