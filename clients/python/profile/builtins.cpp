#include "clients/python/profile/builtins.h"

#include <algorithm>

#include "clients/python/vm/origin.h"

namespace tierup::python {
namespace {

enum class Home : uint8_t { Builtins, Object, Tuple, List, Dict, Set, Str, Math, Match };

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
    case Home::Math:
    case Home::Match:
      break;
  }
  return nullptr;
}

/// Null unless it is a function of a C module that is called `math`.
const PyModuleDef* homeOfMathFunction(PyObject* callable) {
  PyObject* module = PyCFunction_CheckExact(callable) ? PyCFunction_GET_SELF(callable) : nullptr;
  const PyModuleDef* definition =
      module != nullptr && PyModule_CheckExact(module) ? PyModule_GetDef(module) : nullptr;
  return definition != nullptr && std::string_view(definition->m_name) == "math" ? definition
                                                                                 : nullptr;
}

}  // namespace

std::optional<Consumer> consumerOf(Builtin builtin) {
  // In the order of Consumer.
  constexpr std::array kConsumers{Builtin::List, Builtin::Tuple, Builtin::Sorted, Builtin::Join,
                                  Builtin::Set,  Builtin::Sum,   Builtin::Min,    Builtin::Max};
  const auto* found = std::ranges::find(kConsumers, builtin);
  return found != kConsumers.end() ? std::optional(Consumer(found - kConsumers.begin()))
                                   : std::nullopt;
}

Builtins::Builtins() {
  for (size_t n = 0; n < kDefinitions.size(); ++n) {
    if (PyObject* names = namesOf(kDefinitions[n].home)) {
      callables_[n] = PyDict_GetItemString(names, kDefinitions[n].name);
    }
  }
}

void Builtins::adoptMethods(PyTypeObject* type) {
  if (callables_[static_cast<size_t>(Builtin::Group)] != nullptr ||
      !isStandardType(type, "re.Match")) {
    return;
  }
  for (size_t n = 0; n < kDefinitions.size(); ++n) {
    if (kDefinitions[n].home == Home::Match) {
      callables_[n] = Py_XNewRef(memberOf(as(type), kDefinitions[n].name));
    }
  }
}

std::optional<Builtin> Builtins::identify(PyObject* callable) {
  if (Py_IS_TYPE(callable, &PyMethodDescr_Type)) {
    adoptMethods(PyDescr_TYPE(callable));
  }
  const PyModuleDef* math = homeOfMathFunction(callable);
  for (size_t n = 0; n < kDefinitions.size(); ++n) {
    if (callables_[n] == nullptr && math != nullptr && kDefinitions[n].home == Home::Math &&
        std::string_view(as<PyCFunctionObject>(callable)->m_ml->ml_name) == kDefinitions[n].name &&
        comesWithPython(math)) {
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
    const bool isMath = kDefinitions[n].home == Home::Math;
    PyObject* module = memberOf(PyImport_GetModuleDict(), isMath ? "math" : "re");
    if (PyObject* found =
            memberOf(isMath ? module : memberOf(module, "Match"), kDefinitions[n].name)) {
      identify(found);
    }
  }
  return callables_[n];
}

}  // namespace tierup::python
