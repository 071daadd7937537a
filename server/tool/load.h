// `tierup load`: many clients replay recordings against a daemon.
#pragma once

#include <string>

#include "server/tool/options.h"

namespace tierup::server {

/// Prints the figures. Fails if a request got no reply.
int runLoad(const std::string& daemonSocket, const LoadOptions& options);

}  // namespace tierup::server
