#include "clients/python/runtime/allocate.h"

#include "clients/python/runtime/calls.h"
#include "clients/python/runtime/reserve.h"
#include "clients/python/runtime/spares.h"
#include "clients/python/runtime/state.h"
#include "clients/python/runtime/tables.h"
#include "clients/python/vm/bytecode.h"

namespace tierup::python {
namespace {

PyObject* newUntracked(_Py_freelist& list, PyTypeObject* type) {
  PyObject* object = takeSpare(list);
  return object != nullptr ? object : makeOrDropBallast([&] { return _PyObject_New(type); });
}

PyObject* newSequenceIterator(bool isForList) {
  PyObject* object = takeSpare(sparesOfIterators(isForList));
  if (object == nullptr) {
    object = makeOrDropBallast(
        [&] { return _PyObject_GC_New(isForList ? &PyListIter_Type : &PyTupleIter_Type); });
  }
  if (object != nullptr) {
    as<SequenceIterator>(object)->index = 0;
    as<SequenceIterator>(object)->sequence = nullptr;
    track(object);
  }
  return object;
}

/// It is tracked, so it must be filled in before a collection can start.
template <typename Object>
Object* newTracked(PyTypeObject* type) {
  auto* object = takeSpareBlock<Object>(type);
  if (object == nullptr) {
    object = as<Object>(makeOrDropBallast([&] { return _PyObject_GC_New(type); }));
    if (object != nullptr) {
      track(as(object));
    }
  }
  return object;
}

/// CPython does not export the functions that call a bound method by its convention.
vectorcallfunc boundCallOf(PyMethodDef* method) {
  static std::array<vectorcallfunc, 2 * METH_FASTCALL> known;
  vectorcallfunc& call = known[method->ml_flags % known.size()];
  if (call == nullptr && (method->ml_flags & METH_VARARGS) == 0) {
    PyObject* model = makeOrDropBallast([&] { return PyCFunction_New(method, nullptr); });
    call = model != nullptr ? as<PyCFunctionObject>(model)->vectorcall : nullptr;
    Py_XDECREF(model);
  }
  return call;
}

}  // namespace

PyObject* newTuple(int64_t size) {
  PyObject* tuple =
      size > 0 && size <= PyTuple_MAXSAVESIZE ? takeSpare(spares().tuples[size - 1]) : nullptr;
  if (tuple == nullptr) {
    return makeOrDropBallast([&] { return PyTuple_New(size); });
  }
  _PyTuple_RESET_HASH_CACHE(tuple);
  track(tuple);
  return tuple;
}

PyObject* newList(int64_t size) {
  PyObject** items = size != 0 ? makeOrDropBallast([&] { return allocateItems(size); }) : nullptr;
  auto* list = as<PyListObject>(takeSpare(spares().lists));
  if (list != nullptr) {
    track(as(list));
  } else {
    list = as<PyListObject>(makeOrDropBallast([] { return PyList_New(0); }));
  }
  if (list == nullptr) {
    PyMem_Free(static_cast<void*>(items));
    return nullptr;
  }
  list->ob_item = items;
  list->allocated = items != nullptr ? size : 0;
  Py_SET_SIZE(list, list->allocated);
  if (list->allocated != size) {
    Py_CLEAR(list);
  }
  return as(list);
}

PyObject* newComplex() {
  return makeOrDropBallast([] { return PyComplex_FromDoubles(0, 0); });
}

PyObject* newScalar(PyTypeObject* type) {
  return makeOrDropBallast([&] { return type->tp_alloc(type, 0); });
}

PyObject* newCell() {
  auto* cell = newTracked<PyCellObject>(&PyCell_Type);
  if (cell != nullptr) {
    cell->ob_ref = nullptr;
  }
  return as(cell);
}

PyObject* newView(PyTypeObject* type) { return as(newTracked<_PyDictViewObject>(type)); }

PyObject* newTableIterator(PyObject* table, PyTypeObject* type) {
  if (type == &PySetIter_Type) {
    auto* iterator = newTracked<SetIterator>(type);
    if (iterator != nullptr) {
      const Py_ssize_t size = PySet_GET_SIZE(table);
      *iterator = {iterator->head, as<PySetObject>(Py_NewRef(table)), size, 0, size};
    }
    return as(iterator);
  }
  PyObject* pair = nullptr;
  if (type == &PyDictIterItem_Type) {
    pair = newTuple(2);
    if (pair == nullptr) {
      return nullptr;
    }
    std::fill_n(_PyTuple_ITEMS(pair), 2, Py_None);
  }
  auto* iterator = newTracked<DictIterator>(type);
  if (iterator == nullptr) {
    Py_XDECREF(pair);
    return nullptr;
  }
  const Py_ssize_t size = PyDict_GET_SIZE(table);
  *iterator = {iterator->head, as<PyDictObject>(Py_NewRef(table)), size, 0, pair, size};
  return as(iterator);
}

PyObject* newRoutedFunction(PyCodeObject* code, PyObject* globals, PyObject* builtins,
                            PyObject* module) {
  auto* function = newTracked<PyFunctionObject>(&PyFunction_Type);
  if (function == nullptr) {
    return nullptr;
  }
  const bool hasDocumentation = (code->co_flags & CO_HAS_DOCSTRING) != 0 &&
                                PyUnicode_Check(PyTuple_GET_ITEM(code->co_consts, 0));
  *function = {
      .ob_base = function->ob_base,
      .func_globals = Py_NewRef(globals),
      .func_builtins = Py_NewRef(builtins),
      .func_name = Py_NewRef(code->co_name),
      .func_qualname = Py_NewRef(code->co_qualname),
      .func_code = Py_NewRef(code),
      .func_doc = hasDocumentation ? Py_NewRef(PyTuple_GET_ITEM(code->co_consts, 0)) : Py_None,
      .func_module = Py_XNewRef(module),
      .vectorcall = state.stockVectorcall};
  finishFunction(as(function));
  return as(function);
}

void finishFunction(PyObject* object) {
  auto* function = as<PyFunctionObject>(object);
  const auto* code = as<PyCodeObject>(function->func_code);
  function->func_version = code->co_version;
  versionEntryOf(code->co_version) = {function, function->func_code};
  if ((code->co_flags & kGeneratorFlags) == 0) {
    routeIfCompiled(object);
  }
}

PyObject* newBuiltinMethod(PyMethodDescrObject* descriptor) {
  auto* method = newTracked<PyCFunctionObject>(&PyCFunction_Type);
  if (method != nullptr) {
    *method = {.ob_base = method->ob_base,
               .m_ml = descriptor->d_method,
               .vectorcall = boundCallOf(descriptor->d_method)};
  }
  return as(method);
}

PyObject* newNamedDict(PyObject* a, PyObject* b, PyObject* c, PyObject* d, PyObject* e) {
  const std::array pairs{a, Py_None, b, Py_None, c, Py_None, d, Py_None, e, Py_None};
  const int64_t count = (std::ranges::find(pairs, nullptr) - pairs.begin()) / 2;
  // An object's address is a counted reference to it.
  PyObject* dict = newSmallDict(as<const Ref>(pairs.data()), count);
  return dict != nullptr ? dict : makeOrDropBallast([&] {
    return _PyDict_FromItems(pairs.data(), 2, &pairs[1], 2, count);
  });
}

PyObject* newNamedTuple(PyTypeObject* type, int64_t size) {
  PyObject* tuple = makeOrDropBallast([&] { return PyType_GenericAlloc(type, size); });
  if (tuple != nullptr) {
    _PyTuple_RESET_HASH_CACHE(tuple);
  }
  return tuple;
}

PyGenObject* newGenerator(const PyThreadState* thread, PyFunctionObject* function) {
  const auto* code = as<PyCodeObject>(function->func_code);
  const bool isCoroutine = (code->co_flags & kGeneratorFlags) == CO_COROUTINE;
  const bool isUsual = isCoroutine ? thread->coroutine_origin_tracking_depth == 0
                                   : (code->co_flags & kGeneratorFlags) == CO_GENERATOR;
  auto* generator = isUsual ? takeSpareBlock<PyGenObject>(isCoroutine ? &PyCoro_Type : &PyGen_Type,
                                                          sizeOfGenerator(code))
                            : nullptr;
  if (generator == nullptr) {
    return as<PyGenObject>(_Py_MakeCoro(function));
  }
  generator->gi_weakreflist = nullptr;
  generator->gi_name = Py_NewRef(function->func_name);
  generator->gi_qualname = Py_NewRef(function->func_qualname);
  generator->gi_exc_state = {};
  generator->gi_origin_or_finalizer = nullptr;
  return generator;
}

PyObject* newDict() {
  static PyDictKeysObject* noKeys = nullptr;
  auto* dict = as<PyDictObject>(noKeys != nullptr ? takeSpare(spares().dicts) : nullptr);
  if (dict == nullptr) {
    dict = as<PyDictObject>(makeOrDropBallast(PyDict_New));
    noKeys = dict != nullptr ? dict->ma_keys : noKeys;
    return as(dict);
  }
  *dict = {.ob_base = dict->ob_base, .ma_keys = noKeys};
  track(as(dict));
  return as(dict);
}

PyObject* newMethod() {
  // But for its two parts, a spare one is as it was when it was freed.
  PyObject* method = takeSpare(spares().pymethodobjects);
  if (method == nullptr) {
    return makeOrDropBallast([&] { return PyMethod_New(Py_None, Py_None); });
  }
  track(method);
  return method;
}

PyObject* newInstance(PyTypeObject* type) {
  const Shape& shape = shapeOf(type);
  PyObject* object = shape.isPlain ? takeSpareInstance(type, shape) : nullptr;
  return object != nullptr ? object
                           : makeOrDropBallast([&] { return PyType_GenericAlloc(type, 0); });
}

PyObject* newRange() { return newUntracked(spares().ranges, &PyRange_Type); }
PyObject* newRangeIterator() { return newUntracked(spares().range_iters, &PyRangeIter_Type); }
PyObject* newListIterator() { return newSequenceIterator(true); }
PyObject* newTupleIterator() { return newSequenceIterator(false); }

void trackAgain(PyObject* tuple) { track(tuple); }

}  // namespace tierup::python
