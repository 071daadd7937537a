// What the interpreter is doing, for a recording's samples. These run in a signal handler.
#pragma once

#include "clients/sdk/tierup_journal.h"

namespace tierup::python {

tierup_position findPosition(void* user, bool isInRegion);
void listCallers(void* user, tierup_callers* callers);

}  // namespace tierup::python
