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

}  // namespace tierup::python
