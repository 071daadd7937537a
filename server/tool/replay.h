#pragma once

#include "server/tool/options.h"

namespace tierup::server {

/// `tierup compile`: compiles a recording's requests as a daemon would. Returns the exit status,
/// which is a failure if any of them failed.
int replay(const ReplayOptions& options);

}  // namespace tierup::server
