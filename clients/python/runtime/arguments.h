// Binds a call's arguments to a Python function's parameters.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "clients/python/runtime/frame.h"

namespace tierup::python {

/// More arguments, or parameters, are left to CPython.
inline constexpr int kMostArguments = 32;

struct ArgumentPlan {
  static constexpr int8_t kDefault = -1;
  /// For each named parameter, the position of its argument.
  std::array<int8_t, kMostArguments> sources;
  /// A bit for each argument that goes into `**kwargs`.
  uint32_t extraKeywords = 0;
  /// How many arguments have no keyword.
  int positional = 0;
};

/// `count` includes the keyword arguments, which come last. Nothing if the call is an error.
std::optional<ArgumentPlan> planArguments(const Function& callee, int count, PyObject* keywords);

/// Moves a callable and its arguments into a frame, which may overlap them. False, with no effect,
/// if CPython must do it.
bool bindArguments(Frame* frame, const Function& callee, PyObject* callable, const Value* arguments,
                   int count, PyObject* keywords);

}  // namespace tierup::python
