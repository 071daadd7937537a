#pragma once

#include <mutex>

namespace tierup::sdk {

/// Guards all that the VMs of a process share. No `fork` happens while it is held, so a child finds
/// it free and the data whole.
std::mutex& processLock();

}  // namespace tierup::sdk
