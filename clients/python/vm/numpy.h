// The layouts of numpy 2's arrays and scalars, which its C API keeps stable.
#pragma once

#include <algorithm>
#include <array>

#include "clients/python/vm/cpython.h"

namespace tierup::python {

struct NumpyDescription {
  PyObject head;
  PyTypeObject* scalarType;
  char kind;
  char code;
  /// '>' if its items' bytes are swapped.
  char byteOrder;
};

struct NumpyArray {
  static constexpr uint32_t kIsWritable = 0x400;
  static constexpr uint32_t kWarnsOnWrite = 1U << 31U;

  PyObject head;
  char* data;
  int dimensions;
  Py_ssize_t* shape;
  Py_ssize_t* strides;
  PyObject* base;
  NumpyDescription* description;
  uint32_t flags;
};

/// The array, and then the scalars, each with its value right after the header.
inline constexpr auto kNumpyTypeNames = std::to_array<std::string_view>(
    {"ndarray", "float64", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "bool"});
/// Null until the type has been seen. They are static, and so never freed.
inline std::array<PyTypeObject*, kNumpyTypeNames.size()> numpyTypes;

inline bool isNumpyScalar(const PyTypeObject* type) {
  return std::find(numpyTypes.begin() + 1, numpyTypes.end(), type) != numpyTypes.end();
}

}  // namespace tierup::python
