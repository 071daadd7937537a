// Members of modules, and imports of modules that are loaded already.
#include <algorithm>

#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/keys.h"
#include "clients/python/translate/instructions.h"

namespace tierup::python {
namespace {

void checkPlainModule(Tracelet& t, PyObject* module) {
  t.check(equal(t.load(field::kObjectType, t.addressOf(module)), t.addressOf(&PyModule_Type)));
}

/// Null if it is not there, or if it takes code to tell.
PyObject* attributeOf(PyObject* owner, PyObject* name) {
  return reinterpret_cast<PyObject*>(std::max<int64_t>(peekAttribute(owner, name, kPeekValue), 0));
}

/// It is never freed. Null if there is no memory.
PyObject* nameFrom(const std::string& text) {
  return withoutError(PyUnicode_InternFromString(text.c_str()));
}

/// Finds what IMPORT_NAME would give, and the bindings which that rests on.
class Import {
 public:
  /// Null if it would do more than look.
  PyObject* resolve(const Function& function, PyObject* name, int64_t level, PyObject* members) {
    const bool isPlain = find(function.builtins, &_Py_ID(__import__)) ==
                             interpreter(&Interpreter::imports).import_func &&
                         level >= 0 && PyUnicode_IS_ASCII(name);
    const std::string own(textOf(name));
    if (!isPlain || (level > 0 && members == Py_None)) {
      return nullptr;
    }
    const std::string package = level > 0 ? packageAt(function.globals, level) : "";
    PyObject* module = level > 0 && package.empty()
                           ? nullptr
                           : loaded(package + (level > 0 && !own.empty() ? "." : "") + own);
    if (module != nullptr && members == Py_None) {
      module = loaded(own.substr(0, own.find('.')));
    } else if (module != nullptr && !hasAll(module, members)) {
      module = nullptr;
    }
    return isSteady_ ? module : nullptr;
  }

  void assume(Tracelet& t) const {
    std::ranges::for_each(symbols_, [&](uint32_t symbol) { t.assume(symbol); });
    std::ranges::for_each(modules_, [&](PyObject* module) { checkPlainModule(t, module); });
  }

 private:
  PyObject* find(PyObject* dict, PyObject* name) {
    const std::optional<Binding> binding = name != nullptr && PyDict_CheckExact(dict)
                                               ? program().namespaces().assume(dict, name)
                                               : std::nullopt;
    isSteady_ = isSteady_ && binding;
    if (binding) {
      symbols_.push_back(binding->symbol);
    }
    return binding ? binding->value : nullptr;
  }

  /// Empty if there is none, or if CPython would warn that the module's spec names another.
  std::string packageAt(PyObject* globals, int64_t level) {
    std::string_view package = textOf(find(globals, &_Py_ID(__package__)));
    if (PyObject* spec = find(globals, &_Py_ID(__spec__)); spec != nullptr && spec != Py_None) {
      const std::string_view name = textOf(attributeOf(spec, &_Py_ID(name)));
      if (name != package && name.substr(0, name.rfind('.')) != package) {
        return "";
      }
    }
    for (; level > 1; --level) {
      package =
          package.substr(0, package.find('.') != std::string_view::npos ? package.rfind('.') : 0);
    }
    return std::string(package);
  }

  PyObject* loaded(const std::string& name) {
    PyObject* module = find(PyImport_GetModuleDict(), nameFrom(name));
    if (module == nullptr || !PyModule_CheckExact(module)) {
      return nullptr;
    }
    modules_.push_back(module);
    PyObject* spec = find(_PyModule_GetDict(module), &_Py_ID(__spec__));
    const int64_t mark =
        spec != nullptr ? peekAttribute(spec, &_Py_ID(_initializing), kPeekValue) : kCannot;
    return mark == 0 || mark == reinterpret_cast<int64_t>(Py_False) ? module : nullptr;
  }

  /// A package imports the members that it lacks.
  bool hasAll(PyObject* module, PyObject* members) {
    PyObject* names = _PyModule_GetDict(module);
    if (find(names, &_Py_ID(__path__)) == nullptr) {
      return find(names, &_Py_ID(__getattr__)) == nullptr;
    }
    return std::ranges::all_of(itemsOf(members), [&](PyObject* member) {
      return find(names, nameFrom(std::string(textOf(member)))) != nullptr;
    });
  }

  std::vector<uint32_t> symbols_;
  std::vector<PyObject*> modules_;
  bool isSteady_ = true;
};

Plan planImport(Tracelet& t) {
  PyObject* level = t.operand(0).constant;
  PyObject* members = t.operand(1).constant;
  if (!isEagerImport(t.i().arg) || level == nullptr || members == nullptr ||
      (members != Py_None && (!PyTuple_CheckExact(members) || Py_SIZE(members) == 0))) {
    return nullptr;
  }
  Import import;
  PyObject* module = import.resolve(t.function, t.name(t.i().arg >> kImportedNameShift),
                                    exactIntOf(level), members);
  if (module == nullptr) {
    return nullptr;
  }
  return [=, &t] {
    import.assume(t);
    t.finish({t.constant(module)});
  };
}

}  // namespace

std::function<Operand()> planModuleMember(Tracelet& t, PyObject* module, PyObject* name) {
  const bool isPlain = module != nullptr && PyModule_CheckExact(module) &&
                       _PyType_Lookup(&PyModule_Type, name) == nullptr;
  const auto load = isPlain ? planName(t, _PyModule_GetDict(module), name) : nullptr;
  if (!load) {
    return nullptr;
  }
  return [=, &t] {
    checkPlainModule(t, module);
    return load();
  };
}

void translateImport(Tracelet& t) {
  if (t.i().opcode == IMPORT_NAME) {
    return translateBy(t, planImport(t));
  }
  const auto load = planModuleMember(t, t.operand(-1).constant, t.name(t.i().arg));
  translateBy(t, load ? Plan([&] { t.finish({load()}); }) : nullptr);
}

}  // namespace tierup::python
