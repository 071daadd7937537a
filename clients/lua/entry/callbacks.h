// What the SDK calls.
#pragma once

#include "clients/sdk/tierup.h"

namespace tierup::lua {

extern const tierup_callbacks kCallbacks;

}  // namespace tierup::lua
