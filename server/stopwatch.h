#pragma once

#include <chrono>
#include <utility>

namespace tierup::server {

using Milliseconds = std::chrono::duration<double, std::milli>;

class Stopwatch {
 public:
  /// The milliseconds since construction or the last lap.
  double lap() {
    const auto now = std::chrono::steady_clock::now();
    return Milliseconds(now - std::exchange(start_, now)).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace tierup::server
