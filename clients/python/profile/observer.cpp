#include "clients/python/profile/observer.h"

#include "clients/python/profile/program.h"
#include "clients/python/runtime/calls.h"
#include "clients/python/runtime/release.h"
#include "clients/python/runtime/sequences.h"
#include "clients/python/runtime/tables.h"

namespace tierup::python {

bool isHardToFind(PyObject* container, Kind kind, PyObject* item) {
  switch (kind) {
    case Kind::Dict:
      return dictGet(container, item) == kCannot;
    case Kind::MappingProxy:
      container = as<MappingProxy>(container)->mapping;
      return !PyDict_CheckExact(container) || isHardToFind(container, Kind::Dict, item);
    case Kind::Set:
    case Kind::FrozenSet:
      return setContains(container, item) == kCannot;
    case Kind::List:
    case Kind::Tuple:
      return sequenceContains(container, item) == kCannot;
    default:
      return false;
  }
}

void Observer::recordStore(PyObject* value, PyObject* old) const {
  seeIf(PyLong_CheckExact(value) || PyFloat_CheckExact(value), kSeenNumber);
  seeIf(old != nullptr && wouldDefer(old), kSeenFinalizer);
}

void Observer::recordDrop(Ref reference) const {
  seeIf(PyStackRef_RefcountOnObject(reference) != 0 && wouldDefer(objectOf(reference)),
        kSeenFinalizer);
}

void Observer::recordSignature(std::span<PyObject* const> objects) const {
  Signature signature;
  for (int n = 0; n < std::ssize(objects); ++n) {
    signature.set(n, kindOf(objects[n]));
  }
  observeTypes(signature.key);
}

void Observer::recordSignature(const Ref* references, int count) const {
  std::array<PyObject*, Signature::kSize> objects{};
  std::transform(references, references + std::min(count, Signature::kSize), objects.begin(),
                 objectOf);
  recordSignature(objects);
}

void Observer::recordClass(PyTypeObject* type, Target::Sort sort) const {
  const std::optional<uint32_t> version = program().classes().versionOf(type);
  if (version && *version <= UINT32_MAX / Target::kSorts) {
    observe({sort, *version});
  } else {
    observeOther();
  }
}

Function* Observer::recordCallee(PyObject* callable) const {
  Function* callee =
      callable != nullptr && isCalledInPlace(callable) ? program().warmCallee(callable) : nullptr;
  if (callee != nullptr && !callee->isGenerator) {
    wantProfile_(*callee);
  }
  return callee;
}

bool Observer::recordMethod(PyObject* object, PyObject* name) const {
  const bool hasOne = recordCallee(_PyType_Lookup(Py_TYPE(object), name)) != nullptr;
  if (hasOne) {
    recordClass(Py_TYPE(object), Target::kInstance);
  }
  return hasOne;
}

}  // namespace tierup::python
