#include "clients/python/profile/builtins.h"

#include <array>
#include <string_view>

namespace tierup::python {
namespace {

struct Name {
  std::string_view owner;
  std::string_view name;
};

constexpr auto kNames = std::to_array<Name>({
#define TIERUP_BUILTIN_ENTRY(name, ...) {__VA_ARGS__},
    TIERUP_BUILTINS(TIERUP_BUILTIN_ENTRY)
#undef TIERUP_BUILTIN_ENTRY
});

std::array<PyObject*, kNames.size()> callables{};

bool isOwnType(const PyTypeObject* type) {
  return (type->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN) != 0;
}

Name entryOf(PyObject* callable) {
  if (PyType_CheckExact(callable) && isOwnType(as<PyTypeObject>(callable))) {
    return {"type", as<PyTypeObject>(callable)->tp_name};
  }
  const std::string_view owner = ownerOf(callable);
  if (owner.empty()) {
    return {};
  }
  return {owner, PyCFunction_CheckExact(callable)
                     ? as<PyCFunctionObject>(callable)->m_ml->ml_name
                     : as<PyMethodDescrObject>(callable)->d_method->ml_name};
}

}  // namespace

const char* ownerOf(PyObject* callable) {
  if (Py_IS_TYPE(callable, &PyMethodDescr_Type) && isOwnType(PyDescr_TYPE(callable))) {
    return PyDescr_TYPE(callable)->tp_name;
  }
  PyObject* self = PyCFunction_CheckExact(callable) ? PyCFunction_GET_SELF(callable) : nullptr;
  const PyModuleDef* module =
      self != nullptr && PyModule_CheckExact(self) ? PyModule_GetDef(self) : nullptr;
  return module != nullptr ? module->m_name : "";
}

std::optional<Builtin> builtinOf(PyObject* callable) {
  const Name entry = entryOf(callable);
  for (size_t n = 0; n < kNames.size() && !entry.owner.empty(); ++n) {
    if (kNames[n].name == entry.name && kNames[n].owner == entry.owner) {
      callables[n] = callables[n] != nullptr ? callables[n] : Py_NewRef(callable);
      return callables[n] == callable ? std::optional(static_cast<Builtin>(n)) : std::nullopt;
    }
  }
  return std::nullopt;
}

PyObject* callableOf(Builtin builtin) { return callables[static_cast<size_t>(builtin)]; }

void findResumers() {
  for (PyObject* callable : {PyDict_GetItemString(interpreter->builtins_copy, "next"),
                             _PyType_Lookup(&PyGen_Type, &_Py_ID(send))}) {
    if (callable != nullptr) {
      builtinOf(callable);
    }
  }
}

std::string qualifiedNameOf(Builtin builtin) {
  const Name& entry = kNames[static_cast<size_t>(builtin)];
  return std::string(entry.owner).append("\n").append(entry.name);
}

}  // namespace tierup::python
