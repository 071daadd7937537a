#include "server/daemon/metrics.h"

#include <prometheus/text_serializer.h>

namespace tierup::server {
namespace {

void addTenants(const admin::Status& status, std::vector<prometheus::MetricFamily>& families) {
  using enum prometheus::MetricType;
  using admin::Tenant;
  const auto add = [&](prometheus::MetricType type, const char* name, auto field,
                       const char* help) {
    families.push_back({std::string("tierup_tenant_") + name, help, type, {}});
    for (const Tenant& tenant : status.tenants()) {
      prometheus::ClientMetric& metric = families.back().metric.emplace_back();
      metric.label = {{"tenant", tenant.name()}};
      metric.counter.value = metric.gauge.value = static_cast<double>((tenant.*field)());
    }
  };
  add(Gauge, "clients", &Tenant::clients, "Open sessions");
  add(Counter, "refused_sessions_total", &Tenant::refused_sessions, "Sessions that were refused");
  add(Counter, "requests_total", &Tenant::requests, "Requests for code");
  add(Counter, "cache_hits_total", &Tenant::cache_hits, "Requests that needed no compile");
  add(Counter, "failures_total", &Tenant::failures, "Requests that got no code");
  add(Counter, "deferred_total", &Tenant::deferred, "Those of them that were told to come back");
  add(Gauge, "waiting", &Tenant::waiting, "Requests that have no reply yet");
  add(Counter, "wait_seconds_total", &Tenant::wait_seconds, "From requests to their replies");
  add(Counter, "compile_seconds_total", &Tenant::compile_seconds, "The workers' time");
  add(Gauge, "cache_bytes", &Tenant::cache_bytes, "In the cache file");
}

}  // namespace

std::string metricsOf(const admin::Status& status, const Latencies& latencies) {
  using enum prometheus::MetricType;
  std::vector<prometheus::MetricFamily> families = latencies.collect();
  const auto add = [&](prometheus::MetricType type, const char* name, auto value,
                       const char* help) {
    prometheus::ClientMetric metric;
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
    families.push_back({std::string("tierup_") + name, help, type, {metric}});
  };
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
    add(Gauge, "cache_shared_slow", cache.is_shared_slow(), "1 if it takes a tenth of its timeout");
    add(Gauge, "cache_shared_latency_seconds", cache.shared_latency_seconds(), "Of late");
    add(Counter, "cache_shared_timeouts_total", cache.shared_timeouts(), "Lookups that timed out");
  }
  if (status.has_tls()) {
    const admin::Tls& tls = status.tls();
    add(Gauge, "certificate_expiry_timestamp_seconds", tls.expiry(),
        "Or its authority's, if sooner");
    add(Gauge, "certificate_files_up", tls.problem().empty(), "1 if the newest files are in use");
    add(Counter, "refused_handshakes_total", tls.refused_handshakes(),
        "Over a client's certificate");
  }
  add(Gauge, "resident_bytes", status.resident_bytes(), "The daemon's memory, without its workers");
  addTenants(status, families);
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace tierup::server
