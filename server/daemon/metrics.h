#pragma once

#include <string>

#include "server/admin.pb.h"
#include "server/daemon/latencies.h"

namespace tierup::server {

/// In Prometheus's text format.
std::string metricsOf(const admin::Status& status, const Latencies& latencies);

}  // namespace tierup::server
