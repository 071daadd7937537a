#pragma once

#include <string>

namespace tierup::server {

class CompileService;

/// In Prometheus's text format.
std::string metricsOf(CompileService& service);

}  // namespace tierup::server
