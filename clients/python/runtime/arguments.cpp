#include "clients/python/runtime/arguments.h"

#include <algorithm>

#include "clients/python/runtime/containers.h"
#include "clients/python/runtime/objects.h"

namespace tierup::python {
namespace {

/// Borrowed; null if the parameter has none.
PyObject* defaultOf(const PyFunctionObject* closure, const PyCodeObject* code, int parameter) {
  if (parameter >= code->co_argcount) {
    PyObject** entry = closure->func_kwdefaults != nullptr
                           ? findName(closure->func_kwdefaults,
                                      PyTuple_GET_ITEM(code->co_localsplusnames, parameter))
                           : nullptr;
    return entry != nullptr ? *entry : nullptr;
  }
  PyObject* defaults = closure->func_defaults;
  const Py_ssize_t index =
      (defaults != nullptr ? PyTuple_GET_SIZE(defaults) : 0) - (code->co_argcount - parameter);
  return index >= 0 ? PyTuple_GET_ITEM(defaults, index) : nullptr;
}

/// It has references of its own. Null if memory is short.
PyObject* collectKeywords(const ArgumentPlan& plan, const Value* arguments, int positional,
                          PyObject* keywords) {
  PyObject* dict = withoutError(PyDict_New());
  for (uint32_t rest = plan.extraKeywords; rest != 0 && dict != nullptr; rest &= rest - 1) {
    const int n = std::countr_zero(rest);
    PyObject* value = box(arguments[n].retained());
    if (value == nullptr ||
        PyDict_SetItem(dict, PyTuple_GET_ITEM(keywords, n - positional), value) < 0) {
      PyErr_Clear();
      Py_CLEAR(dict);
    }
    Py_XDECREF(value);
  }
  return dict;
}

bool bindInGeneral(Frame* frame, const Function& callee, PyObject* callable, const Value* arguments,
                   int count, PyObject* keywords) {
  const PyCodeObject* code = callee.code;
  const int named = code->co_argcount + code->co_kwonlyargcount;
  const std::optional<ArgumentPlan> plan = planArguments(callee, count, keywords);
  if (!plan) {
    return false;
  }
  struct Bound {
    int64_t bits;
    Leaf leaf;
  };
  std::array<Bound, kMostArguments> bound;  // NOLINT(*-member-init)
  for (int n = 0; n < named; ++n) {
    const Value value = plan->sources[n] != ArgumentPlan::kDefault
                            ? arguments[plan->sources[n]]
                            : Value::ofOrNull(defaultOf(as<PyFunctionObject>(callable), code, n));
    if (value.isNull()) {
      return false;
    }
    bound[n] = {value.bits, value.leaf};
  }
  const int positional = plan->positional;
  const bool takesKeywords = (code->co_flags & CO_VARKEYWORDS) != 0;
  const bool takesRest = (code->co_flags & CO_VARARGS) != 0;
  PyObject* dict =
      takesKeywords ? collectKeywords(*plan, arguments, positional, keywords) : nullptr;
  if (takesKeywords && dict == nullptr) {
    return false;
  }
  PyObject* rest = takesRest ? newTuple(arguments + code->co_argcount,
                                        std::max(positional - code->co_argcount, 0))
                             : nullptr;
  if (takesRest && rest == nullptr) {
    Py_XDECREF(dict);
    return false;
  }
  for (uint32_t extra = plan->extraKeywords; extra != 0; extra &= extra - 1) {
    releaseQuietly(arguments[std::countr_zero(extra)]);
  }
  Value* parameter = frame->locals();
  for (int n = 0; n < named; ++n) {
    const Value value(bound[n].bits, bound[n].leaf);
    *parameter++ = plan->sources[n] == ArgumentPlan::kDefault ? value.retained() : value;
  }
  for (PyObject* collected : {rest, dict}) {
    if (collected != nullptr) {
      *parameter++ = Value::of(collected);
    }
  }
  return true;
}

}  // namespace

std::optional<ArgumentPlan> planArguments(const Function& callee, int count, PyObject* keywords) {
  const PyCodeObject* code = callee.code;
  const int positional =
      count - (keywords != nullptr ? static_cast<int>(PyTuple_GET_SIZE(keywords)) : 0);
  if (count > kMostArguments || callee.parameters > kMostArguments ||
      (positional > code->co_argcount && (code->co_flags & CO_VARARGS) == 0)) {
    return std::nullopt;
  }
  const int named = code->co_argcount + code->co_kwonlyargcount;
  ArgumentPlan plan;  // NOLINT(*-member-init)
  plan.positional = positional;
  for (int n = 0; n < named; ++n) {
    plan.sources[n] = n < std::min(positional, code->co_argcount) ? static_cast<int8_t>(n)
                                                                  : ArgumentPlan::kDefault;
  }
  PyObject** names = _PyTuple_ITEMS(code->co_localsplusnames);
  for (int n = positional; n < count; ++n) {
    PyObject* keyword = PyTuple_GET_ITEM(keywords, n - positional);
    const auto parameter =
        std::find(names + code->co_posonlyargcount, names + named, keyword) - names;
    if (parameter < named && plan.sources[parameter] == ArgumentPlan::kDefault) {
      plan.sources[parameter] = static_cast<int8_t>(n);
    } else if (parameter == named && (code->co_flags & CO_VARKEYWORDS) != 0 &&
               PyUnicode_CheckExact(keyword) && PyUnicode_CHECK_INTERNED(keyword) != 0) {
      plan.extraKeywords |= 1U << n;
    } else {
      return std::nullopt;
    }
  }
  return plan;
}

bool bindArguments(Frame* frame, const Function& callee, PyObject* callable, const Value* arguments,
                   int count, PyObject* keywords) {
  if (keywords == nullptr && count == callee.parameters && count == callee.code->co_argcount) {
    // The parameters are never below the arguments.
    for (int n = count; n-- > 0;) {
      frame->locals()[n] = arguments[n];
    }
  } else if (!bindInGeneral(frame, callee, callable, arguments, count, keywords)) {
    return false;
  }
  frame->callable = Value::of(callable);
  return true;
}

}  // namespace tierup::python
