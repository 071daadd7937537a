#include "clients/python/runtime/shapes.h"

#include <span>

namespace tierup::python {
namespace {

/// Whether only `class` statements lie between it and `object`.
bool derivesPlainly(const PyTypeObject* type) {
  // Every class that a `class` statement makes has the same deallocator, as this one has.
  const destructor ofClasses =
      as<PyTypeObject>(interpreter().exc_state.PyExc_ExceptionGroup)->tp_dealloc;
  while (type->tp_dealloc == ofClasses && !isImmutable(type) &&
         (Py_SIZE(type) == 0 || type->tp_members[0].type == Py_T_OBJECT_EX)) {
    type = type->tp_base;
  }
  return type == &PyBaseObject_Type;
}

bool isPlain(PyTypeObject* type) {
  constexpr unsigned long kDict = Py_TPFLAGS_MANAGED_DICT | Py_TPFLAGS_INLINE_VALUES;
  return derivesPlainly(type) && PyType_IS_GC(type) && type->tp_finalize == nullptr &&
         type->tp_del == nullptr && type->tp_alloc == PyType_GenericAlloc &&
         ((type->tp_flags & kDict) == kDict || type->tp_dictoffset == 0);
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
              .hasSlots = type->tp_basicsize > PyBaseObject_Type.tp_basicsize,
              .hasValues = (type->tp_flags & Py_TPFLAGS_INLINE_VALUES) != 0};
  const PyObject* ownClass = _PyType_Lookup(type, &_Py_ID(__class__));
  shape.isHonest = ownClass == _PyType_Lookup(&PyBaseObject_Type, &_Py_ID(__class__)) &&
                   (hasGenericGetter(type) || type == &PyType_Type);
  PyObject* initializer = _PyType_Lookup(type, &_Py_ID(__init__));
  if (type->tp_new == PyBaseObject_Type.tp_new && type->tp_alloc == PyType_GenericAlloc &&
      type->tp_vectorcall == nullptr && (type->tp_flags & Py_TPFLAGS_IS_ABSTRACT) == 0 &&
      initializer != nullptr && PyFunction_Check(initializer)) {
    shape.initializer = initializer;
  }
  return shapeCache[shape.version % shapeCache.size()] = shape;
}

int64_t isInstance(PyTypeObject* type, PyObject* classes) {
  if (as(type) == classes) {
    return 1;
  }
  if (PyType_CheckExact(classes)) {
    PyObject* order = type->tp_mro;
    if (order == nullptr) {
      return -1;
    }
    for (PyObject* base : std::span(_PyTuple_ITEMS(order), Py_SIZE(order))) {
      if (base == classes) {
        return 1;
      }
    }
    return shapeOf(type).isHonest ? 0 : -1;
  }
  if (!PyTuple_CheckExact(classes)) {
    return -1;
  }
  for (PyObject* item : std::span(_PyTuple_ITEMS(classes), Py_SIZE(classes))) {
    if (const int64_t answer = PyTuple_Check(item) ? -1 : isInstance(type, item)) {
      return answer;
    }
  }
  return 0;
}

}  // namespace tierup::python
