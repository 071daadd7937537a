// Puts Python's functions and profiles into words, for `tierup explain`.
#pragma once

#include "clients/sdk/tierup_journal.h"

namespace tierup::python {

extern const tierup_journal_hooks kJournalHooks;

}  // namespace tierup::python
