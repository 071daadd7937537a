#include <vector>

#include "clients/python/runtime/containers.h"
#include "clients/python/runtime/objects.h"
#include "clients/python/runtime/spares.h"

namespace tierup::python {
namespace {

/// Deeper structures go through CPython's trashcan.
constexpr int kDeepest = 64;

std::vector<PyObject*>& setAside() {
  static auto* objects = new std::vector<PyObject*>;
  return *objects;
}

void destroy(PyObject* object, int depth);

void dropPart(PyObject* part, int depth) {
  if (part == nullptr || _Py_IsImmortal(part)) {
    return;
  }
  // What is set aside may hold this part too, and CPython would drop that reference first.
  if (hasSetAside()) [[unlikely]] {
    putAside(part);
  } else if (--part->ob_refcnt == 0) {
    destroy(part, depth + 1);
  }
}

bool hasWeakReferences(PyObject* object) {
  const Py_ssize_t offset = Py_TYPE(object)->tp_weaklistoffset;
  return offset != 0 && fieldAt(object, offset) != nullptr;
}

/// Whether freeing the object does nothing but drop what `tp_traverse` visits.
bool onlyDropsParts(PyObject* object, const Shape& shape) {
  if (PyDict_Check(object)) {
    return shape.isShell && !isWatched(object) && as<PyDictObject>(object)->ma_values == nullptr;
  }
  if (PyGen_CheckExact(object) || PyCoro_CheckExact(object)) {
    return as<PyGenObject>(object)->gi_frame_state == FRAME_CLEARED;
  }
  // An instance's dictionary may be freed without a visit.
  PyObject* dict = managedDictOf(object);
  return shape.isShell && (dict == nullptr || !isWatched(dict)) &&
         !(PyFunction_Check(object) && interpreter->active_func_watchers != 0);
}

/// Whether its cells are all that freeing a function could free.
bool isBareFunction(PyObject* object) {
  const auto* function = as<PyFunctionObject>(object);
  const auto isShared = [](PyObject* part) { return part == nullptr || Py_REFCNT(part) > 2; };
  return function->func_defaults == nullptr && function->func_kwdefaults == nullptr &&
         function->func_dict == nullptr && function->func_annotations == nullptr &&
         function->func_annotate == nullptr && function->func_typeparams == nullptr &&
         function->func_doc == Py_None && Py_REFCNT(function->func_code) > 1 &&
         isShared(function->func_globals) && isShared(function->func_builtins) &&
         (function->func_module == nullptr || PyUnicode_CheckExact(function->func_module)) &&
         PyUnicode_CheckExact(function->func_name) && PyUnicode_CheckExact(function->func_qualname);
}

/// For an object with one part that matters.
void destroyHolder(PyObject* object, PyObject*& field, int depth) {
  PyObject* part = std::exchange(field, nullptr);
  Py_TYPE(object)->tp_dealloc(object);
  dropPart(part, depth);
}

/// Lets CPython free the object while we hold its parts, and then drops those.
void destroyShell(PyObject* object, int depth) {
  static auto* held = new std::vector<PyObject*>;
  const size_t first = held->size();
  Py_TYPE(object)->tp_traverse(
      object,
      [](PyObject* part, void*) {
        held->push_back(Py_NewRef(part));
        return 0;
      },
      nullptr);
  const size_t end = held->size();
  // A dictionary is visited value first, and dropped key first.
  if (auto* dict = as<PyDictObject>(object);
      PyDict_Check(object) && !DK_IS_UNICODE(dict->ma_keys)) {
    for (size_t n = end - (2 * dict->ma_used); n < end; n += 2) {
      std::swap((*held)[n], (*held)[n + 1]);
    }
  }
  Py_TYPE(object)->tp_dealloc(object);
  for (size_t n = first; n < end; ++n) {
    dropPart((*held)[n], depth);
  }
  held->resize(first);
}

void destroyTuple(PyObject* tuple, int depth) {
  untrack(tuple);
  const Py_ssize_t size = Py_SIZE(tuple);
  for (Py_ssize_t n = size; n-- > 0;) {
    dropPart(PyTuple_GET_ITEM(tuple, n), depth);
  }
  if (size > PyTuple_MAXSAVESIZE ||
      !giveSpare(spares().tuples[size - 1], tuple, Py_tuple_MAXFREELIST)) {
    PyObject_GC_Del(tuple);
  }
}

void destroyList(PyObject* list, int depth) {
  untrack(list);
  for (Py_ssize_t n = Py_SIZE(list); n-- > 0;) {
    dropPart(PyList_GET_ITEM(list, n), depth);
  }
  PyMem_Free(std::exchange(as<PyListObject>(list)->ob_item, nullptr));
  if (!giveSpare(spares().lists, list, Py_lists_MAXFREELIST)) {
    PyObject_GC_Del(list);
  }
}

void destroyInstance(PyObject* object, Shape shape, int depth) {
  PyTypeObject* type = Py_TYPE(object);
  untrack(object);
  for (const PyTypeObject* base = type; shape.hasSlots && base != &PyBaseObject_Type;
       base = base->tp_base) {
    for (Py_ssize_t n = 0; n < Py_SIZE(base); ++n) {
      dropPart(std::exchange(fieldAt(object, base->tp_members[n].offset), nullptr), depth);
    }
  }
  if (shape.hasValues) {
    PyDictValues* values = _PyObject_InlineValues(object);
    PyObject** parts = values->values;
    for (int n = 0; values->size > 0; ++n) {
      values->size -= parts[n] != nullptr ? 1 : 0;
      dropPart(std::exchange(parts[n], nullptr), depth);
    }
  }
  if (!giveSpareInstance(object, shape)) {
    PyObject_GC_Del(object);
  }
  dropPart(as(type), depth);
}

bool tryToDestroy(PyObject* object, int depth) {
  PyTypeObject* type = Py_TYPE(object);
  if (type == &PyTuple_Type) {
    destroyTuple(object, depth);
  } else if (type == &PyList_Type) {
    destroyList(object, depth);
  } else if (type == &PyListIter_Type || type == &PyTupleIter_Type) {
    destroyHolder(object, as<SequenceIterator>(object)->sequence, depth);
  } else if (type == &PyCell_Type) {
    destroyHolder(object, as<PyCellObject>(object)->ob_ref, depth);
  } else if (hasWeakReferences(object)) {
    return false;
  } else if (const Shape& shape = shapeOf(type); shape.isPlain && hasPlainValues(object, true)) {
    destroyInstance(object, shape, depth);
  } else if (type == &PyRange_Type || type == &PyBytes_Type || type == &PyComplex_Type ||
             type == &PyBaseObject_Type) {
    type->tp_dealloc(object);
  } else if (onlyDropsParts(object, shape)) {
    type == &PyFunction_Type&& isBareFunction(object)
        ? destroyHolder(object, as<PyFunctionObject>(object)->func_closure, depth)
        : destroyShell(object, depth);
  } else {
    return false;
  }
  return true;
}

void destroy(PyObject* object, int depth) {
  PyTypeObject* type = Py_TYPE(object);
  if (type == &PyFloat_Type) {
    if (!giveSpare(spares().floats, object, Py_floats_MAXFREELIST)) {
      PyObject_Free(object);
    }
  } else if (type == &PyLong_Type || type == &PyUnicode_Type || type == &PyRangeIter_Type) {
    type->tp_dealloc(object);
  } else if (depth > kDeepest || !tryToDestroy(object, depth)) {
    object->ob_refcnt = 1;
    putAside(object);
  }
}

}  // namespace

void putAside(PyObject* object) {
  setAside().push_back(object);
  ++setAsideCount;
}

bool freeQuietly(PyObject* object) {
  destroy(object, 0);
  return !hasSetAside();
}

void freeSetAside() {
  ++finalizerRuns;
  // A finalizer may run native code, which sets more aside.
  if (std::exchange(setAsideCount, 0) == 1) {
    PyObject* object = setAside().back();
    setAside().clear();
    Py_DECREF(object);
    return;
  }
  for (PyObject* object : std::exchange(setAside(), {})) {
    Py_DECREF(object);
  }
}

}  // namespace tierup::python
