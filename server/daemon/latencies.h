// How long each stage of a request takes.
#pragma once

#include <prometheus/metric_family.h>

#include <memory>
#include <string>
#include <vector>

namespace prometheus {
class Histogram;
template <typename Metric>
class Family;
}  // namespace prometheus

namespace tierup::server {

/// Thread-safe.
class Latencies {
 public:
  Latencies();
  ~Latencies();
  Latencies(const Latencies&) = delete;
  Latencies& operator=(const Latencies&) = delete;

  void observe(const std::string& stage, double milliseconds);
  /// A histogram for each stage, in seconds; empty before the first observation.
  [[nodiscard]] std::vector<prometheus::MetricFamily> collect() const;

 private:
  std::unique_ptr<prometheus::Family<prometheus::Histogram>> stages_;
};

}  // namespace tierup::server
