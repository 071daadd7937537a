#include "clients/python/runtime/methods.h"

#include <span>
#include <utility>

namespace tierup::python {
namespace {

struct Replacement {
  PyCFunction ours;
  PyCFunction stock;
};

/// It never moves, since other interpreters read it with no lock.
std::array<Replacement, 64> replacements;
size_t replacementCount = 0;
hashfunc stockHash = nullptr;

Py_hash_t hashWithStockFunction(PyObject* object) {
  for (const Replacement& each : std::span(replacements).first(replacementCount)) {
    if (each.ours == PyCFunction_GET_FUNCTION(object)) {
      PyMethodDef method{.ml_meth = each.stock};
      PyCFunctionObject model = *as<PyCFunctionObject>(object);
      model.m_ml = &method;
      return stockHash(as(&model));
    }
  }
  return stockHash(object);
}

}  // namespace

PyCFunction replaceFunction(PyMethodDef& method, PyCFunction replacement) {
  if (stockHash == nullptr) {
    stockHash = std::exchange(PyCFunction_Type.tp_hash, hashWithStockFunction);
    // A subinterpreter would take a slot that differs from the base's for the subclass's own.
    PyCMethod_Type.tp_hash = hashWithStockFunction;
    updateWrapper(PyCFunction_Type, "__hash__", hashWithStockFunction);
  }
  replacements.at(replacementCount) = {replacement, method.ml_meth};
  ++replacementCount;
  return std::exchange(method.ml_meth, replacement);
}

bool prepareHiddenClass(PyTypeObject& type) {
  PyObject* key = PyType_Ready(&type) == 0 ? PyLong_FromVoidPtr(&type) : nullptr;
  // For a built-in class, the field is a position in the interpreter's table, from 1.
  const size_t position = reinterpret_cast<size_t>(PyBaseObject_Type.tp_subclasses) - 1;
  PyObject* subclasses =
      interpreter(&Interpreter::types).builtins.initialized[position].tp_subclasses;
  const bool isHidden = key != nullptr && PyDict_Pop(subclasses, key, nullptr) >= 0;
  Py_XDECREF(key);
  return isHidden;
}

}  // namespace tierup::python
