// A VM cannot wait to see whether its relay answers. So the relay touches its socket each second,
// and one `stat` tells a frozen one.
#pragma once

#include <chrono>
#include <string>

namespace tierup::ipc {

/// From TIERUP_FROZEN_AFTER: how long a service may be silent before it is replaced. 0 is for ever.
std::chrono::seconds frozenAfter();

void beatPulse(const std::string& socket);
/// False if there is no such file. A clock that jumps makes it true for a second.
bool hasLostPulse(const std::string& socket);

}  // namespace tierup::ipc
