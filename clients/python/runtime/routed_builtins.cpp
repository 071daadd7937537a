// Each of these takes the calls that can gain, and passes any other on to CPython's own function,
// which also makes every complaint about arguments.
#include "clients/python/runtime/routed_builtins.h"

#include <algorithm>

#include "clients/python/runtime/callbacks.h"
#include "clients/python/runtime/consumers.h"
#include "clients/python/runtime/methods.h"
#include "clients/python/runtime/numbers.h"

namespace tierup::python {
namespace {

/// CPython's function, in whose place this one is.
template <auto Routed>
decltype(Routed) stock;

/// Null unless native code could run here. Deeper in the C stack, a call takes no more than
/// stock's.
PyThreadState* nativeThread() {
  PyThreadState* thread = PyThreadState_GetUnchecked();
  if (thread->interp != mainInterpreter()) {
    return nullptr;
  }
  noticeTools();
  return mayRunNatively(thread) ? thread : nullptr;
}

[[gnu::always_inline]] inline PyThreadState* threadToConsume(PyObject* object) {
  return PyGen_CheckExact(object) || Callback::inside(object) ? nativeThread() : nullptr;
}

/// The values of a call's keywords, if it has one of each at most, and no other.
struct Keywords {
  Keywords(PyObject* const* values, PyObject* names, PyObject* otherName) {
    for (Py_ssize_t n = 0; names != nullptr && n < Py_SIZE(names); ++n) {
      PyObject* name = PyTuple_GET_ITEM(names, n);
      PyObject*& value = name == &_Py_ID(key) ? key : other;
      areKnown = areKnown && value == nullptr && (name == &_Py_ID(key) || name == otherName);
      value = values[n];
    }
  }

  [[nodiscard]] bool hasKey() const { return key != nullptr && key != Py_None; }
  [[nodiscard]] bool hasPythonKey() const { return key != nullptr && PyFunction_Check(key); }

