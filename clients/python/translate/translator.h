#pragma once

#include "clients/python/runtime/function.h"

namespace tierup::python {

/// The SDK's `translate` callback. It runs no Python code.
bool translate(Function& function);

}  // namespace tierup::python
