// What all VMs of a process share. A test makes its own, with another clock and another daemon.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "clients/sdk/channel.h"
#include "clients/sdk/note_store.h"
#include "clients/sdk/policy/budget.h"
#include "clients/sdk/policy/verdicts.h"
#include "clients/sdk/settings.h"

namespace tierup::sdk {

struct Process {
  const Settings& settings;
  const Clock& clock;
  std::function<std::unique_ptr<Channel>()> dial;

  /// Waiting must leave nothing to timing, and a recording is to show all the code.
  Budget budget{clock, !settings.waits && !settings.records};
  Verdicts verdicts;
  NoteStore notes;
};

}  // namespace tierup::sdk
