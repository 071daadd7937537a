// Mistakes in a VM's use of the C API that the daemon could not name, or that would crash the SDK.
#pragma once

#include <string>

#include "clients/sdk/tierup.h"

namespace tierup::sdk {

/// The session reports the first, in place of the next request.
void noteMistake(tierup_vm& vm, const std::string& where, const std::string& problem);

/// These name the first member that is null and must not be. Empty if there is none.
std::string nullMemberOf(const tierup_callbacks& callbacks);
std::string nullMemberOf(const tierup_description& description);

}  // namespace tierup::sdk
