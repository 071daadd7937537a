// Warm start: names the objects of a profile by the way to them from a running function.
#pragma once

#include "clients/sdk/tierup.h"

namespace tierup::lua {

extern const tierup_warm_start kWarmStart;

}  // namespace tierup::lua
