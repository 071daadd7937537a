#include "clients/python/entry/recipes.h"

#include <algorithm>
#include <span>
#include <string>

#include "clients/python/profile/observation.h"
#include "clients/python/profile/program.h"
#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/numbers.h"
#include "clients/python/runtime/shapes.h"
#include "clients/python/vm/origin.h"

namespace tierup::python {
namespace {

// A class is the number of its instances' attributes, and the steps to it from `object`. Until it
// has as many attributes, its translations would not be the same.

uint64_t attributesOf(PyTypeObject* type) {
  return sharedNamesOf(type) != nullptr ? sharedNamesOf(type)->dk_nentries : 0;
}

/// The mark of a class that a call made, such as a named tuple.
constexpr std::string_view kUnmarked = "0";

/// The name of a class that is written in C. Any other may have got its name at run time, so it has
/// the line of its statement.
std::string markOf(PyTypeObject* type) {
  if ((type->tp_flags & Py_TPFLAGS_HEAPTYPE) == 0 ||
      as<PyHeapTypeObject>(type)->_ht_tpname != nullptr) {
    return type->tp_name;
  }
  const int64_t line = dictGet(_PyType_GetDict(type), &_Py_ID(__firstlineno__));
  return line > 0 ? std::to_string(exactIntOf(reinterpret_cast<PyObject*>(line)))
                  : std::string(kUnmarked);
}

/// The subclasses that have this mark and this module, the oldest first.
std::vector<PyTypeObject*> subclassesLike(PyTypeObject* base, std::string_view mark,
                                          std::string_view module) {
  PyObject* subclasses =
      withoutError(PyObject_CallMethod(as(&PyType_Type), "__subclasses__", "O", base));
  std::vector<PyTypeObject*> found;
  for (Py_ssize_t n = 0; subclasses != nullptr && n < PyList_GET_SIZE(subclasses); ++n) {
    auto* each = as<PyTypeObject>(PyList_GET_ITEM(subclasses, n));
    if (markOf(each) == mark && publicModuleOf(each) == module) {
      found.push_back(each);
    }
  }
  Py_XDECREF(subclasses);
  return found;
}

/// A mark, a module, and for an unmarked class how many like it are older.
std::string stepTo(PyTypeObject* type) {
  const std::string mark = markOf(type);
  const std::string module = publicModuleOf(type);
  const auto alike =
      mark == kUnmarked ? subclassesLike(type->tp_base, mark, module) : std::vector{type};
  return mark + '\n' + module + '\n' +
         std::to_string(std::ranges::find(alike, type) - alike.begin()) + '\n';
}

/// Of the classes that one statement has made, it finds the newest.
PyTypeObject* takeStep(PyTypeObject* base, std::string_view& recipe) {
  const std::string_view mark = takeWord(recipe);
  const std::vector<PyTypeObject*> alike = subclassesLike(base, mark, takeWord(recipe));
  const uint64_t older = numberIn(takeWord(recipe));
  if (older >= alike.size()) {
    return nullptr;
  }
  return mark == kUnmarked ? alike[older] : alike.back();
}

std::string recipeOf(PyTypeObject* type) {
  std::string way;
  for (PyTypeObject* each = type; each->tp_base != nullptr; each = each->tp_base) {
    way.insert(0, stepTo(each));
  }
  return std::to_string(attributesOf(type)) + '\n' + way;
}

std::optional<uint32_t> findClass(std::string_view recipe) {
  static std::unordered_map<std::string, uint32_t> versions;
  const uint64_t attributes = numberIn(takeWord(recipe));
  uint32_t& version = versions[std::string(recipe)];
  if (program().classes().find(version) == nullptr) {
    PyTypeObject* type = &PyBaseObject_Type;
    while (type != nullptr && !recipe.empty()) {
      type = takeStep(type, recipe);
    }
    version = type != nullptr ? program().classes().versionOf(type).value_or(0) : 0;
  }
  PyTypeObject* type =
      version <= UINT32_MAX / Target::kSorts ? program().classes().find(version) : nullptr;
  return type != nullptr && attributesOf(type) >= attributes ? std::optional(version)
                                                             : std::nullopt;
}

// A function is its fingerprint and its path.

struct WantedCode {
  uint64_t fingerprint;
  std::string_view path;
};

PyCodeObject* codeWithin(PyCodeObject* code, WantedCode wanted) {
  PyCodeObject* found = fingerprintOf(code, wanted.path) == wanted.fingerprint ? code : nullptr;
  for (Py_ssize_t n = 0; found == nullptr && n < PyTuple_GET_SIZE(code->co_consts); ++n) {
    PyObject* constant = PyTuple_GET_ITEM(code->co_consts, n);
    found = PyCode_Check(constant) ? codeWithin(as<PyCodeObject>(constant), wanted) : nullptr;
  }
  return found;
}

/// Looks into what wraps a function: a property, a static or class method, a decorator's cells.
const Function* functionWithin(PyObject* object, WantedCode wanted, int depth = 0) {
  constexpr int kDeepest = 3;
  std::vector<PyObject*> parts;
  if (object == nullptr || depth > kDeepest) {
    return nullptr;
  }
  if (PyFunction_Check(object)) {
    auto* closure = as<PyFunctionObject>(object);
    if (PyCodeObject* code = codeWithin(as<PyCodeObject>(closure->func_code), wanted)) {
      return program().warm(closure, code, nullptr);
    }
    for (Py_ssize_t n = 0; closure->func_closure != nullptr && n < Py_SIZE(closure->func_closure);
         ++n) {
      parts.push_back(PyCell_GET(PyTuple_GET_ITEM(closure->func_closure, n)));
    }
  } else if (Py_IS_TYPE(object, &PyProperty_Type)) {
    parts = {as<Property>(object)->getter, as<Property>(object)->setter};
  } else if (Py_IS_TYPE(object, &PyStaticMethod_Type) || Py_IS_TYPE(object, &PyClassMethod_Type)) {
    parts = {as<MethodWrapper>(object)->callable};
  }
  for (PyObject* part : parts) {
    if (const Function* function = functionWithin(part, wanted, depth + 1)) {
      return function;
    }
  }
  return nullptr;
}

std::optional<uint32_t> findFunction(const Function& root, std::string_view recipe) {
  const uint64_t fingerprint = numberIn(takeWord(recipe));
  const Function* found = root.fingerprint == fingerprint ? &root : nullptr;
  for (const Function* function : *state.functions) {
    found = found == nullptr && function != nullptr && function->fingerprint == fingerprint
                ? function
                : found;
  }
  if (found == nullptr) {
    for (PyObject* object : followPath(recipe)) {
      found = found == nullptr ? functionWithin(object, {fingerprint, recipe}) : found;
    }
  }
  return found != nullptr ? std::optional(found->index) : std::nullopt;
}

std::optional<uint32_t> findBuiltin(std::string_view recipe) {
  const uint64_t number = numberIn(recipe);
  return number < static_cast<uint64_t>(Builtin::Count) &&
                 program().builtins().callableOf(static_cast<Builtin>(number)) != nullptr
             ? std::optional<uint32_t>(number)
             : std::nullopt;
}

/// Empty for what is gone.
std::string recipeOf(Target target) {
  const char sort = static_cast<char>(target.sort);
  if (target.sort == Target::kBuiltin) {
    return sort + std::to_string(target.id);
  }
  if (target.namesClass()) {
    PyTypeObject* type = program().classes().find(target.id);
    return type != nullptr ? sort + recipeOf(type) : "";
  }
  const Function* function = Function::numbered(target.id);
  return function != nullptr ? sort + std::to_string(function->fingerprint) + '\n' + function->path
                             : "";
}

bool resolve(void* root, const char* bytes, size_t size, uint32_t* key) {
  if (size == 0) {
    *key = Target{Target::kInstance, 0}.key();
    return true;
  }
  const ExceptionAside aside;
  const auto sort = static_cast<Target::Sort>(bytes[0]);
  const std::string_view recipe(bytes + 1, size - 1);
  std::optional<uint32_t> id;
  if (sort == Target::kInstance || sort == Target::kClass) {
    id = findClass(recipe);
  } else {
    id = sort == Target::kBuiltin ? findBuiltin(recipe)
                                  : findFunction(*static_cast<Function*>(root), recipe);
  }
  *key = Target{sort, id.value_or(0)}.key();
  return id.has_value();
}

void transfer(void* own, tierup_note* note) {
  auto& function = *static_cast<Function*>(own);
  function.distrusted.transfer(note);
  for (int pc = 0; pc < function.bytecode.size() && function.globals != nullptr; ++pc) {
    const Instruction& i = function.bytecode[pc];
    if (function.profile(pc).count > 0 &&
        (i.opcode == STORE_GLOBAL || (i.opcode == STORE_NAME && function.namesAreGlobals))) {
      program().namespaces().expectChanges(function.globals,
                                           PyTuple_GET_ITEM(function.code->co_names, i.arg));
    }
  }
}

}  // namespace

uint64_t groupOf(void* function) {
  std::string_view path = static_cast<Function*>(function)->path;
  const std::string_view file = takeWord(path);
  return file.empty() || file == "__main__" ? 0 : std::hash<std::string_view>()(file);
}

const tierup_warm_start kWarmStart{
    .fingerprint = [](void* function) { return static_cast<Function*>(function)->fingerprint; },
    .key_of =
        [](void* function) {
          return Target{Target::kFunction, static_cast<Function*>(function)->index}.key();
        },
    .function_of =
        [](void*, uint32_t key) {
          const Target target = Target::fromKey(key);
          const Function* function =
              target.sort == Target::kFunction ? Function::numbered(target.id) : nullptr;
          return function != nullptr && function->globals != nullptr ? function->handle : nullptr;
        },
    .describe =
        [](void*, const uint32_t* keys, size_t count, tierup_note* note) {
          // An exit may ask for code while its exception is on its way.
          PyObject* raised = PyErr_GetRaisedException();
          for (const uint32_t key : std::span(keys, count)) {
            const std::string recipe = recipeOf(Target::fromKey(key));
            tierup_note_recipe(note, recipe.data(), recipe.size());
          }
          PyErr_SetRaisedException(raised);
          return true;
        },
    .resolve = resolve,
    .transfer = transfer,
};

}  // namespace tierup::python
