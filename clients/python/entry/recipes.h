// Warm start: names the functions and classes of a profile as the program does. Finding them again
// runs no Python code.
#pragma once

#include "clients/sdk/tierup.h"

namespace tierup::python {

extern const tierup_warm_start kWarmStart;
/// For tierup_group_notes.
uint64_t groupOf(void* function);

}  // namespace tierup::python
