// The time that the policy goes by. Tests bring their own.
#pragma once

#include <chrono>

namespace tierup::sdk {

using Duration = std::chrono::nanoseconds;

/// Each reading is the time since some start.
class Clock {
 public:
  Clock() = default;
  virtual ~Clock() = default;
  Clock(const Clock&) = delete;
  Clock& operator=(const Clock&) = delete;

  /// Cheap, while the other two are system calls.
  [[nodiscard]] virtual Duration wallTime() const = 0;
  [[nodiscard]] virtual Duration processCpuTime() const = 0;
  [[nodiscard]] virtual Duration threadCpuTime() const = 0;
};

const Clock& systemClock();

}  // namespace tierup::sdk
