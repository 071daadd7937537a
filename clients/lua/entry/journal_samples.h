// What the interpreter is doing, for a recording's samples. These run in a signal handler.
#pragma once

#include "clients/sdk/tierup_journal.h"

namespace tierup::lua {

tierup_position findPosition(void* user, bool isInRegion);
void listCallers(void* user, tierup_callers* callers);

}  // namespace tierup::lua
