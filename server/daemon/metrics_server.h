#pragma once

#include <memory>
#include <string>

namespace tierup::server {

class CompileService;

/// Serves Prometheus's /metrics, and /healthz for probes that cannot speak mutual TLS, over HTTP.
class MetricsServer {
 public:
  /// Throws if it cannot listen at HOST:PORT.
  MetricsServer(const std::string& address, CompileService& service);
  ~MetricsServer();
  MetricsServer(const MetricsServer&) = delete;
  MetricsServer& operator=(const MetricsServer&) = delete;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tierup::server
