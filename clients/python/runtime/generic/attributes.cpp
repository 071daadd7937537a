// Attributes of any class's instances, through the cache of attributes.h.
#include "clients/python/runtime/attributes.h"

#include "clients/python/runtime/calls.h"
#include "clients/python/runtime/generic.h"
#include "clients/python/runtime/tables.h"

namespace tierup::python::generic {
namespace {

/// Replaces the operands with a value that is not bound to any, and a null if a call wants one.
[[gnu::always_inline]] inline Outcome giveUnbound(Stack s, int64_t consumed, PyObject* value,
                                                  bool isForCall) {
  if (!s.replace(consumed, value)) {
    return s.raised();
  }
  if (isForCall) {
    s.push(PyStackRef_NULL);
  }
  return s.goOn();
}

/// Puts a method under its owner.
Outcome giveMethod(Stack s, PyObject* method) {
  s.push(std::exchange(*s.at(1), PyStackRef_FromPyObjectSteal(method)));
  return s.goOn();
}

[[gnu::noinline]] Outcome loadSlowly(Stack s, PyObject* name, bool isForCall) {
  if (!isForCall) {
    return s.give(1, PyObject_GetAttr(s.peek(1), name));
  }
  PyObject* found = nullptr;
  const bool isUnbound = _PyObject_GetMethod(s.peek(1), name, &found) != 0;
  return isUnbound ? giveMethod(s, found) : giveUnbound(s, 1, found, true);
}

[[gnu::noinline]] Outcome loadThroughDescriptor(Stack s, PyObject* descriptor, PyObject* name,
                                                bool isForCall) {
  PyObject* owner = s.peek(1);
  Py_INCREF(descriptor);
  PyObject* value = Py_TYPE(descriptor)->tp_descr_get(descriptor, owner, as(Py_TYPE(owner)));
  Py_DECREF(descriptor);
  if (value == nullptr) {
    nameMissingAttribute(owner, name);
  }
  return giveUnbound(s, 1, value, isForCall);
}

/// A class that is assigned to loses its version, and with it CPython's cache of lookups. What a
/// plain class holds itself needs no search of its bases.
[[gnu::noinline]] Outcome loadFromChangingClass(Stack s, PyTypeObject* type, PyObject* name,
                                                bool isForCall) {
  const int64_t own = PyType_CheckExact(type) && type->tp_dict != nullptr &&
                              _PyType_Lookup(&PyType_Type, name) == nullptr
                          ? dictGet(type->tp_dict, name)
                          : 0;
  auto* value = reinterpret_cast<PyObject*>(own);
  return own > 0 && Py_TYPE(value)->tp_descr_get == nullptr
             ? giveUnbound(s, 1, Py_NewRef(value), isForCall)
             : loadSlowly(s, name, isForCall);
}

}  // namespace

Outcome loadAttribute(Stack s, int64_t arg) {
  PyObject* owner = s.peek(1);
  PyObject* name = s.name(arg >> 1);
  const bool isForCall = (arg & 1) != 0;
  const bool isClass = PyType_Check(owner);
  PyTypeObject* type = isClass ? as<PyTypeObject>(owner) : Py_TYPE(owner);
  if (isClass && type->tp_version_tag == 0) [[unlikely]] {
    return loadFromChangingClass(s, type, name, isForCall);
  }
  const Attribute& attribute =
      findAttribute(type, name, isClass ? Access::LoadFromClass : Access::Load);
  if (const int64_t own = isClass ? 0 : findOwn(owner, attribute, name)) {
    return own == kCannot
               ? loadSlowly(s, name, isForCall)
               : giveUnbound(s, 1, Py_NewRef(reinterpret_cast<PyObject*>(own)), isForCall);
  }
  if (attribute.source == Attribute::kConstant || attribute.source == Attribute::kOwnClass) {
    return giveUnbound(s, 1, Py_NewRef(attribute.value), isForCall);
  }
  if (attribute.source == Attribute::kMethod && isForCall) {
    return giveMethod(s, Py_NewRef(attribute.value));
  }
  if (attribute.source == Attribute::kClassMethod && isForCall) {
    PyObject* function = Py_NewRef(attribute.value);
    Py_INCREF(type);
    s.drop(1);
    s.push(as(type));
    return giveMethod(s, function);
  }
  if (attribute.source == Attribute::kMethod || attribute.source == Attribute::kComputed) {
    return loadThroughDescriptor(s, attribute.value, name, isForCall);
  }
  PyObject* getter =
      attribute.source == Attribute::kProperty ? as<Property>(attribute.value)->getter : nullptr;
  if (getter != nullptr && isCalledInPlace(getter)) {
    s.forget(1);
    return giveUnbound(s, 0, callFunction(s.thread, PyStackRef_FromPyObjectNew(getter), s.at(0), 1),
                       isForCall);
  }
  return loadSlowly(s, name, isForCall);
}

Outcome storeAttribute(Stack s, int64_t arg) {
  PyObject* owner = s.peek(1);
  if (PyType_CheckExact(owner)) {
    return s.done(2, PyType_Type.tp_setattro(owner, s.name(arg), s.peek(2)));
  }
  const int64_t old = pokeAttribute(owner, s.name(arg), s.peek(2), 0);
  if (old == kCannot) {
    return s.done(2, PyObject_SetAttr(owner, s.name(arg), s.peek(2)));
  }
  s.drop(2);
  Py_XDECREF(reinterpret_cast<PyObject*>(old));
  return s.goOn();
}

Outcome deleteAttribute(Stack s, int64_t arg) {
  return s.done(1, PyObject_DelAttr(s.peek(1), s.name(arg)));
}

Outcome loadSuperAttribute(Stack s, int64_t arg) {
  PyObject* name = s.name(arg >> 2);
  const bool isForCall = (arg & 1) != 0;
  if (s.peek(3) != as(&PySuper_Type) || !PyType_Check(s.peek(2))) {
    const std::array arguments{s.peek(2), s.peek(1)};
    PyObject* proxy = PyObject_Vectorcall(s.peek(3), arguments.data(), arg & 2, nullptr);
    s.drop(3);
    PyObject* found = proxy != nullptr ? PyObject_GetAttr(proxy, name) : nullptr;
    Py_XDECREF(proxy);
    return giveUnbound(s, 0, found, isForCall);
  }
  int isUnbound = 0;
  const bool takesUnbound = isForCall && Py_TYPE(s.peek(1))->tp_getattro == PyObject_GenericGetAttr;
  PyObject* found = _PySuper_Lookup(as<PyTypeObject>(s.peek(2)), s.peek(1), name,
                                    takesUnbound ? &isUnbound : nullptr);
  if (found == nullptr || isUnbound == 0) {
    return giveUnbound(s, 3, found, isForCall);
  }
  s.swapTopWith(3);
  s.drop(2);
  return giveMethod(s, found);
}

Outcome loadSpecialMethod(Stack s, int64_t arg) {
  const _Py_SpecialMethod& special = _Py_SpecialMethods[arg];
  s.push(std::exchange(*s.at(1), PyStackRef_NULL));
  const int status = _PyObject_LookupSpecialMethod(special.name, s.at(2));
  if (status == 0) {
    const bool suggests = _PyEval_SpecialMethodCanSuggest(s.peek(1), static_cast<int>(arg)) != 0;
    PyErr_Format(PyExc_TypeError, suggests ? special.error_suggestion : special.error, s.peek(1));
  }
  return status <= 0 ? s.fail(2) : s.goOn();
}

}  // namespace tierup::python::generic
