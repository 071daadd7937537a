#include "clients/python/runtime/release.h"

#include <span>

#include "clients/python/runtime/spares.h"
#include "clients/python/runtime/tables.h"
#include "clients/python/vm/numpy.h"

namespace tierup::python {
namespace {

/// Deeper structures go through CPython's trashcan.
constexpr int kDeepest = 64;

/// Each deferred object has a reference that is still to be dropped. Most wait alone.
PyObject* firstDeferred = nullptr;

std::vector<PyObject*>& laterDeferred() {
  static auto* objects = new std::vector<PyObject*>;
  return *objects;
}

[[gnu::noinline]] void deferAnother(PyObject* object) try {
  laterDeferred().push_back(object);
  ++state.deferredCount;
} catch (const std::bad_alloc&) {
  state.isOutOfMemory = true;
}

void defer(PyObject* object) {
  if (state.deferredCount != 0) {
    return deferAnother(object);
  }
  firstDeferred = object;
  state.deferredCount = 1;
  state.lastCount = INT32_MAX;
}

[[gnu::noinline]] void releaseSeveral(PyObject* first) {
  std::vector<PyObject*> objects = std::exchange(laterDeferred(), {});
  Py_DECREF(first);
  for (PyObject* object : objects) {
    Py_DECREF(object);
  }
  objects.clear();
  laterDeferred().swap(objects);
}

[[gnu::always_inline]] inline void destroy(PyObject* object, int depth);

[[gnu::always_inline]] inline void dropPart(PyObject* part, int depth) {
  if (part == nullptr || _Py_IsImmortal(part)) {
    return;
  }
  // What is deferred may hold this part too, and CPython would drop that reference first.
  if (state.deferredCount != 0) [[unlikely]] {
    defer(part);
  } else if (--part->ob_refcnt == 0) {
    destroy(part, depth + 1);
  }
}

/// How an object is freed. But for the last, that runs no code of the program's.
enum class Disposal : uint8_t {
  Leaf,
  Tuple,
  List,
  Iterator,
  Holder,
  Method,
  BuiltinMethod,
  Set,
  Instance,
  Dict,
  Function,
  Generator,
  Deferred,
};

/// A built-in type whose objects only hold references, in the order in which they drop them.
struct Parts {
  const PyTypeObject* type;
  std::array<uint8_t, 3> offsets;
};

const Parts* partsOf(const PyTypeObject* type) {
  constexpr uint8_t kViewed = offsetof(_PyDictViewObject, dv_dict);
  constexpr uint8_t kIterated = offsetof(DictIterator, dict);
  static constexpr auto kHolders = std::to_array<Parts>({
      {&PyCell_Type, {offsetof(PyCellObject, ob_ref)}},
      {&PyDictIterItem_Type, {kIterated, offsetof(DictIterator, result)}},
      {&PyDictIterKey_Type, {kIterated}},
      {&PyDictIterValue_Type, {kIterated}},
      {&PyEnum_Type,
       {offsetof(Enumerate, iterator), offsetof(Enumerate, result),
        offsetof(Enumerate, longIndex)}},
      {&PyZip_Type, {offsetof(Zip, iterators), offsetof(Zip, result)}},
      {&PySetIter_Type, {offsetof(SetIterator, set)}},
      {&PyListRevIter_Type, {offsetof(SequenceIterator, sequence)}},
      {&PyDictItems_Type, {kViewed}},
      {&PyDictKeys_Type, {kViewed}},
      {&PyDictValues_Type, {kViewed}},
  });
  const auto* found = std::ranges::find(kHolders, type, &Parts::type);
  return found != kHolders.end() ? found : nullptr;
}

bool hasWeakReferences(PyObject* object) {
  const Py_ssize_t offset = Py_TYPE(object)->tp_weaklistoffset;
  return offset != 0 && fieldAt(object, offset) != nullptr;
}

bool hasPlainBounds(const PySliceObject* slice) {
  return std::ranges::all_of(
      std::array{slice->start, slice->stop, slice->step},
      [](PyObject* bound) { return bound == Py_None || PyLong_CheckExact(bound); });
}

/// Whether closing a generator would run no code: it has not started, or waits in no `try`.
bool closesSilently(PyGenObject* generator) {
  const PyFrame& frame = generator->gi_iframe;
  return frame.frame_obj == nullptr && frame.f_locals == nullptr &&
         (generator->gi_frame_state == FRAME_CREATED ||
          (generator->gi_frame_state == FRAME_SUSPENDED &&
           (frame.instr_ptr->op.arg & RESUME_OPARG_DEPTH1_MASK) != 0));
}

/// Whether a generator or a coroutine has nothing left to run or to say.
bool isSpent(PyGenObject* generator) {
  const bool isOver = generator->gi_frame_state == FRAME_CLEARED;
  return (PyGen_CheckExact(generator) ? isOver || closesSilently(generator)
                                      : isOver && generator->gi_origin_or_finalizer == nullptr) &&
         generator->gi_weakreflist == nullptr && generator->gi_exc_state.exc_value == nullptr &&
         PyCode_Check(objectOf(generator->gi_iframe.f_executable));
}

bool isLeaf(const PyTypeObject* type) {
  return type == &PyUnicode_Type || type == &PyLong_Type || type == &PyFloat_Type ||
         type == &PyRangeIter_Type || type == &PyRange_Type || type == &PyBytes_Type ||
         type == &PyComplex_Type || type == &PyByteArray_Type || isNumpyScalar(type);
}

[[gnu::always_inline]] inline Disposal disposalOf(PyObject* object) {
  PyTypeObject* type = Py_TYPE(object);
  if ((type->tp_flags & Py_TPFLAGS_HEAPTYPE) != 0) {
    const Shape& shape = shapeOf(type);
    if (shape.isNamedTuple) {
      return Disposal::Tuple;
    }
    return shape.isPlain && hasPlainValues(object, true) && !hasWeakReferences(object)
               ? Disposal::Instance
               : Disposal::Deferred;
  }
  if (!PyType_IS_GC(type)) {
    return isLeaf(type) ? Disposal::Leaf : Disposal::Deferred;
  }
  if (type == &PyTuple_Type) {
    return Disposal::Tuple;
  }
  if (type == &PyList_Type) {
    return Disposal::List;
  }
  if (type == &PyDict_Type) {
    return as<PyDictObject>(object)->ma_values == nullptr && !isWatched(object)
               ? Disposal::Dict
               : Disposal::Deferred;
  }
  if (type == &PyGen_Type || type == &PyCoro_Type) {
    return isSpent(as<PyGenObject>(object)) ? Disposal::Generator : Disposal::Deferred;
  }
  if (type == &PyFunction_Type && !hasWeakReferences(object) &&
      interpreter(&Interpreter::active_func_watchers) == 0) {
    return Disposal::Function;
  }
  if (type == &PyListIter_Type || type == &PyTupleIter_Type) {
    return Disposal::Iterator;
  }
  if (type == &PyMethod_Type && !hasWeakReferences(object)) {
    return Disposal::Method;
  }
  if (type == &PyCFunction_Type && !hasWeakReferences(object)) {
    return Disposal::BuiltinMethod;
  }
  if (PyAnySet_CheckExact(object) && !hasWeakReferences(object)) {
    return Disposal::Set;
  }
  if (type == &PySlice_Type && hasPlainBounds(as<PySliceObject>(object))) {
    return Disposal::Leaf;
  }
  return partsOf(type) != nullptr ? Disposal::Holder : Disposal::Deferred;
}

[[gnu::noinline]] void destroyHolder(PyObject* object, int depth) {
  untrack(object);
  for (const uint8_t offset : partsOf(Py_TYPE(object))->offsets) {
    dropPart(offset != 0 ? fieldAt(object, offset) : nullptr, depth);
  }
  giveSpareBlock(object, Py_TYPE(object)->tp_basicsize);
}

[[gnu::noinline]] void destroyGenerator(PyGenObject* generator, int depth) {
  untrack(as(generator));
  const size_t bytes = sizeOfGenerator(_PyFrame_GetCode(&generator->gi_iframe));
  PyFrame& frame = generator->gi_iframe;
  const auto dropSlot = [&](Ref slot) __attribute__((always_inline)) {
    dropPart(PyStackRef_RefcountOnObject(slot) != 0 ? objectOf(slot) : nullptr, depth);
  };
  if (generator->gi_frame_state != FRAME_CLEARED) {
    while (frame.stackpointer != frame.localsplus) {
      dropSlot(*--frame.stackpointer);
    }
    dropSlot(frame.f_funcobj);
  }
  dropSlot(frame.f_executable);
  dropPart(generator->gi_name, depth);
  dropPart(generator->gi_qualname, depth);
  giveSpareBlock(as(generator), bytes);
}

[[gnu::noinline]] void destroyFunction(PyFunctionObject* function, int depth) {
  untrack(as(function));
  if (auto& entry = versionEntryOf(function->func_version); entry.func == function) {
    entry.func = nullptr;
  }
  const auto drop = [&](auto... parts) { (dropPart(parts, depth), ...); };
  drop(function->func_globals, function->func_builtins, function->func_module,
       function->func_defaults, function->func_kwdefaults, function->func_doc, function->func_dict,
       function->func_closure, function->func_annotations, function->func_annotate,
       function->func_typeparams, function->func_name, function->func_qualname,
       function->func_code);
  giveSpareBlock(as(function), sizeof(PyFunctionObject));
}

[[gnu::noinline]] void destroyDict(PyObject* dict, int depth) {
  untrack(dict);
  // An empty dictionary shares its keys.
  if (PyDictKeysObject* keys = as<PyDictObject>(dict)->ma_keys; keys->dk_refcnt == 1) {
    for (Py_ssize_t n = 0; n < keys->dk_nentries; ++n) {
      dropPart(keyAt(keys, n)[0], depth);
      dropPart(keyAt(keys, n)[1], depth);
    }
    if (DK_LOG_SIZE(keys) != kLogSmallestKeys || keys->dk_kind != DICT_KEYS_UNICODE ||
        !giveSpare(spares().dictkeys, as(keys), Py_dictkeys_MAXFREELIST)) {
      PyMem_Free(keys);
    }
  }
  if (!giveSpare(spares().dicts, dict, Py_dicts_MAXFREELIST)) {
    PyObject_GC_Del(dict);
  }
}

[[gnu::noinline]] void destroyIterator(PyObject* iterator, int depth) {
  untrack(iterator);
  PyObject* sequence = as<SequenceIterator>(iterator)->sequence;
  if (!giveSpare(sparesOfIterators(Py_IS_TYPE(iterator, &PyListIter_Type)), iterator,
                 Py_list_iters_MAXFREELIST)) {
    PyObject_GC_Del(iterator);
  }
  dropPart(sequence, depth);
}

[[gnu::noinline]] void destroyMethod(PyObject* method, int depth) {
  untrack(method);
  dropPart(PyMethod_GET_FUNCTION(method), depth);
  dropPart(PyMethod_GET_SELF(method), depth);
  if (!giveSpare(spares().pymethodobjects, method, Py_pymethodobjects_MAXFREELIST)) {
    PyObject_GC_Del(method);
  }
}

[[gnu::noinline]] void destroyBuiltinMethod(PyCFunctionObject* method, int depth) {
  untrack(as(method));
  dropPart(method->m_self, depth);
  dropPart(method->m_module, depth);
  giveSpareBlock(as(method), sizeof(PyCFunctionObject));
}

[[gnu::noinline]] void destroySet(PySetObject* set, int depth) {
  untrack(as(set));
  for (const setentry* entry = set->table; set->used > 0; ++entry) {
    if (entry->key != nullptr && entry->hash != kNoHash) {
      --set->used;
      dropPart(entry->key, depth);
    }
  }
  if (set->table != set->smalltable) {
    PyMem_Free(set->table);
  }
  PyObject_GC_Del(set);
}

[[gnu::noinline]] void destroyTuple(PyObject* tuple, int depth) {
  untrack(tuple);
  const Py_ssize_t size = Py_SIZE(tuple);
  for (Py_ssize_t n = size; n-- > 0;) {
    dropPart(PyTuple_GET_ITEM(tuple, n), depth);
  }
  if (PyTypeObject* type = Py_TYPE(tuple); type != &PyTuple_Type) {
    PyObject_GC_Del(tuple);
    dropPart(as(type), depth);
  } else if (size > PyTuple_MAXSAVESIZE ||
             !giveSpare(spares().tuples[size - 1], tuple, Py_tuple_MAXFREELIST)) {
    PyObject_GC_Del(tuple);
  }
}

[[gnu::noinline]] void destroyList(PyObject* list, int depth) {
  untrack(list);
  PyObject* const* items = as<PyListObject>(list)->ob_item;
  for (Py_ssize_t n = Py_SIZE(list); n-- > 0;) {
    dropPart(items[n], depth);
  }
  freeItems(std::exchange(as<PyListObject>(list)->ob_item, nullptr),
            as<PyListObject>(list)->allocated);
  if (!giveSpare(spares().lists, list, Py_lists_MAXFREELIST)) {
    PyObject_GC_Del(list);
  }
}

[[gnu::noinline]] void destroyInstance(PyObject* object, Shape shape, int depth) {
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

[[gnu::noinline]] void destroyOther(PyObject* object, int depth) {
  // A finalizer that is due may yet look at whatever dies after it.
  switch (depth > kDeepest || state.deferredCount != 0 ? Disposal::Deferred : disposalOf(object)) {
    case Disposal::Leaf:
      return Py_TYPE(object)->tp_dealloc(object);
    case Disposal::Tuple:
      return destroyTuple(object, depth);
    case Disposal::List:
      return destroyList(object, depth);
    case Disposal::Iterator:
      return destroyIterator(object, depth);
    case Disposal::Holder:
      return destroyHolder(object, depth);
    case Disposal::Method:
      return destroyMethod(object, depth);
    case Disposal::BuiltinMethod:
      return destroyBuiltinMethod(as<PyCFunctionObject>(object), depth);
    case Disposal::Set:
      return destroySet(as<PySetObject>(object), depth);
    case Disposal::Instance:
      return destroyInstance(object, shapeOf(Py_TYPE(object)), depth);
    case Disposal::Dict:
      return destroyDict(object, depth);
    case Disposal::Function:
      return destroyFunction(as<PyFunctionObject>(object), depth);
    case Disposal::Generator:
      return destroyGenerator(as<PyGenObject>(object), depth);
    case Disposal::Deferred:
      object->ob_refcnt = 1;
      return defer(object);
  }
}

/// False if its type is none of the commonest.
[[gnu::always_inline]] inline bool destroyCommon(PyObject* object, int depth) {
  const PyTypeObject* type = Py_TYPE(object);
  if (type == &PyFloat_Type) {
    if (!giveSpare(spares().floats, object, Py_floats_MAXFREELIST)) {
      PyObject_Free(object);
    }
  } else if (type == &PyLong_Type) {
    const Py_ssize_t digits = _PyLong_DigitCount(as<PyLongObject>(object));
    if (digits >= std::ssize(spareInts) ||
        !giveSpare(digits > 1 ? spareInts[digits] : spares().ints, object, Py_ints_MAXFREELIST)) {
      PyObject_Free(object);
    }
  } else if (type == &PyRangeIter_Type) {
    if (!giveSpare(spares().range_iters, object, Py_range_iters_MAXFREELIST)) {
      PyObject_Free(object);
    }
  } else if (type == &PyUnicode_Type) {
    freeString(object);
  } else if (type == &PyTuple_Type && depth <= kDeepest && state.deferredCount == 0) {
    destroyTuple(object, depth);
  } else if (type == &PyList_Type && depth <= kDeepest && state.deferredCount == 0) {
    destroyList(object, depth);
  } else {
    return false;
  }
  return true;
}

inline void destroy(PyObject* object, int depth) {
  if (!destroyCommon(object, depth)) {
    destroyOther(object, depth);
  }
}

struct Survey {
  /// How many more parts are looked at.
  int budget = 64;
  bool defers = false;
};

int surveyPart(PyObject* part, void* opaque) {
  auto& survey = *static_cast<Survey*>(opaque);
  if (Py_REFCNT(part) == 1) {
    survey.defers = survey.defers || disposalOf(part) == Disposal::Deferred;
    if (!survey.defers && --survey.budget > 0 && PyType_IS_GC(Py_TYPE(part))) {
      return Py_TYPE(part)->tp_traverse(part, surveyPart, opaque);
    }
  }
  return survey.defers || --survey.budget <= 0 ? 1 : 0;
}

}  // namespace

bool freeOrDefer(PyObject* object) {
  dropPart(object, -1);
  return state.deferredCount == 0;
}

void freeNow(PyObject* object) {
  if (!destroyCommon(object, 0)) {
    // There is no quicker way for an extension's objects, such as numpy's numbers or a date.
    constexpr unsigned long kOwnership = _Py_TPFLAGS_STATIC_BUILTIN | Py_TPFLAGS_IMMUTABLETYPE;
    PyTypeObject* type = Py_TYPE(object);
    if (((type->tp_flags & kOwnership) == Py_TPFLAGS_IMMUTABLETYPE || !PyType_IS_GC(type)) &&
        state.deferredCount == 0) {
      return _Py_Dealloc(object);
    }
    destroyOther(object, 0);
  }
  if (state.deferredCount != 0) {
    releaseDeferred();
  }
}

bool wouldDefer(PyObject* object) {
  Survey survey;
  surveyPart(object, &survey);
  return survey.defers;
}

void releaseDeferred() {
  // A finalizer may run native code, which defers more.
  const uint32_t count = std::exchange(state.deferredCount, 0);
  state.lastCount = 1;
  if (count == 1) {
    Py_DECREF(firstDeferred);
  } else if (count > 1) {
    releaseSeveral(firstDeferred);
  }
}

Outcome runFinalizers(Stack stack) {
  releaseDeferred();
  return stack.goOn();
}

void runFinalizersAfterReturn() {
  // No frame stands for the native code that this returns to.
  ++state.openEntries;
  releaseDeferred();
  --state.openEntries;
  noticeTools();
}

}  // namespace tierup::python