  PyObject* key = nullptr;
  PyObject* other = nullptr;
  bool areKnown = true;
};

PyObject* sum(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* names);

[[gnu::noinline]] PyObject* sumOf(PyThreadState* thread, PyObject* self, PyObject* iterator,
                                  PyObject* start) {
  Source source(thread, iterator);
  PyObject* total = source.sum(start);
  if (total != nullptr && !source.isOver()) {
    const std::array rest{iterator, total};
    Py_SETREF(total, stock<sum>(self, rest.data(), rest.size(), nullptr));
  }
  return total;
}

PyObject* sum(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  if (PyThreadState* thread =
          names == nullptr && (count == 1 || count == 2) ? threadToConsume(*arguments) : nullptr) {
    PyObject* start = count == 2 ? arguments[1] : smallInt(0);
    if (PyFloat_CheckExact(start) || exactIntOf(start) != kNoInt) {
      return sumOf(thread, self, *arguments, start);
    }
  }
  return stock<sum>(self, arguments, count, names);
}

[[gnu::noinline]] PyObject* extremumOf(PyThreadState* thread, PyObject* iterable, PyObject* key,
                                       bool isMin) {
  return key != nullptr ? extremumByKey(thread, iterable, key, isMin)
                        : Source(thread, iterable).extremum(isMin);
}

template <bool IsMin>
PyObject* extremum(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  if (count != 1) {
    return stock<extremum<IsMin>>(self, arguments, count, names);
  }
  static PyObject* const kNoItems = as(&_Py_SINGLETON(tuple_empty));
  const Keywords keywords(arguments + 1, names, &_Py_ID(default));
  PyThreadState* thread = keywords.hasPythonKey() ? nativeThread()
                          : keywords.hasKey()     ? nullptr
                                                  : threadToConsume(*arguments);
  if (thread == nullptr || !keywords.areKnown) {
    return stock<extremum<IsMin>>(self, arguments, count, names);
  }
  PyObject* best =
      extremumOf(thread, *arguments, keywords.hasKey() ? keywords.key : nullptr, IsMin);
  if (best != nullptr || thread->current_exception != nullptr) {
    return best;
  }
  return keywords.other != nullptr ? Py_NewRef(keywords.other)
                                   : stock<extremum<IsMin>>(self, &kNoItems, 1, nullptr);
}

[[gnu::noinline]] PyObject* truthOf(PyThreadState* thread, PyObject* iterator, bool isAny) {
  return Source(thread, iterator).truth(isAny);
}

template <bool IsAny>
PyObject* truth(PyObject* self, PyObject* iterable) {
  PyThreadState* thread = threadToConsume(iterable);
  return thread != nullptr ? truthOf(thread, iterable, IsAny) : stock<truth<IsAny>>(self, iterable);
}

PyObject* extend(PyObject* list, PyObject* iterable);

[[gnu::noinline]] PyObject* extendBy(PyThreadState* thread, PyObject* list, PyObject* iterator) {
  return stock<extend>(list, Source(thread, iterator).restFor(list));
}

PyObject* extend(PyObject* list, PyObject* iterable) {
  PyThreadState* thread = threadToConsume(iterable);
  return thread != nullptr ? extendBy(thread, list, iterable) : stock<extend>(list, iterable);
}

[[gnu::noinline]] PyObject* listOf(PyThreadState* thread, PyObject* iterator) {
  return Source(thread, iterator).toList();
}

template <PyTypeObject* Type>
PyObject* join(PyObject* separator, PyObject* parts) {
  PyThreadState* thread = threadToConsume(parts);
  if (thread == nullptr) {
    return stock<join<Type>>(separator, parts);
  }
  PyObject* result = listOf(thread, parts);
  if (result != nullptr) {
    Py_SETREF(result, stock<join<Type>>(separator, result));
  }
  return result;
}

PyObject* sort(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* names);

void swapItems(PyListObject* first, PyListObject* second) {
  std::swap(first->ob_item, second->ob_item);
  std::swap(first->allocated, second->allocated);
  std::swap(first->ob_base.ob_size, second->ob_base.ob_size);
}

[[gnu::noinline]] PyObject* sortByKey(PyThreadState* thread, PyListObject* list, PyObject* function,
                                      PyObject* const* arguments, PyObject* names) {
  if (Py_SIZE(list) < kWarmup && Function::behind(function) == nullptr) {
    // It may come to be profiled meanwhile.
    const Demand demand(function, kForKeys);
    return stock<sort>(as(list), arguments, 0, names);
  }
  // As in CPython, the list is empty meanwhile, with a capacity that any change would replace.
  constexpr Py_ssize_t kUnchanged = -1;
  auto* items = as<PyListObject>(PyList_New(0));
  if (items == nullptr) {
    return nullptr;
  }
  PyObject_GC_UnTrack(items);
  swapItems(list, items);
  list->allocated = kUnchanged;
  std::array<PyObject*, 2> values{};
  std::copy_n(arguments, Py_SIZE(names), values.begin());
  PyObject*& key = values[PyTuple_GET_ITEM(names, 0) == &_Py_ID(key) ? 0 : 1];
  key = computeKeys(thread, as(items), function);
  PyObject* result = key != nullptr ? stock<sort>(as(items), values.data(), 0, names) : nullptr;
  Py_XDECREF(key);
  if (result != nullptr && list->allocated != kUnchanged) {
    PyErr_SetString(PyExc_ValueError, "list modified during sort");
    result = nullptr;
  }
  swapItems(list, items);
  Py_DECREF(items);
  return result;
}

PyObject* sort(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  // For fewer, the list of keys costs more than the calls.
  constexpr Py_ssize_t kFewestItems = 12;
  if (count == 0 && names != nullptr && Py_SIZE(self) >= kFewestItems) {
    const Keywords keywords(arguments, names, &_Py_ID(reverse));
    PyThreadState* thread = keywords.areKnown && keywords.hasPythonKey() &&
                                    (keywords.other == nullptr || PyBool_Check(keywords.other))
                                ? nativeThread()
                                : nullptr;
    if (thread != nullptr) {
      return sortByKey(thread, as<PyListObject>(self), keywords.key, arguments, names);
    }
  }
  return stock<sort>(self, arguments, count, names);
}

PyObject* sorted(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  PyThreadState* thread = count == 1 ? threadToConsume(*arguments) : nullptr;
  if (thread == nullptr) {
    return stock<sorted>(self, arguments, count, names);
  }
  PyObject* list = listOf(thread, *arguments);
  if (list != nullptr && sort(list, arguments + 1, 0, names) == nullptr) {
    Py_CLEAR(list);
  }
  return list;
}

[[gnu::noinline]] PyObject* containerOf(PyThreadState* thread, const PyTypeObject* type,
                                        PyObject* iterator) {
  if (type == &PyDict_Type) {
    return Source(thread, iterator).toDict();
  }
  if (type == &PySet_Type || type == &PyFrozenSet_Type) {
    PyObject* set = type == &PySet_Type ? PySet_New(nullptr) : PyFrozenSet_New(nullptr);
    // CPython may leave an empty frozen set untracked, and this one may come to be in a cycle.
    if (set != nullptr && PyObject_GC_IsTracked(set) == 0) {
      PyObject_GC_Track(set);
    }
    return Source(thread, iterator).fill(set);
  }
  PyObject* result = listOf(thread, iterator);
  if (result != nullptr && type == &PyTuple_Type) {
    Py_SETREF(result, _PyList_AsTupleAndClear(as<PyListObject>(result)));
  }
  return result;
}

template <PyTypeObject* Type>
PyObject* construct(PyObject* type, PyObject* const* arguments, size_t count, PyObject* names) {
  PyThreadState* thread = PyVectorcall_NARGS(count) == 1 && names == nullptr && type == as(Type)
                              ? threadToConsume(*arguments)
                              : nullptr;
  return thread != nullptr ? containerOf(thread, Type, *arguments)
                           : stock<construct<Type>>(type, arguments, count, names);
}

template <auto Routed>
void route(PyMethodDef& method) {
  using Any = void (*)();
  const auto routed = reinterpret_cast<PyCFunction>(reinterpret_cast<Any>(Routed));
  stock<Routed> =
      reinterpret_cast<decltype(Routed)>(reinterpret_cast<Any>(replaceFunction(method, routed)));
}

template <PyTypeObject*... Types>
void routeConstructors() {
  ((stock<construct<Types>> = std::exchange(Types->tp_vectorcall, construct<Types>)), ...);
}

}  // namespace

void routeBuiltins() {
  if (!Source::prepare()) {
    return PyErr_Clear();
  }
  route<sum>(builtinNamed("sum"));
  route<extremum<true>>(builtinNamed("min"));
  route<extremum<false>>(builtinNamed("max"));
  route<truth<true>>(builtinNamed("any"));
  route<truth<false>>(builtinNamed("all"));
  route<sorted>(builtinNamed("sorted"));
  route<extend>(methodNamed(PyList_Type.tp_methods, "extend"));
  route<sort>(methodNamed(PyList_Type.tp_methods, "sort"));
  route<join<&PyUnicode_Type>>(methodNamed(PyUnicode_Type.tp_methods, "join"));
  route<join<&PyBytes_Type>>(methodNamed(PyBytes_Type.tp_methods, "join"));
  routeConstructors<&PyList_Type, &PyTuple_Type, &PyDict_Type, &PySet_Type, &PyFrozenSet_Type>();
}

}  // namespace tierup::python
