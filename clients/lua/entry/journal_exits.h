// Why a run of an exit happened, for a recording.
#pragma once

#include "clients/sdk/tierup_journal.h"

namespace tierup::lua {

void describeExit(const tierup_exit_state* exit, tierup_entry* entry);

}  // namespace tierup::lua
