// The sorts of item that native code reads and writes in `array.array`, `memoryview` and numpy.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "clients/python/profile/observation.h"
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
  /// What numpy gives for one.
  Kind scalar = Kind::Other;
};

/// A profile's `results` has a bit for each.
inline constexpr auto kArrayItems = std::to_array<ArrayItem>({
    {'d', Width::F64, 3, 0, 0, Kind::NumpyFloat},
    {'b', Width::I8, 0, INT8_MIN, INT8_MAX, Kind::NumpyInt8},
    {'B', Width::U8, 0, 0, UINT8_MAX, Kind::NumpyUInt8},
    {'h', Width::I16, 1, INT16_MIN, INT16_MAX, Kind::NumpyInt16},
    {'H', Width::U16, 1, 0, UINT16_MAX, Kind::NumpyUInt16},
    {'i', Width::I32, 2, INT32_MIN, INT32_MAX, Kind::NumpyInt32},
    {'I', Width::U32, 2, 0, UINT32_MAX, Kind::NumpyUInt32},
    {'l', Width::I64, 3, -INT64_MAX, INT64_MAX, Kind::NumpyInt64},
    {'L', Width::I64, 3, 0, INT64_MAX},
    {'q', Width::I64, 3, -INT64_MAX, INT64_MAX},
    {'Q', Width::I64, 3, 0, INT64_MAX},
    // Only numpy's.
    {'\0', Width::U8, 0, 0, 1, Kind::NumpyBool},
});

/// Null if there is none.
inline const ArrayItem* itemWithCode(char typeCode) {
  const auto* found = std::ranges::find(kArrayItems, typeCode, &ArrayItem::typeCode);
  return found != kArrayItems.end() && typeCode != '\0' ? found : nullptr;
}

/// For one of numpy's numbers.
inline const ArrayItem& itemOfScalar(Kind kind) {
  return *std::ranges::find(kArrayItems, kind, &ArrayItem::scalar);
}

/// Whether native code stores a value of this kind in such an item, if it is within its range.
inline bool isStorable(const ArrayItem& item, Kind kind, bool isNumpy) {
  if (item.width == Width::F64) {
    return kind == Kind::Float || (isNumpy && (isNumber(kind) || isNumpyNumber(kind)));
  }
  return kind == Kind::Int ||
         (isNumpy && (isIndex(kind) || kind == Kind::Bool || kind == Kind::NumpyBool));
}

inline bool isArrayClass(PyTypeObject* type) { return isStandardType(type, "array.array"); }

}  // namespace tierup::python
