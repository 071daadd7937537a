// CPython's tables of built-in methods, where the client puts itself in front of a few.
#pragma once

#include "clients/python/vm/cpython.h"

namespace tierup::python {

/// The table must have it.
inline PyMethodDef& methodNamed(PyMethodDef* table, std::string_view name) {
  while (table->ml_name != name) {
    ++table;
  }
  return *table;
}

/// Whatever the program has done to the module `builtins`.
inline PyMethodDef& builtinNamed(const char* name) {
  return *as<PyCFunctionObject>(
              PyDict_GetItemString(interpreter(&Interpreter::builtins_copy), name))
              ->m_ml;
}

/// Gives the function that it had. The method keeps its hash, which CPython takes from that.
PyCFunction replaceFunction(PyMethodDef& method, PyCFunction replacement);

/// A special method's wrapper has its own copy of the slot.
template <typename Pointer>
void updateWrapper(PyTypeObject& type, const char* name, Pointer slot) {
  PyObject* wrapper = PyDict_GetItemString(_PyType_GetDict(&type), name);
  as<PyWrapperDescrObject>(wrapper)->d_wrapped = reinterpret_cast<void*>(slot);
}

/// `PyType_Ready` for a class of the client's, which `object.__subclasses__()` will not list. False
/// if that raises.
bool prepareHiddenClass(PyTypeObject& type);

}  // namespace tierup::python
