#include "clients/python/profile/builtins.h"

#include <algorithm>

#include "clients/python/vm/origin.h"

namespace tierup::python {
namespace {

enum class Home : uint8_t {
  Builtins,
  Object,
  Tuple,
  List,
  Dict,
  Set,
  Str,
  Math,
  Struct,
  Match,
  Packer
};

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
      return interpreter(&Interpreter::builtins_copy);
    case Home::Object:
      return _PyType_GetDict(&PyBaseObject_Type);
    case Home::Tuple:
      return _PyType_GetDict(&PyTuple_Type);
    case Home::List:
      return _PyType_GetDict(&PyList_Type);
    case Home::Dict:
      return _PyType_GetDict(&PyDict_Type);
    case Home::Set:
      return _PyType_GetDict(&PySet_Type);
    case Home::Str:
      return _PyType_GetDict(&PyUnicode_Type);
    default:
      break;
  }
  return nullptr;
}

/// A C module that the program may import, and the class in it if the home is one.
struct Origin {
  Home home;
  std::string_view module;
  std::string_view type;
};
constexpr std::array kOrigins{Origin{Home::Math, "math", ""}, Origin{Home::Struct, "_struct", ""},
                              Origin{Home::Match, "re", "re.Match"},
                              Origin{Home::Packer, "_struct", "_struct.Struct"}};

/// Null unless it is a function or a method of one of those.
const Origin* originOf(PyObject* callable) {
  PyObject* module = PyCFunction_CheckExact(callable) ? PyCFunction_GET_SELF(callable) : nullptr;
  const PyModuleDef* definition =
      module != nullptr && PyModule_CheckExact(module) ? PyModule_GetDef(module) : nullptr;
  const auto* found = std::ranges::find_if(kOrigins, [&](const Origin& each) {
    if (each.type.empty()) {
      return definition != nullptr && definition->m_name == each.module;
    }
    return Py_IS_TYPE(callable, &PyMethodDescr_Type) &&
           PyDescr_TYPE(callable)->tp_name == each.type;
  });
  return found != kOrigins.end() ? found : nullptr;
}

bool isStandard(PyObject* callable, const Origin& origin, std::string_view name) {
  if (origin.type.empty()) {
    return as<PyCFunctionObject>(callable)->m_ml->ml_name == name &&
           comesWithPython(PyModule_GetDef(PyCFunction_GET_SELF(callable)));
  }
  return as<PyMethodDescrObject>(callable)->d_method->ml_name == name &&
         isStandardType(PyDescr_TYPE(callable), origin.type);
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
  const Origin* origin = originOf(callable);
  for (size_t n = 0; n < kDefinitions.size(); ++n) {
    if (callables_[n] == nullptr && origin != nullptr && kDefinitions[n].home == origin->home &&
        isStandard(callable, *origin, kDefinitions[n].name)) {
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

PyTypeObject* Builtins::partialClass() {
  if (partialClass_ == nullptr) {
    PyObject* found = memberOf(memberOf(PyImport_GetModuleDict(), "_functools"), "partial");
    if (found != nullptr && PyType_Check(found) &&
        isStandardType(as<PyTypeObject>(found), "functools.partial") &&
        as<PyTypeObject>(found)->tp_basicsize == sizeof(Partial)) {
      partialClass_ = as<PyTypeObject>(Py_NewRef(found));
    }
  }
  return partialClass_;
}

PyObject* Builtins::callableOf(Builtin builtin) {
  const auto n = static_cast<size_t>(builtin);
  if (callables_[n] == nullptr) {
    const Origin& origin = *std::ranges::find(kOrigins, kDefinitions[n].home, &Origin::home);
    PyObject* owner = memberOf(PyImport_GetModuleDict(), origin.module);
    if (!origin.type.empty()) {
      owner = memberOf(owner, origin.type.substr(origin.module.size() + 1));
    }
    if (PyObject* found = memberOf(owner, kDefinitions[n].name)) {
      identify(found);
    }
  }
  return callables_[n];
}

}  // namespace tierup::python
