#include "clients/sdk/policy/clock.h"

#include <ctime>

#include "clients/sdk/transport/ipc/error.h"

namespace tierup::sdk {
namespace {

Duration read(clockid_t clock) {
  const ipc::KeepErrno keep;
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

class SystemClock : public Clock {
 public:
  [[nodiscard]] Duration wallTime() const override { return read(CLOCK_MONOTONIC); }
  [[nodiscard]] Duration processCpuTime() const override { return read(CLOCK_PROCESS_CPUTIME_ID); }
  [[nodiscard]] Duration threadCpuTime() const override { return read(CLOCK_THREAD_CPUTIME_ID); }
};

}  // namespace

const Clock& systemClock() {
  // Never destroyed: a VM may still run in an exit handler.
  static const auto* clock = new SystemClock;
  return *clock;
}

}  // namespace tierup::sdk
