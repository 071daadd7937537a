#include "clients/python/profile/builtins.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

namespace tierup::python {
namespace {

enum class Home : uint8_t { Builtins, List, Dict, Set, Math };

struct Definition {
  Home home;
  const char* name;
};

constexpr auto kDefinitions = std::to_array<Definition>({
#define TIERUP_BUILTIN_ENTRY(name, home, text) {Home::home, text},
    TIERUP_BUILTINS(TIERUP_BUILTIN_ENTRY)
#undef TIERUP_BUILTIN_ENTRY
});

/// Dictionaries that the program cannot change.
PyObject* namesOf(Home home) {
  switch (home) {
    case Home::Builtins:
      return interpreter().builtins_copy;
    case Home::List:
      return _PyType_GetDict(&PyList_Type);
    case Home::Dict:
      return _PyType_GetDict(&PyDict_Type);
    case Home::Set:
      return _PyType_GetDict(&PySet_Type);
    case Home::Math:
      break;
  }
  return nullptr;
}

/// Whether the definition is in the interpreter's own file, or among its own extension modules.
bool comesWithPython(const PyModuleDef* definition) {
  Dl_info module{};
  Dl_info core{};
  if (dladdr(definition, &module) == 0 || dladdr(&PyFloat_Type, &core) == 0) {
    return false;
  }
  const PyConfig& config = interpreter().config;
  std::error_code ignored;
  return module.dli_fbase == core.dli_fbase ||
         std::filesystem::equivalent(std::filesystem::path(module.dli_fname).parent_path(),
                                     std::filesystem::path(config.base_exec_prefix) /
                                         config.platlibdir / "python3.14/lib-dynload",
                                     ignored);
}

bool isFromMath(PyObject* callable, std::string_view name) {
  PyObject* module = PyCFunction_CheckExact(callable) ? PyCFunction_GET_SELF(callable) : nullptr;
  const PyModuleDef* definition =
      module != nullptr && PyModule_CheckExact(module) ? PyModule_GetDef(module) : nullptr;
  return definition != nullptr && as<PyCFunctionObject>(callable)->m_ml->ml_name == name &&
         std::string_view(definition->m_name) == "math" && comesWithPython(definition);
}

}  // namespace

Builtins::Builtins() {
  for (size_t n = 0; n < kDefinitions.size(); ++n) {
    if (PyObject* names = namesOf(kDefinitions[n].home)) {
      callables_[n] = PyDict_GetItemString(names, kDefinitions[n].name);
    }
  }
}

std::optional<Builtin> Builtins::identify(PyObject* callable) {
  for (size_t n = 0; n < kDefinitions.size(); ++n) {
    if (callables_[n] == nullptr && isFromMath(callable, kDefinitions[n].name)) {
      callables_[n] = Py_NewRef(callable);
    }
    if (callables_[n] == callable) {
      return static_cast<Builtin>(n);
    }
  }
  return std::nullopt;
}

std::optional<Builtin> Builtins::identifyBound(PyObject* callable) const {
  for (size_t n = 0; n < kDefinitions.size() && PyCFunction_CheckExact(callable); ++n) {
    if (callables_[n] != nullptr && Py_IS_TYPE(callables_[n], &PyMethodDescr_Type) &&
        as<PyMethodDescrObject>(callables_[n])->d_method == as<PyCFunctionObject>(callable)->m_ml) {
      return static_cast<Builtin>(n);
    }
  }
  return std::nullopt;
}

PyObject* Builtins::callableOf(Builtin builtin) {
  const auto n = static_cast<size_t>(builtin);
  PyObject* math =
      callables_[n] == nullptr ? PyDict_GetItemString(PyImport_GetModuleDict(), "math") : nullptr;
  if (math != nullptr && PyModule_CheckExact(math)) {
    if (PyObject* found = PyDict_GetItemString(_PyModule_GetDict(math), kDefinitions[n].name)) {
      identify(found);
    }
  }
  return callables_[n];
}

}  // namespace tierup::python
