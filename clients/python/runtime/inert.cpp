#include "clients/python/runtime/inert.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <string>
#include <string_view>

#include "clients/python/profile/builtins.h"
#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/containers.h"
#include "clients/python/runtime/heaps.h"
#include "clients/python/runtime/lookup.h"
#include "clients/python/runtime/objects.h"
#include "clients/python/runtime/regexes.h"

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
  /// Ints of one digit, or floats.
  Small,
  /// Anything, which the callable only keeps or names.
  Anything,
  /// Anything, and `self` is a deque with no limit.
  Queue,
  // The rest are done here.
  GetAttribute,
  HasAttribute,
  Contains,
  Get,
  SetDefault,
  Pop,
  Add,
  PushOnHeap,
  PopFromHeap,
  Mismatch,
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
    {"list", " append ", Rule::Anything},
    {"dict", " items keys values ", Rule::Scalars},
    {"dict", " __contains__ ", Rule::Contains},
    {"dict", " get ", Rule::Get},
    {"dict", " setdefault ", Rule::SetDefault},
    {"dict", " pop ", Rule::Pop},
    {"set", " __contains__ ", Rule::Contains},
    {"set", " add ", Rule::Add},
    {"frozenset", " __contains__ ", Rule::Contains},
    {"bytearray", " append ", Rule::Small},
    {"int", " bit_count bit_length ", Rule::Scalars},
    {"float", " is_integer ", Rule::Scalars},
    {"re.Match", " end group groups span start ", Rule::Match},
    {"re.Pattern", " fullmatch match ", Rule::Mismatch},
    {"collections.deque", " pop popleft ", Rule::Scalars},
    {"collections.deque", " append appendleft ", Rule::Queue},
    {"_heapq", " heappush ", Rule::PushOnHeap},
    {"_heapq", " heappop ", Rule::PopFromHeap},
    {"_operator", " add and_ mul neg or_ sub xor ", Rule::Small},
    {"_random.Random", " getrandbits random ", Rule::Scalars},
    {"_operator", " eq ge gt index le lt ne ", Rule::Scalars},
    {"math",
     " acos asin atan atan2 copysign cosh degrees fmod hypot isfinite isinf isnan log log10 log2 "
     "pow radians sinh tan tanh ",
     Rule::Scalars},
    {"builtins", " chr ord ", Rule::Scalars},
    {"builtins", " callable ", Rule::Anything},
    {"builtins", " getattr ", Rule::GetAttribute},
    {"builtins", " hasattr ", Rule::HasAttribute},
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

bool isSmall(const Value& value) {
  return value.type() == &PyFloat_Type || isCompact(intOf(value));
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
    case Rule::Small:
      return std::ranges::all_of(arguments, isSmall);
    case Rule::Anything:
      return true;
    case Rule::Queue:
      return isDeque(Py_TYPE(self)) && as<Deque>(self)->longest < 0;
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

/// A new reference to an argument that may be left out.
PyObject* argumentOr(std::span<const Value> arguments, size_t position, PyObject* otherwise) {
  return position < arguments.size() ? box(arguments[position].retained()) : otherwise;
}

PyObject* readAttribute(Rule rule, std::span<const Value> arguments) {
  const size_t most = rule == Rule::GetAttribute ? 3 : 2;
  if (arguments.size() < 2 || arguments.size() > most || !arguments[0].isObject() ||
      arguments[1].type() != &PyUnicode_Type) {
    return nullptr;
  }
  const int64_t found = findComputedName(arguments[0].object(), arguments[1].object());
  if (found == kCannot) {
    return nullptr;
  }
  if (found == 0) {
    return rule == Rule::HasAttribute ? Py_False : argumentOr(arguments, 2, nullptr);
  }
  // Binding fails for another class's built-in method.
  PyObject* value = bindFound(found, arguments[0].object());
  if (rule == Rule::GetAttribute || value == nullptr) {
    return value;
  }
  releaseQuietly(value);
  return Py_True;
}

/// The key that goes may only equal this one, so it must be one that holds nothing.
PyObject* popKey(PyObject* dict, const Value& key) {
  if (!isScalar(key) || isWatched(dict) || as<PyDictObject>(dict)->ma_values != nullptr) {
    return nullptr;
  }
  return withObjects({&key, 1}, [&](PyObject** keys) {
    PyObject* value = nullptr;
    PyDict_Pop(dict, keys[0], &value);
    return value;
  });
}

/// `get`, `setdefault` or `pop`.
PyObject* useKey(Rule rule, PyObject* dict, std::span<const Value> arguments) {
  if (arguments.empty() || arguments.size() > 2) {
    return nullptr;
  }
  const Value& key = arguments[0];
  const int64_t found = dictGet(dict, key.bits, key.tag());
  if (found == kCannot) {
    return nullptr;
  }
  if (found != 0 && rule != Rule::Pop) {
    return Py_NewRef(reinterpret_cast<PyObject*>(found));
  }
  if (found != 0) {
    return popKey(dict, key);
  }
  PyObject* value = argumentOr(arguments, 1, rule == Rule::Pop ? nullptr : Py_None);
  if (rule != Rule::SetDefault || value == nullptr) {
    return value;
  }
  if (dictSet(dict, key.bits, key.tag(), reinterpret_cast<int64_t>(value),
              static_cast<int>(Leaf::Object)) == kCannot) {
    releaseQuietly(value);
    return nullptr;
  }
  return Py_NewRef(value);
}

PyObject* useItem(Rule rule, PyObject* container, const Value& item) {
  if (rule == Rule::Add) {
    return setAdd(container, item.bits, item.tag()) ? Py_None : nullptr;
  }
  const int64_t answer = contains(container, item.bits, item.tag());
  return answer == kCannot ? nullptr : Py_NewRef(answer != 0 ? Py_True : Py_False);
}

PyObject* useHeap(Rule rule, std::span<const Value> arguments) {
  if (arguments.size() != (rule == Rule::PushOnHeap ? 2 : 1) ||
      arguments[0].type() != &PyList_Type) {
    return nullptr;
  }
  return rule == Rule::PopFromHeap ? popFromHeap(arguments[0].object())
                                   : withObjects(arguments, [](PyObject** objects) {
                                       return pushOnHeap(objects[0], objects[1]);
                                     });
}

PyObject* callOwn(Rule rule, PyObject* self, std::span<const Value> arguments) {
  switch (rule) {
    case Rule::GetAttribute:
    case Rule::HasAttribute:
      return readAttribute(rule, arguments);
    case Rule::Contains:
    case Rule::Add:
      return arguments.size() == 1 ? useItem(rule, self, arguments[0]) : nullptr;
    case Rule::PushOnHeap:
    case Rule::PopFromHeap:
      return useHeap(rule, arguments);
    case Rule::Mismatch:
      return failsAtOnce(self, arguments) ? Py_None : nullptr;
    default:
      return useKey(rule, self, arguments);
  }
}

PyObject* callType(PyTypeObject* type, std::span<const Value> arguments) {
  if ((type->tp_flags & Py_TPFLAGS_HEAPTYPE) != 0) {
    return newNamedTuple(type, arguments.data(), std::ssize(arguments));
  }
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
  if (!isUnbound && !PyCFunction_CheckExact(callable) && !PyCMethod_CheckExact(callable)) {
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
  if (rule >= Rule::GetAttribute) {
    return callOwn(rule, self, rest);
  }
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
    if (method->ml_flags == METH_O && rest.size() == 1) {
      return method->ml_meth(self, objects[all.size() - 1]);
    }
    return PyObject_Vectorcall(callable, objects, all.size(), nullptr);
  });
}

}  // namespace tierup::python
