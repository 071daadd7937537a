// Locals, cells, globals, the names of class and module bodies, and imports.
#include "clients/python/runtime/generic.h"
#include "clients/python/runtime/tables.h"

namespace tierup::python::generic {
namespace {

constexpr const char* kNotDefined = "name '%.200s' is not defined";

Outcome raiseUnbound(Stack s, int64_t consumed, int64_t local) {
  _PyEval_FormatExcUnbound(s.thread, s.code(), static_cast<int>(local));
  return s.fail(consumed);
}

Outcome raiseNotDefined(Stack s, PyObject* name) {
  _PyEval_FormatExcCheckArg(s.thread, PyExc_NameError, kNotDefined, name);
  return kStop;
}

PyObject*& contentOf(Stack s, int64_t local) {
  return as<PyCellObject>(objectOf(s.frame->localsplus[local]))->ob_ref;
}

Outcome pushGlobal(Stack s, PyObject* name, bool isForCall) {
  Ref found = PyStackRef_NULL;
  _PyEval_LoadGlobalStackRef(s.frame->f_globals, s.frame->f_builtins, name, &found);
  if (PyStackRef_IsNull(found)) {
    return kStop;
  }
  s.push(found);
  if (isForCall) {
    s.push(PyStackRef_NULL);
  }
  return s.goOn();
}

}  // namespace

Outcome loadCheckedLocal(Stack s, int64_t arg) {
  const Ref local = s.frame->localsplus[arg];
  if (PyStackRef_IsNull(local)) {
    return raiseUnbound(s, 0, arg);
  }
  s.push(PyStackRef_DUP(local));
  return kGoOn;
}

Outcome deleteLocal(Stack s, int64_t arg) {
  const Ref old = std::exchange(s.frame->localsplus[arg], PyStackRef_NULL);
  PyStackRef_XCLOSE(old);
  return PyStackRef_IsNull(old) ? raiseUnbound(s, 0, arg) : s.goOn();
}

Outcome loadCell(Stack s, int64_t arg) {
  PyObject* content = contentOf(s, arg);
  return content != nullptr ? s.give(0, Py_NewRef(content)) : raiseUnbound(s, 0, arg);
}

Outcome deleteCell(Stack s, int64_t arg) {
  if (contentOf(s, arg) == nullptr) {
    return raiseUnbound(s, 0, arg);
  }
  Py_CLEAR(contentOf(s, arg));
  return s.goOn();
}

Outcome loadFromClassOrCell(Stack s, int64_t arg) {
  PyObject* found = nullptr;
  PyObject* name = PyTuple_GET_ITEM(s.code()->co_localsplusnames, arg);
  if (PyMapping_GetOptionalItem(s.peek(1), name, &found) != 0) {
    return s.give(1, resolveIfLazy(s.thread, found, name, s.peek(1)));
  }
  found = Py_XNewRef(contentOf(s, arg));
  return found != nullptr ? s.give(1, found) : raiseUnbound(s, 1, arg);
}

Outcome loadGlobal(Stack s, int64_t arg) { return pushGlobal(s, s.name(arg >> 1), (arg & 1) != 0); }

Outcome changeVariable(Stack s, int64_t arg, int64_t consumed, int64_t watchers) {
  PyObject* globals = s.frame->f_globals;
  const uint64_t others =
      as<PyDictObject>(globals)->_ma_watcher_tag & DICT_WATCHER_MASK & ~watchers;
  const bool isUnheard = others == 0 && (consumed == 0 || !isLazyImport(s.peek(1)));
  const int64_t old =
      isUnheard ? changeName(globals, s.name(arg), consumed != 0 ? s.peek(1) : nullptr) : kCannot;
  if (old == kCannot) {
    return consumed == 0 ? deleteGlobal(s, arg) : storeGlobal(s, arg);
  }
  if (old != 0) {
    dropNow(reinterpret_cast<PyObject*>(old));
  }
  return s.done(consumed, 0);
}

Outcome storeGlobal(Stack s, int64_t arg) {
  return s.done(1, PyDict_SetItem(s.frame->f_globals, s.name(arg), s.peek(1)));
}

Outcome deleteGlobal(Stack s, int64_t arg) {
  const int status = PyDict_Pop(s.frame->f_globals, s.name(arg), nullptr);
  return status == 0 ? raiseNotDefined(s, s.name(arg)) : s.done(0, status);
}

Outcome loadFromClassOrGlobals(Stack s, int64_t arg) {
  PyObject* found = nullptr;
  if (PyMapping_GetOptionalItem(s.peek(1), s.name(arg), &found) != 0) {
    return s.give(1, resolveIfLazy(s.thread, found, s.name(arg), s.peek(1)));
  }
  s.drop(1);
  return pushGlobal(s, s.name(arg), false);
}

Outcome loadName(Stack s, int64_t arg) {
  return s.give(0, _PyEval_LoadName(s.thread, s.frame, s.name(arg)));
}

Outcome storeName(Stack s, int64_t arg) {
  if (s.frame->f_locals == nullptr) {
    PyErr_Format(PyExc_SystemError, "no locals found when storing %R", s.name(arg));
    return s.fail(1);
  }
  return s.done(1, PyObject_SetItem(s.frame->f_locals, s.name(arg), s.peek(1)));
}

Outcome deleteName(Stack s, int64_t arg) {
  if (s.frame->f_locals == nullptr) {
    PyErr_Format(PyExc_SystemError, "no locals when deleting %R", s.name(arg));
    return kStop;
  }
  return PyObject_DelItem(s.frame->f_locals, s.name(arg)) != 0 ? raiseNotDefined(s, s.name(arg))
                                                               : s.goOn();
}

Outcome loadLocals(Stack s, int64_t) {
  if (s.frame->f_locals == nullptr) {
    PyErr_SetString(PyExc_SystemError, "no locals found");
  }
  return s.give(0, Py_XNewRef(s.frame->f_locals));
}

Outcome loadClassBuilder(Stack s, int64_t) {
  PyObject* found = nullptr;
  if (PyMapping_GetOptionalItem(s.frame->f_builtins, &_Py_ID(__build_class__), &found) == 0) {
    PyErr_SetString(PyExc_NameError, "__build_class__ not found");
  }
  return s.give(0, found);
}

Outcome setUpAnnotations(Stack s, int64_t) {
  PyObject* names = s.frame->f_locals;
  if (names == nullptr) {
    PyErr_SetString(PyExc_SystemError, "no locals found when setting up annotations");
    return kStop;
  }
  PyObject* annotations = nullptr;
  int status = PyMapping_GetOptionalItem(names, &_Py_ID(__annotations__), &annotations);
  if (status == 0) {
    annotations = PyDict_New();
    status = annotations != nullptr ? PyObject_SetItem(names, &_Py_ID(__annotations__), annotations)
                                    : -1;
  }
  Py_XDECREF(annotations);
  return s.done(0, status);
}

Outcome importModule(Stack s, int64_t arg) {
  return s.give(2, performImport(s.thread, s.frame, static_cast<int>(arg), s.peek(2), s.peek(1)));
}

Outcome importFrom(Stack s, int64_t arg) {
  return s.give(0, importMember(s.thread, s.frame, s.peek(1), s.name(arg)));
}

}  // namespace tierup::python::generic
