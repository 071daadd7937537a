#pragma once

#include "server/tool/options.h"

namespace tierup::server::explain {

/// `tierup explain`. Returns the exit status.
int run(const ExplainOptions& options);

}  // namespace tierup::server::explain
