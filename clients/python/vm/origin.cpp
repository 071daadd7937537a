#include "clients/python/vm/origin.h"

#include <dlfcn.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <unordered_set>

#include "clients/python/vm/version.h"
#include "clients/sdk/tierup.h"

namespace tierup::python {
namespace {

constexpr std::string_view kMain = "__main__";
/// Starts a step that is a position.
constexpr char kPosition = '#';

/// Up to its first null character. Empty for what is no string, or is too long for a name.
std::string_view utf8Of(PyObject* string) {
  constexpr size_t kLongest = 400;
  if (string == nullptr || !PyUnicode_Check(string)) {
    return "";
  }
  // An exit may ask while its exception is on its way.
  PyObject* raised = PyErr_GetRaisedException();
  const char* text = PyUnicode_AsUTF8(string);
  PyErr_SetRaisedException(raised);
  const std::string_view view = text != nullptr ? text : "";
  return view.size() <= kLongest ? view : "";
}

struct Member {
  PyObject* value = nullptr;
  uint64_t position = 0;
};

/// By comparing, since a lookup could run a key's `__eq__`.
template <typename IsWanted>
Member findMember(PyObject* owner, const IsWanted& isWanted) {
  PyObject* dict = owner;
  if (owner != nullptr && PyModule_Check(owner)) {
    dict = _PyModule_GetDict(owner);
  } else if (owner != nullptr && PyType_Check(owner)) {
    dict = _PyType_GetDict(as<PyTypeObject>(owner));
  }
  PyObject* key = nullptr;
  Member member;
  for (Py_ssize_t at = 0; dict != nullptr && PyDict_Next(dict, &at, &key, &member.value) != 0;
       ++member.position) {
    if (isWanted(key, member)) {
      return member;
    }
  }
  return {};
}

Member memberNamed(PyObject* owner, std::string_view name) {
  return findMember(owner, [&](PyObject* key, Member) { return textOf(key) == name; });
}

PyObject* moduleNamed(std::string_view name) { return memberOf(PyImport_GetModuleDict(), name); }

/// Empty unless the file exists. A frozen module of the standard library stands for its source.
std::string existingFile(PyObject* name) {
  constexpr std::string_view kFrozen = "<frozen ";
  std::string file(utf8Of(name));
  if (file.starts_with(kFrozen) && file.ends_with('>')) {
    file = file.substr(kFrozen.size(), file.size() - kFrozen.size() - 1);
    std::ranges::replace(file, '.', '/');
    file = std::string(utf8Of(memberOf(interpreter(&Interpreter::sysdict), "_stdlib_dir"))) + '/' +
           file + ".py";
  }
  // Each of a file's functions and classes asks, and some more than once.
  static auto& found = *new std::unordered_set<std::string>;
  if (!found.contains(file) && !tierup_is_file(file.c_str())) {
    return "";
  }
  return *found.insert(std::move(file)).first;
}

/// The main module needs no file to be found again.
std::string publicModuleNamed(std::string_view name) {
  const std::string file = existingFile(memberOf(moduleNamed(name), "__file__"));
  return file.empty() && name == kMain ? std::string(kMain) : file;
}

/// A function's own functions are among its constants, so a way ends at `<locals>`.
bool hasStep(std::string_view steps) { return !steps.empty() && !steps.starts_with('<'); }

PyObject* follow(PyObject* object, std::string_view steps) {
  while (object != nullptr && hasStep(steps)) {
    const std::string_view step = takeWord(steps, '.');
    const auto isAtPosition = [position = numberIn(step.substr(step.empty() ? 0 : 1))](
                                  PyObject*, Member member) { return member.position == position; };
    object = step.starts_with(kPosition) ? findMember(object, isAtPosition).value
                                         : memberOf(object, step);
  }
  return object;
}

}  // namespace

std::string publicNameOf(const PyCodeObject* code) {
  const std::string file = existingFile(code->co_filename);
  const std::string line = ':' + std::to_string(code->co_firstlineno);
  return file.empty() ? "[chunk]" + line
                      : file + line + ' ' + std::string(utf8Of(code->co_qualname));
}

std::string publicModuleOf(PyTypeObject* type) {
  return publicModuleNamed(textOf(memberOf(as(type), "__module__")));
}

std::string publicPathOf(const PyFunctionObject* function, const PyCodeObject* code) {
  if (const std::string file = existingFile(code->co_filename); !file.empty()) {
    return file + '\n' + std::string(textOf(code->co_qualname));
  }
  std::string path = publicModuleNamed(textOf(function->func_module)) + '\n';
  Member member{moduleNamed(textOf(function->func_module))};
  for (std::string_view names = textOf(function->func_qualname); hasStep(names);) {
    member = memberNamed(member.value, takeWord(names, '.'));
    if (member.value == nullptr) {
      break;
    }
    path += kPosition + std::to_string(member.position) + '.';
  }
  return path;
}

std::vector<PyObject*> followPath(std::string_view path) {
  const std::string_view file = takeWord(path);
  std::vector<PyObject*> found;
  findMember(file.empty() ? nullptr : PyImport_GetModuleDict(), [&](PyObject* name, Member module) {
    if (file == (file == kMain ? textOf(name) : utf8Of(memberOf(module.value, "__file__")))) {
      found.push_back(follow(module.value, path));
    }
    return false;
  });
  return found;
}

bool comesWithPython(const PyModuleDef* definition) {
  Dl_info module{};
  Dl_info core{};
  if (dladdr(definition, &module) == 0 || dladdr(&PyFloat_Type, &core) == 0) {
    return false;
  }
  const PyConfig& config = interpreter(&Interpreter::config);
  std::error_code ignored;
  return module.dli_fbase == core.dli_fbase ||
         std::filesystem::equivalent(std::filesystem::path(module.dli_fname).parent_path(),
                                     std::filesystem::path(config.base_exec_prefix) /
                                         config.platlibdir /
                                         "python" TIERUP_PYTHON_VERSION "/lib-dynload",
                                     ignored);
}

bool isStandardType(PyTypeObject* type, std::string_view name) {
  // The recorder asks of the same one again and again.
  static uint32_t knownVersion = 0;
  PyObject* module = (type->tp_flags & Py_TPFLAGS_HEAPTYPE) != 0 && type->tp_name == name
                         ? as<PyHeapTypeObject>(type)->ht_module
                         : nullptr;
  if (module == nullptr || !PyModule_Check(module) ||
      ((knownVersion == 0 || type->tp_version_tag != knownVersion) &&
       !comesWithPython(PyModule_GetDef(module)))) {
    return false;
  }
  knownVersion = type->tp_version_tag;
  return true;
}

PyObject* memberOf(PyObject* owner, std::string_view name) {
  return memberNamed(owner, name).value;
}

std::string_view takeWord(std::string_view& words, char separator) {
  const std::string_view word = words.substr(0, words.find(separator));
  words.remove_prefix(std::min(word.size() + 1, words.size()));
  return word;
}

uint64_t numberIn(std::string_view word) {
  uint64_t number = 0;
  std::from_chars(word.begin(), word.end(), number);
  return number;
}

}  // namespace tierup::python
