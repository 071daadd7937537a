// The sorts of item of `array.array` that native code reads and writes.
#pragma once

#include <array>
#include <cstdint>

#include "clients/python/vm/origin.h"
#include "proto/ops.h"

namespace tierup::python {

struct ArrayItem {
  char typeCode;
  Width width;
  int logSize;
  /// Of an integer, as far as an Int goes.
  int64_t least;
  int64_t greatest;
};

/// A profile's `results` has a bit for each.
inline constexpr auto kArrayItems = std::to_array<ArrayItem>({
    {'d', Width::F64, 3, 0, 0},
    {'b', Width::I8, 0, INT8_MIN, INT8_MAX},
    {'B', Width::U8, 0, 0, UINT8_MAX},
    {'h', Width::I16, 1, INT16_MIN, INT16_MAX},
    {'H', Width::U16, 1, 0, UINT16_MAX},
    {'i', Width::I32, 2, INT32_MIN, INT32_MAX},
    {'I', Width::U32, 2, 0, UINT32_MAX},
    {'l', Width::I64, 3, -INT64_MAX, INT64_MAX},
    {'L', Width::I64, 3, 0, INT64_MAX},
    {'q', Width::I64, 3, -INT64_MAX, INT64_MAX},
    {'Q', Width::I64, 3, 0, INT64_MAX},
});

inline bool isArrayClass(PyTypeObject* type) { return isStandardType(type, "array.array"); }

}  // namespace tierup::python
