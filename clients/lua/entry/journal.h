// Puts Lua's functions and profiles into words, for `tierup explain`.
#pragma once

#include "clients/sdk/tierup_journal.h"

namespace tierup::lua {

extern const tierup_journal_hooks kJournalHooks;

}  // namespace tierup::lua
