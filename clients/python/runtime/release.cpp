#include <algorithm>
#include <span>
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

bool isOwnTable(PyObject* dict) {
  return !isWatched(dict) && as<PyDictObject>(dict)->ma_values == nullptr;
}

/// Whether freeing the object does nothing but drop what `tp_traverse` visits.
bool onlyDropsParts(PyObject* object, const Shape& shape) {
  if (PyDict_Check(object)) {
    // Other keys are visited after their values, but dropped before.
    return shape.isShell && isOwnTable(object) && DK_IS_UNICODE(as<PyDictObject>(object)->ma_keys);
  }
  // An instance's dictionary may be freed without a visit.
  PyObject* dict =
      (Py_TYPE(object)->tp_flags & Py_TPFLAGS_MANAGED_DICT) != 0 ? instanceDictOf(object) : nullptr;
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

bool hasPlainBounds(const PySliceObject* slice) {
  return std::ranges::all_of(
      std::array{slice->start, slice->stop, slice->step},
      [](PyObject* bound) { return bound == Py_None || PyLong_CheckExact(bound); });
}

/// For an object with one part that matters.
void destroyHolder(PyObject* object, PyObject*& field, int depth) {
  PyObject* part = std::exchange(field, nullptr);
  Py_TYPE(object)->tp_dealloc(object);
  dropPart(part, depth);
}

/// The parts of the shells that are being freed.
struct Held {
  PyObject** parts = nullptr;
  size_t count = 0;
  size_t room = 0;
} held;

int hold(PyObject* part, void*) {
  if (!_Py_IsImmortal(part)) {
    if (held.count == held.room) [[unlikely]] {
      static auto* storage = new std::vector<PyObject*>;
      storage->resize(held.room = (2 * held.room) + 64);
      held.parts = storage->data();
    }
    held.parts[held.count++] = Py_NewRef(part);
  }
  return 0;
}

/// Lets CPython free the object while we hold its parts, and then drops those.
void destroyShell(PyObject* object, int depth) {
  const size_t first = held.count;
  Py_TYPE(object)->tp_traverse(object, hold, nullptr);
  const size_t end = held.count;
  Py_TYPE(object)->tp_dealloc(object);
  for (size_t n = first; n < end; ++n) {
    dropPart(held.parts[n], depth);
  }
  held.count = first;
}

/// For a combined table.
void destroyDict(PyObject* dict, int depth) {
  PyDictKeysObject* keys = as<PyDictObject>(dict)->ma_keys;
  const auto dropEntries = [&](auto* entries) {
    for (const auto& entry : std::span(entries, std::exchange(keys->dk_nentries, 0))) {
      dropPart(entry.me_key, depth);
      dropPart(entry.me_value, depth);
    }
  };
  if (keys->dk_nentries != 0) {
    DK_IS_UNICODE(keys) ? dropEntries(DK_UNICODE_ENTRIES(keys)) : dropEntries(DK_ENTRIES(keys));
  }
  PyDict_Type.tp_dealloc(dict);
}

void destroyIterator(PyObject* iterator, int depth) {
  untrack(iterator);
  PyObject* sequence = as<SequenceIterator>(iterator)->sequence;
  if (!giveSpare(sparesOfIterators(Py_IS_TYPE(iterator, &PyListIter_Type)), iterator,
                 Py_list_iters_MAXFREELIST)) {
    PyObject_GC_Del(iterator);
  }
  dropPart(sequence, depth);
}

void destroyMethod(PyObject* method, int depth) {
  untrack(method);
  dropPart(PyMethod_GET_FUNCTION(method), depth);
  dropPart(PyMethod_GET_SELF(method), depth);
  if (!giveSpare(spares().pymethodobjects, method, Py_pymethodobjects_MAXFREELIST)) {
    PyObject_GC_Del(method);
  }
}

/// Whether closing it runs none of its code: it is over, or is outside every `try`.
bool closesQuietly(PyGenObject* generator) {
  PyFrame* parked = &generator->gi_iframe;
  const int8_t state = generator->gi_frame_state;
  // CPython leaves a plain generator's origin uninitialised.
  if ((!PyGen_CheckExact(generator) && generator->gi_origin_or_finalizer != nullptr) ||
      generator->gi_exc_state.exc_value != nullptr) {
    return false;
  }
  if (state == FRAME_CLEARED || !PyGen_CheckExact(generator)) {
    return state == FRAME_CLEARED;
  }
  const bool isOutsideTry =
      state == FRAME_SUSPENDED && (parked->instr_ptr->op.arg & RESUME_OPARG_DEPTH1_MASK) != 0;
  return (isOutsideTry || state == FRAME_CREATED) && parked->frame_obj == nullptr &&
         parked->f_locals == nullptr;
}

void destroyGenerator(PyGenObject* generator, int depth) {
  PyFrame* parked = &generator->gi_iframe;
  const auto dropReference = [&](_PyStackRef reference) {
    dropPart(PyStackRef_RefcountOnObject(reference) != 0 ? BITS_TO_PTR(reference) : nullptr, depth);
  };
  untrack(as(generator));
  if (generator->gi_frame_state != FRAME_CLEARED) {
    while (parked->stackpointer != parked->localsplus) {
      dropReference(*--parked->stackpointer);
    }
    dropReference(parked->f_funcobj);
  }
  dropReference(parked->f_executable);
  dropPart(generator->gi_name, depth);
  dropPart(generator->gi_qualname, depth);
  PyObject_GC_Del(generator);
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
    destroyIterator(object, depth);
  } else if (type == &PyDict_Type && isOwnTable(object)) {
    destroyDict(object, depth);
  } else if (type == &PySlice_Type && hasPlainBounds(as<PySliceObject>(object))) {
    type->tp_dealloc(object);
  } else if (type == &PyCell_Type) {
    destroyHolder(object, as<PyCellObject>(object)->ob_ref, depth);
  } else if (hasWeakReferences(object)) {
    return false;
  } else if (type == &PyMethod_Type) {
    destroyMethod(object, depth);
  } else if ((type == &PyGen_Type || type == &PyCoro_Type) &&
             closesQuietly(as<PyGenObject>(object))) {
    destroyGenerator(as<PyGenObject>(object), depth);
  } else if (const Shape& shape = shapeOf(type); shape.isPlain && hasPlainValues(object, true)) {
    destroyInstance(object, shape, depth);
  } else if (type == &PyRange_Type || type == &PyBytes_Type || type == &PyComplex_Type ||
             type == &PyByteArray_Type || type == &PyBaseObject_Type) {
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
  } else if (type == &PyLong_Type && _PyLong_IsCompact(as<PyLongObject>(object))) {
    if (!giveSpare(spares().ints, object, Py_ints_MAXFREELIST)) {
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
