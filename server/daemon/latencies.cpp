#include "server/daemon/latencies.h"

#include <prometheus/family.h>
#include <prometheus/histogram.h>

#include <ratio>

namespace tierup::server {

Latencies::Latencies()
    : stages_(std::make_unique<prometheus::Family<prometheus::Histogram>>(
          "tierup_stage_seconds", "The time of each stage of a request", prometheus::Labels())) {}

Latencies::~Latencies() = default;

void Latencies::observe(const std::string& stage, double milliseconds) {
  static const prometheus::Histogram::BucketBoundaries kBounds{
      0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 5, 30};
  stages_->Add({{"stage", stage}}, kBounds).Observe(milliseconds / std::milli::den);
}

std::vector<prometheus::MetricFamily> Latencies::collect() const { return stages_->Collect(); }

}  // namespace tierup::server
