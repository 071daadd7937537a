// The executor's locals, cells, globals and attributes.
#include "clients/python/runtime/attributes.h"
#include "clients/python/runtime/containers.h"
#include "clients/python/runtime/lookup.h"
#include "clients/python/runtime/step.h"

namespace tierup::python {
namespace {

void unboxLocal(Value& value, Leaf leaf) {
  if (const Value number = unboxed(value, leaf); value.isObject() && number.isUnboxed()) {
    releaseQuietly(std::exchange(value, number));
  }
}

bool failUnbound(Step& step) {
  _PyEval_FormatExcUnbound(step.thread, step.function.code, step.i.arg);
  return false;
}

/// Replaces a reference, which may be null.
bool replace(Step& step, PyObject*& field, int operand) {
  if (!step.boxOperand(operand)) {
    return false;
  }
  PyObject* old = std::exchange(field, step.take(operand).object());
  step.give({});
  releaseQuietly(Value::ofOrNull(old));
  return true;
}

/// Leaves a value, and the Null that stands for no `self` if the instruction pushes one.
bool giveCallable(Step& step, PyObject* value) {
  return value != nullptr && (step.i.produced == 2 ? step.give({Value::of(value), Value()})
                                                   : step.give({Value::of(value)}));
}

bool loadGlobal(Step& step) {
  const bool isName = step.i.opcode == LOAD_NAME;
  PyObject* name = step.name(isName ? step.i.arg : step.i.arg >> 1);
  const Function& function = step.function;
  int64_t found =
      isName && !step.function.namesAreGlobals ? kCannot : dictGetName(function.globals, name);
  found = found == 0 ? dictGetName(function.builtins, name) : found;
  if (found != 0 && found != kCannot) {
    return giveCallable(step, Py_NewRef(reinterpret_cast<PyObject*>(found)));
  }
  step.goOutside();
  if (isName) {
    return step.give(_PyEval_LoadName(step.thread, step.frame->shown, name));
  }
  _PyStackRef value;
  _PyEval_LoadGlobalStackRef(function.globals, function.builtins, name, &value);
  return !PyStackRef_IsNull(value) && giveCallable(step, PyStackRef_AsPyObjectSteal(value));
}

bool storeGlobal(Step& step) {
  if (!step.goOutside()) {
    return false;
  }
  const PyFrame* shown = step.frame->shown;
  PyObject* name = step.name(step.i.arg);
  return step.giveNothing(step.i.opcode == STORE_GLOBAL
                              ? PyDict_SetItem(shown->f_globals, name, step[0])
                              : PyObject_SetItem(shown->f_locals, name, step[0]));
}

void copyFreeVariables(const Step& step) {
  PyObject* cells = as<PyFunctionObject>(step.frame->callable.object())->func_closure;
  Value* first = step.frame->stack(step.function) - step.i.arg;
  for (int n = 0; n < step.i.arg; ++n) {
    first[n] = Value::of(Py_NewRef(PyTuple_GET_ITEM(cells, n)));
  }
}

}  // namespace

void unboxLocals(Frame* frame, const Function& function) {
  for (const int local : function.numericLocals) {
    unboxLocal(frame->locals()[local], function.leafOf(local));
  }
}

bool accessVariable(Step& step) {
  Value* locals = step.frame->locals();
  const int n = step.i.arg;
  switch (step.i.opcode) {
    case LOAD_FAST:
    case LOAD_FAST_CHECK:
      return locals[n].isNull() ? failUnbound(step) : step.give({locals[n].retained()});
    case LOAD_FAST_AND_CLEAR:
      return step.give({std::exchange(locals[n], Value())});
    case STORE_FAST:
      releaseQuietly(std::exchange(locals[n], step.take(0)));
      unboxLocal(locals[n], step.function.leafOf(n));
      return true;
    case DELETE_FAST:
      if (locals[n].isNull()) {
        return failUnbound(step);
      }
      releaseQuietly(std::exchange(locals[n], Value()));
      return true;
    case LOAD_DEREF: {
      PyObject* content = PyCell_GET(locals[n].object());
      return content == nullptr ? failUnbound(step) : step.give(Py_NewRef(content));
    }
    case STORE_DEREF:
      return replace(step, as<PyCellObject>(locals[n].object())->ob_ref, 0);
    case MAKE_CELL: {
      PyObject* cell = newCell(locals[n].bits, locals[n].tag());
      locals[n] = cell != nullptr ? Value::of(cell) : locals[n];
      return cell != nullptr || PyErr_NoMemory() != nullptr;
    }
    case COPY_FREE_VARS:
      copyFreeVariables(step);
      return true;
    case LOAD_GLOBAL:
    case LOAD_NAME:
      return loadGlobal(step);
    default:
      return storeGlobal(step);
  }
}

bool loadAttribute(Step& step) {
  PyObject* name = step.name(step.i.arg >> 1);
  const bool isForCall = step.i.produced == 2;
  const int64_t known = step[0] != nullptr ? findQuietly(step[0], name) : kCannot;
  if (known > 0 && isForCall && (known & kUnbound) != 0) {
    return step.give({Value(known & ~kUnbound, Leaf::Object).retained(), step.take(0)});
  }
  if (PyObject* bound = known > 0 ? bindFound(known, step[0]) : nullptr) {
    return giveCallable(step, bound);
  }
  if (!step.goOutside()) {
    return false;
  }
  if (!isForCall) {
    return step.give(PyObject_GetAttr(step[0], name));
  }
  PyObject* found = nullptr;
  return _PyObject_GetMethod(step[0], name, &found) != 0
             ? step.give({Value::of(found), step.take(0)})
             : giveCallable(step, found);
}

bool storeAttribute(Step& step) {
  PyObject* name = step.name(step.i.arg);
  PyObject* owner = step[1];
  const Attribute attribute =
      owner != nullptr ? findAttribute(Py_TYPE(owner), name, true) : Attribute();
  if (attribute.place == Attribute::kInlineValue && hasPlainValues(owner, true)) {
    PyObject*& field = fieldAt(owner, attribute.offset);
    if (!step.boxOperand(0)) {
      return false;
    }
    if (PyDictValues* values = _PyObject_InlineValues(owner); field == nullptr) {
      _PyDictValues_AddToInsertionOrder(values, &field - values->values);
    }
    return replace(step, field, 0);
  }
  if (attribute.place == Attribute::kSlot) {
    return replace(step, fieldAt(owner, attribute.offset), 0);
  }
  PyObject* dict = attribute.mayBeOwn() ? instanceDictOf(owner) : nullptr;
  if (PyObject** entry = dict != nullptr && !isWatched(dict) ? findName(dict, name) : nullptr) {
    return replace(step, *entry, 0);
  }
  return step.goOutside() && step.giveNothing(PyObject_SetAttr(step[1], name, step[0]));
}

bool loadSuperAttribute(Step& step) {
  if (!step.goOutside()) {
    return false;
  }
  PyObject* name = step.name(step.i.arg >> 2);
  if (step[0] == as(&PySuper_Type) && PyType_Check(step[1])) {
    int isMethod = 0;
    const bool mayBeMethod =
        step.i.produced == 2 && Py_TYPE(step[2])->tp_getattro == PyObject_GenericGetAttr;
    PyObject* found = _PySuper_Lookup(as<PyTypeObject>(step[1]), step[2], name,
                                      mayBeMethod ? &isMethod : nullptr);
    return found != nullptr && isMethod != 0 ? step.give({Value::of(found), step.take(2)})
                                             : giveCallable(step, found);
  }
  const std::array arguments{step[1], step[2]};
  PyObject* proxy = PyObject_Vectorcall(step[0], arguments.data(), step.i.arg & 2, nullptr);
  PyObject* found = proxy != nullptr ? PyObject_GetAttr(proxy, name) : nullptr;
  Py_XDECREF(proxy);
  return giveCallable(step, found);
}

bool loadSpecial(Step& step) {
  if (!step.goOutside()) {
    return false;
  }
  const _Py_SpecialMethod& special = _Py_SpecialMethods[step.i.arg];
  std::array pair{PyStackRef_NULL, PyStackRef_FromPyObjectNew(step[0])};
  const int status = _PyObject_LookupSpecialMethod(special.name, pair.data());
  if (status <= 0) {
    PyStackRef_XCLOSE(pair[0]);
    PyStackRef_XCLOSE(pair[1]);
    if (status == 0) {
      const bool canSuggest = _PyEval_SpecialMethodCanSuggest(step[0], step.i.arg) != 0;
      PyErr_Format(PyExc_TypeError, canSuggest ? special.error_suggestion : special.error, step[0]);
    }
    return false;
  }
  return step.give(
      {Value::of(PyStackRef_AsPyObjectSteal(pair[0])),
       Value::ofOrNull(PyStackRef_IsNull(pair[1]) ? nullptr
                                                  : PyStackRef_AsPyObjectSteal(pair[1]))});
}

}  // namespace tierup::python
