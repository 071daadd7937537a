#include "server/daemon/metrics_server.h"

#include <CivetServer.h>
#include <prometheus/text_serializer.h>

#include "server/daemon/compile_service.h"

namespace tierup::server {
namespace {

std::string metricsOf(CompileService& service) {
  using enum prometheus::MetricType;
  std::vector<prometheus::MetricFamily> families = service.latencies().collect();
  const auto add = [&](prometheus::MetricType type, const char* name, auto value,
                       const char* help) {
    prometheus::ClientMetric metric;
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
    families.push_back({std::string("tierup_") + name, help, type, {metric}});
  };
  const admin::Status status = service.status();
  const admin::Activity& activity = status.activity();
  const admin::Cache& cache = status.cache();
  add(Gauge, "clients", activity.clients(), "Open sessions");
  add(Counter, "sessions_total", activity.sessions(), "Sessions");
  add(Counter, "refused_sessions_total", activity.refused_sessions(), "Sessions that were refused");
  add(Counter, "requests_total", activity.requests(), "Requests for code");
  add(Counter, "cache_hits_total", activity.cache_hits(), "Requests that needed no compile");
  add(Counter, "failures_total", activity.failures(), "Requests that got no code");
  add(Counter, "compiles_total", activity.compiles(), "Compiles that have ended");
  add(Counter, "compile_seconds_total", activity.compile_seconds(), "Their time");
  add(Gauge, "queue_length", activity.unfinished_compiles(), "Compiles that wait or run");
  add(Gauge, "idle_queue_length", activity.idle_compiles(), "Regions left for idle time");
  add(Counter, "cpu_seconds_total", activity.cpu_seconds(), "Of the daemon and its workers");
  add(Gauge, "workers", activity.workers(), "Worker processes");
  add(Gauge, "cache_entries", cache.entries(), "Regions in the cache file");
  add(Gauge, "cache_bytes", cache.bytes(), "The size of the cache file's contents");
  add(Gauge, "cache_disk_up", cache.disk_problem().empty(), "1 if the cache file takes new code");
  if (!cache.shared_address().empty()) {
    add(Gauge, "cache_shared_up", cache.shared_problem().empty(), "1 if the shared cache answers");
  }
  add(Gauge, "resident_bytes", status.resident_bytes(), "The daemon's memory, without its workers");
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace

class MetricsServer::Impl : public CivetHandler {
 public:
  Impl(const std::string& address, CompileService& service)
      : service_(service),
        server_(std::vector<std::string>{"listening_ports", address, "num_threads", "2",
                                         "request_timeout_ms", "2000"}) {
    server_.addHandler("/metrics$|/healthz$", this);
  }

  bool handleGet(CivetServer* /*server*/, mg_connection* connection) override {
    const bool isProbe = std::string_view(mg_get_request_info(connection)->local_uri) == "/healthz";
    if (isProbe && service_.isDraining()) {
      constexpr int kUnavailable = 503;
      mg_send_http_error(connection, kUnavailable, "draining");
      return true;
    }
    const std::string body = isProbe ? "ok\n" : metricsOf(service_);
    mg_send_http_ok(connection, "text/plain; version=0.0.4", std::ssize(body));
    mg_write(connection, body.data(), body.size());
    return true;
  }

 private:
  CompileService& service_;
  CivetServer server_;
};

MetricsServer::MetricsServer(const std::string& address, CompileService& service) try
    : impl_(std::make_unique<Impl>(address, service)) {
} catch (const CivetException&) {
  throw std::runtime_error("cannot serve metrics on " + address +
                           ": the port is in use, or that is no IP:PORT of this machine");
}

MetricsServer::~MetricsServer() = default;

}  // namespace tierup::server
