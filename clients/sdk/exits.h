// Takes an exit back to the interpreter, and tells the policy of it.
#pragma once

#include <cstdint>

#include "clients/sdk/code/loaded_code.h"

namespace tierup::sdk {

/// The ExitHandler of every region. The cookie is its InstalledRegion.
int64_t onExit(void* cookie, uint32_t exit, const MachineState& state, void* context, void* frame);

}  // namespace tierup::sdk
