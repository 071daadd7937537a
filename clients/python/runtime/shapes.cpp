#include "clients/python/runtime/shapes.h"

#include <span>

#include "clients/python/runtime/abstract_classes.h"

namespace tierup::python {
namespace {

/// Whether only `class` statements lie between it and the base, and give it no finalizer.
bool derivesPlainly(PyTypeObject* type, const PyTypeObject* base) {
  if (!PyType_IS_GC(type) || type->tp_finalize != nullptr || type->tp_del != nullptr ||
      type->tp_alloc != PyType_GenericAlloc) {
    return false;
  }
  // Every class that a `class` statement makes has the same deallocator, as this one has.
  const destructor ofClasses =
      as<PyTypeObject>(interpreter(&Interpreter::exc_state).PyExc_ExceptionGroup)->tp_dealloc;
  while (type->tp_dealloc == ofClasses && !isImmutable(type) &&
         (Py_SIZE(type) == 0 || type->tp_members[0].type == Py_T_OBJECT_EX)) {
    type = type->tp_base;
  }
  return type == base;
}

bool isPlain(PyTypeObject* type) {
  constexpr unsigned long kDict = Py_TPFLAGS_MANAGED_DICT | Py_TPFLAGS_INLINE_VALUES;
  return derivesPlainly(type, &PyBaseObject_Type) &&
         ((type->tp_flags & kDict) == kDict || type->tp_dictoffset == 0);
}

bool isNamedTuple(PyTypeObject* type) {
  return derivesPlainly(type, &PyTuple_Type) && type->tp_basicsize == PyTuple_Type.tp_basicsize &&
         type->tp_dictoffset == 0 && type->tp_weaklistoffset == 0;
}

bool isInheritedFromType(PyTypeObject* meta, PyObject* name) {
  return _PyType_Lookup(meta, name) == _PyType_Lookup(&PyType_Type, name);
}

template <bool IsForInstance>
int64_t derives(PyTypeObject* type, PyObject* classes) {
  if (IsForInstance && as(type) == classes) {
    return 1;
  }
  if (PyType_CheckExact(classes) ||
      (PyType_Check(classes) && shapeOf(Py_TYPE(classes)).checksPlainly)) {
    PyObject* order = type->tp_mro;
    if (order == nullptr) {
      return -1;
    }
    for (PyObject* base : std::span(_PyTuple_ITEMS(order), Py_SIZE(order))) {
      if (base == classes) {
        return 1;
      }
    }
    return !IsForInstance || isHonest(type) ? 0 : -1;
  }
  if (PyType_Check(classes)) {
    const Shape& meta = shapeOf(Py_TYPE(classes));
    PyObject* check = IsForInstance ? meta.instanceCheck : meta.subclassCheck;
    return check != nullptr && (!IsForInstance || isHonest(type))
               ? askAbstractClass(check, as<PyTypeObject>(classes), type, IsForInstance)
               : -1;
  }
  if (!PyTuple_CheckExact(classes)) {
    return -1;
  }
  for (PyObject* item : std::span(_PyTuple_ITEMS(classes), Py_SIZE(classes))) {
    if (const int64_t answer = PyTuple_Check(item) ? -1 : derives<IsForInstance>(type, item)) {
      return answer;
    }
  }
  return 0;
}

}  // namespace

bool hasGenericGetter(PyTypeObject* type) {
  PyObject* getter = _PyType_Lookup(type, &_Py_ID(__getattribute__));
  if (getter == nullptr || !Py_IS_TYPE(getter, &PyWrapperDescr_Type) ||
      PyType_IsSubtype(type, PyDescr_TYPE(getter)) == 0) {
    return false;
  }
  // A C class may have a getter that its dictionary says nothing of.
  if (isImmutable(type) && type->tp_getattro != PyObject_GenericGetAttr &&
      type->tp_getattro != PyModule_Type.tp_getattro) {
    return false;
  }
  const void* function = as<PyWrapperDescrObject>(getter)->d_wrapped;
  return function == as<void>(&PyObject_GenericGetAttr) ||
         function == as<void>(PyModule_Type.tp_getattro);
}

const Shape& findShape(PyTypeObject* type) {
  static constexpr Shape kUnknown;
  if (!hasVersion(type)) {
    return kUnknown;
  }
  Shape shape{.version = type->tp_version_tag,
              .isPlain = isPlain(type),
              .isNamedTuple = isNamedTuple(type),
              .hasSlots = type->tp_basicsize > PyBaseObject_Type.tp_basicsize,
              .hasValues = (type->tp_flags & Py_TPFLAGS_INLINE_VALUES) != 0};
  if (PyType_FastSubclass(type, Py_TPFLAGS_TYPE_SUBCLASS)) {
    shape.checksPlainly = isInheritedFromType(type, &_Py_ID(__instancecheck__)) &&
                          isInheritedFromType(type, &_Py_ID(__subclasscheck__));
    if (isInheritedFromType(type, &_Py_ID(__getattribute__)) &&
        isInheritedFromType(type, &_Py_ID(_abc_impl))) {
      shape.instanceCheck = _PyType_Lookup(type, &_Py_ID(__instancecheck__));
      shape.subclassCheck = _PyType_Lookup(type, &_Py_ID(__subclasscheck__));
    }
  }
  PyObject* initializer = type->tp_init != PyBaseObject_Type.tp_init
                              ? _PyType_Lookup(type, &_Py_ID(__init__))
                              : nullptr;
  if (type->tp_new == PyBaseObject_Type.tp_new && type->tp_alloc == PyType_GenericAlloc &&
      type->tp_vectorcall == nullptr && (type->tp_flags & Py_TPFLAGS_IS_ABSTRACT) == 0 &&
      initializer != nullptr && PyFunction_Check(initializer)) {
    shape.initializer = initializer;
  }
  return shapeCache[shape.version % shapeCache.size()] = shape;
}

PyObject* plainCreatorOf(PyTypeObject* type) {
  PyObject* creator = _PyType_Lookup(type, &_Py_ID(__new__));
  const bool isPlain = creator != nullptr && Py_IS_TYPE(creator, &PyStaticMethod_Type) &&
                       !isImmutable(type) && type->tp_vectorcall == nullptr &&
                       type->tp_init == PyBaseObject_Type.tp_init &&
                       Py_TYPE(type)->tp_call == PyType_Type.tp_call &&
                       Py_TYPE(type)->tp_getattro == PyType_Type.tp_getattro;
  return isPlain ? as<MethodWrapper>(creator)->callable : nullptr;
}

bool isHonest(PyTypeObject* type) {
  const Shape& shape = shapeOf(type);
  if (!shape.isHonest && shape.version != 0) [[unlikely]] {
    const PyObject* ownClass = _PyType_Lookup(type, &_Py_ID(__class__));
    shapeCache[shape.version % shapeCache.size()].isHonest =
        ownClass == _PyType_Lookup(&PyBaseObject_Type, &_Py_ID(__class__)) &&
        (hasGenericGetter(type) || type == &PyType_Type);
  }
  return shape.isHonest;
}

int64_t isInstance(PyTypeObject* type, PyObject* classes) { return derives<true>(type, classes); }

int64_t isSubclass(PyObject* type, PyObject* classes) {
  return PyType_Check(type) ? derives<false>(as<PyTypeObject>(type), classes) : -1;
}

}  // namespace tierup::python
