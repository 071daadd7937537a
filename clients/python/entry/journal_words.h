// What a recording calls Python's objects.
#pragma once

#include <span>
#include <string>

#include "clients/python/vm/cpython.h"

namespace tierup::python {

/// Writes as much of a string as fits, in UTF-8 and with a null byte. A path gets the bytes that it
/// has on disk. It calls nothing, so a signal handler may use it.
void encode(PyObject* string, std::span<char> out);
std::string bytesOf(PyObject* string);

/// As a target of an instruction.
inline std::string nameOfClass(const PyTypeObject* type) {
  return std::string("class ") + type->tp_name;
}

}  // namespace tierup::python
