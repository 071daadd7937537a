#include <algorithm>
#include <array>
#include <vector>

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
  if (part != nullptr && !_Py_IsImmortal(part) && --part->ob_refcnt == 0) {
    destroy(part, depth + 1);
  }
}

bool hasWeakReferences(PyObject* object) {
  const Py_ssize_t offset = Py_TYPE(object)->tp_weaklistoffset;
  return offset != 0 && fieldAt(object, offset) != nullptr;
}

/// Whether freeing an object of this type does nothing but drop what `tp_traverse` visits.
bool onlyDropsParts(PyObject* object) {
  static const auto kTypes = std::to_array<PyTypeObject*>(
      {&PyListIter_Type,      &PyTupleIter_Type,    &PyMethod_Type,      &PyCell_Type,
       &PyFunction_Type,      &PySet_Type,          &PyFrozenSet_Type,   &PySlice_Type,
       &PyCFunction_Type,     &PyEnum_Type,         &PyZip_Type,         &PyDictIterKey_Type,
       &PyDictIterValue_Type, &PyDictIterItem_Type, &PyDictKeys_Type,    &PyDictValues_Type,
       &PyDictItems_Type,     &PySetIter_Type,      &PyListRevIter_Type, &PyReversed_Type,
       &PyMap_Type,           &PyFilter_Type,       &PySuper_Type,       &PyUnicodeIter_Type});
  PyTypeObject* type = Py_TYPE(object);
  if (type == &PyDict_Type) {
    const auto* dict = as<PyDictObject>(object);
    return (dict->_ma_watcher_tag & DICT_WATCHER_MASK) == 0 && dict->ma_values == nullptr;
  }
  if (type == &PyGen_Type || type == &PyCoro_Type) {
    return as<PyGenObject>(object)->gi_frame_state == FRAME_CLEARED;
  }
  const bool isWatched = type == &PyFunction_Type && interpreter->active_func_watchers != 0;
  return !isWatched && (std::ranges::find(kTypes, type) != kTypes.end() ||
                        type->tp_dealloc == PyUnicodeIter_Type.tp_dealloc);
}

/// Lets CPython free the object while we hold its parts, and then drops those.
void destroyShell(PyObject* object, int depth) {
  static auto* held = new std::vector<PyObject*>;
  const size_t first = held->size();
  Py_TYPE(object)->tp_traverse(
      object,
      [](PyObject* part, void*) {
        if (!_Py_IsImmortal(part)) {
          held->push_back(Py_NewRef(part));
        }
        return 0;
      },
      nullptr);
  Py_TYPE(object)->tp_dealloc(object);
  const size_t end = held->size();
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
  } else if (hasWeakReferences(object)) {
    return false;
  } else if ((type->tp_flags & Py_TPFLAGS_HEAPTYPE) != 0) {
    const Shape& shape = shapeOf(type);
    if (!shape.isPlain || !hasPlainValues(object, true)) {
      return false;
    }
    destroyInstance(object, shape, depth);
  } else if (type == &PyRange_Type || type == &PyBytes_Type || type == &PyComplex_Type ||
             type == &PyBaseObject_Type) {
    type->tp_dealloc(object);
  } else if (onlyDropsParts(object)) {
    destroyShell(object, depth);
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
    setAside().push_back(object);
    ++setAsideCount;
  }
}

}  // namespace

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
