// Why a run of an exit happened, for a recording.
#pragma once

#include "clients/sdk/tierup_journal.h"

namespace tierup::python {

/// The epoch that began when code was last dropped.
inline uint32_t epochOfLastDrop = 0;

void describeExit(const tierup_exit_state* exit, tierup_entry* entry);

}  // namespace tierup::python
