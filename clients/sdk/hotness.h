// Decides when a site is profiled, compiled and left alone.
#pragma once

#include "clients/sdk/function.h"

namespace tierup::sdk {

/// Requests for one site, recompiles included. With it, no program can keep the daemon busy.
inline constexpr uint32_t kMaxCompiles = 16;

/// For a hit of a site that has no linked code.
tierup_action advance(Site& site, bool isContinuation);
/// The site lost its code: it waits, longer each time, and is profiled briefly again.
void startOver(Site& site);
/// The site makes no more requests.
void giveUp(Site& site);

}  // namespace tierup::sdk
