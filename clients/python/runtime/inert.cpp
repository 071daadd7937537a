#include "clients/python/runtime/inert.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <string>
#include <string_view>

#include "clients/python/profile/builtins.h"
#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/objects.h"

namespace tierup::python {
namespace {

/// What a callable's arguments, `self` aside, must be.
enum class Rule : uint8_t {
  Never,
  /// Strings, floats, ints of 64 bits, bools and None.
  Scalars,
  /// Those, or built-in containers, whose items the callable only moves.
  Containers,
  /// A scalar, and anything.
  Insertion,
  /// Scalars, and `self` is a match in a string.
  Match,
  /// One int or string, which is converted here: CPython checks for signals.
  Text,
  /// Scalars, and no string of so many digits that Python code would read them.
  Digits,
};

struct Family {
  std::string_view owner;
  /// Each between spaces.
  std::string_view names;
  Rule rule;
};

constexpr auto kFamilies = std::to_array<Family>({
    {"str",
     " capitalize casefold center count expandtabs find index isalnum isalpha isascii isdecimal "
     "isdigit isidentifier islower isnumeric isprintable isspace istitle isupper ljust lower "
     "lstrip partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit "
     "rstrip split splitlines strip swapcase title upper zfill ",
     Rule::Scalars},
    {"str", " join startswith endswith ", Rule::Containers},
    {"list", " copy extend pop reverse ", Rule::Containers},
    {"list", " insert ", Rule::Insertion},
    {"dict", " items keys values ", Rule::Scalars},
    {"int", " bit_count bit_length ", Rule::Scalars},
    {"float", " is_integer ", Rule::Scalars},
    {"re.Match", " end group groups span start ", Rule::Match},
    {"collections.deque", " pop popleft ", Rule::Scalars},
    {"_random.Random", " getrandbits random ", Rule::Scalars},
    {"_operator", " index ", Rule::Scalars},
    {"math",
     " acos asin atan atan2 copysign cosh degrees fmod hypot isfinite isinf isnan log log10 log2 "
     "pow radians sinh tan tanh ",
     Rule::Scalars},
    {"builtins", " chr ord ", Rule::Scalars},
    {"builtins", " len ", Rule::Containers},
    {"type", " bool enumerate list reversed tuple zip ", Rule::Containers},
    {"type", " float ", Rule::Scalars},
    {"type", " int ", Rule::Digits},
    {"type", " str ", Rule::Text},
});

Rule findRule(std::string_view owner, const char* name) {
  const std::string word = std::string(" ") + name + " ";
  const auto* found = std::ranges::find_if(kFamilies, [&](const Family& family) {
    return family.owner == owner && family.names.find(word) != std::string_view::npos;
  });
  return found != kFamilies.end() ? found->rule : Rule::Never;
}

/// The class whose C code has this method, or null.
const PyTypeObject* definerOf(const PyMethodDef* method, const PyTypeObject* type) {
  for (; type != nullptr; type = type->tp_base) {
    for (const PyMethodDef* each = type->tp_methods; each != nullptr && each->ml_name != nullptr;
         ++each) {
      if (each == method) {
        return type;
      }
    }
  }
  return nullptr;
}

/// `key` is a PyMethodDef or a static type, which outlive every callable.
template <typename Find>
Rule cachedRule(const void* key, const Find& find) {
  static std::array<std::pair<const void*, Rule>, 512> cache;
  auto& entry = cache[(reinterpret_cast<uintptr_t>(key) >> 5U) % cache.size()];
  if (entry.first != key) [[unlikely]] {
    entry = {key, find()};
  }
  return entry.second;
}

bool isScalar(const Value& value) {
  const PyTypeObject* type = value.type();
  return type == &PyUnicode_Type || type == &PyFloat_Type || intOf(value) != kNoInt ||
         type == &PyBool_Type || value.is(Py_None);
}

bool isScalarOrContainer(const Value& value) {
  const PyTypeObject* type = value.type();
  return type == &PyList_Type || type == &PyTuple_Type || isScalar(value) || type == &PyDict_Type ||
         type == &PyDictKeys_Type || type == &PyDictValues_Type || type == &PyDictItems_Type ||
         type == &PySet_Type;
}

bool allows(Rule rule, PyObject* self, std::span<const Value> arguments) {
  constexpr Py_ssize_t kMostDigits = 100;
  switch (rule) {
    case Rule::Scalars:
      return std::ranges::all_of(arguments, isScalar);
    case Rule::Containers:
      return std::ranges::all_of(arguments, isScalarOrContainer);
    case Rule::Insertion:
      return arguments.size() == 2 && isScalar(arguments[0]);
    case Rule::Match:
      return PyUnicode_CheckExact(fieldAt(self, offsetof(RegexMatch, string))) &&
             std::ranges::all_of(arguments, isScalar);
    case Rule::Digits:
      return std::ranges::all_of(arguments, [](const Value& value) {
        return value.type() == &PyUnicode_Type ? PyUnicode_GET_LENGTH(value.object()) < kMostDigits
                                               : isScalar(value);
      });
    default:
      return false;
  }
}

/// Calls `use` with the values as borrowed objects.
template <typename Use>
PyObject* withObjects(std::span<const Value> values, const Use& use) {
  std::array<PyObject*, kMostInertArguments> objects;  // NOLINT(*-member-init)
  size_t count = 0;
  while (count < values.size() && (objects[count] = box(values[count])) != nullptr) {
    ++count;
  }
  PyObject* result = count == values.size() ? withoutError(use(objects.data())) : nullptr;
  while (count-- > 0) {
    if (values[count].isUnboxed()) {
      releaseQuietly(objects[count]);
    }
  }
  return result;
}

PyObject* callType(PyTypeObject* type, std::span<const Value> arguments) {
  const Rule rule = (type->tp_flags & _Py_TPFLAGS_STATIC_BUILTIN) != 0
                        ? cachedRule(type, [&] { return findRule("type", type->tp_name); })
                        : Rule::Never;
  if (rule == Rule::Text && arguments.size() == 1) {
    if (const int64_t number = intOf(arguments[0]); number != kNoInt) {
      return decimalOf(number);
    }
    return arguments[0].type() == &PyUnicode_Type ? Py_NewRef(arguments[0].object()) : nullptr;
  }
  if (!allows(rule, nullptr, arguments)) {
    return nullptr;
  }
  return withObjects(arguments, [&](PyObject** objects) {
    return PyObject_Vectorcall(as(type), objects, arguments.size(), nullptr);
  });
}

}  // namespace

PyObject* decimalOf(int64_t number) {
  std::array<char, 20> digits;  // NOLINT(*-member-init)
  const char* end = std::to_chars(digits.begin(), digits.end(), number).ptr;
  return withoutError(PyUnicode_FromStringAndSize(digits.data(), end - digits.data()));
}

PyObject* callInert(PyObject* callable, const Value* arguments, int64_t count) {
  const std::span all(arguments, count);
  const bool isUnbound = Py_IS_TYPE(callable, &PyMethodDescr_Type);
  if (!isUnbound && !PyCFunction_CheckExact(callable)) {
    return PyType_CheckExact(callable) ? callType(as<PyTypeObject>(callable), all) : nullptr;
  }
  if (isUnbound && (count == 0 || !all[0].isObject() ||
                    PyObject_TypeCheck(all[0].object(), PyDescr_TYPE(callable)) == 0)) {
    return nullptr;
  }
  const PyMethodDef* method = isUnbound ? as<PyMethodDescrObject>(callable)->d_method
                                        : as<PyCFunctionObject>(callable)->m_ml;
  PyObject* self = isUnbound ? all[0].object() : PyCFunction_GET_SELF(callable);
  const Rule rule = cachedRule(method, [&] {
    const PyTypeObject* definer = self != nullptr ? definerOf(method, Py_TYPE(self)) : nullptr;
    return findRule(definer != nullptr ? definer->tp_name : ownerOf(callable), method->ml_name);
  });
  const std::span rest = all.subspan(isUnbound ? 1 : 0);
  if (!allows(rule, self, rest)) {
    return nullptr;
  }
  if (method->ml_flags == METH_NOARGS && rest.empty()) {
    return withoutError(method->ml_meth(self, nullptr));
  }
  return withObjects(all, [&](PyObject** objects) {
    if (method->ml_flags == METH_FASTCALL) {
      return _PyCFunctionFast_CAST(method->ml_meth)(self, objects + (isUnbound ? 1 : 0),
                                                    std::ssize(rest));
    }
    return PyObject_Vectorcall(callable, objects, all.size(), nullptr);
  });
}

}  // namespace tierup::python
