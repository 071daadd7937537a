#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "clients/sdk/transport/ipc/fd.h"

struct event;
struct event_base;
struct evhttp;
struct evhttp_request;

namespace tierup::server {

/// Serves Prometheus's /metrics, and /healthz for probes that cannot speak mutual TLS, over HTTP.
class MetricsServer {
 public:
  /// Both are called on its own thread.
  struct Pages {
    std::function<std::string()> metrics;
    /// Why the daemon is not ready; empty if it is.
    std::function<std::string()> unreadiness;
  };

  /// Throws if it cannot listen there. With no IP, it listens on all addresses of both kinds.
  MetricsServer(const std::string& address, Pages pages);
  ~MetricsServer();
  MetricsServer(const MetricsServer&) = delete;
  MetricsServer& operator=(const MetricsServer&) = delete;

  /// The number that it got, if it asked for port 0.
  [[nodiscard]] int port() const { return port_; }

 private:
  void answer(evhttp_request* request) const;

  Pages pages_;
  int port_ = 0;
  /// An eventfd.
  ipc::Fd stopped_;
  std::shared_ptr<event_base> loop_;
  std::shared_ptr<event> stopper_;
  std::shared_ptr<evhttp> server_;
  std::jthread thread_;
};

}  // namespace tierup::server
