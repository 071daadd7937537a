// Turns a function's bytecode and profile into its translation CFG.
#pragma once

#include "clients/python/function.h"

namespace tierup::python {

/// The `translate` callback of the SDK.
bool translate(Function& function);

}  // namespace tierup::python
