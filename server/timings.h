#pragma once

#include <fmt/format.h>

#include <string>

namespace tierup::server {

/// A list of worker::Timing as "build 0.21, optimize 1.30".
template <typename Timings>
std::string formatTimings(const Timings& timings) {
  std::string text;
  for (const auto& timing : timings) {
    text +=
        fmt::format("{}{} {:.2f}", text.empty() ? "" : ", ", timing.name(), timing.milliseconds());
  }
  return text;
}

}  // namespace tierup::server
