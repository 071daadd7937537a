// Samples the calling thread's CPU time into a recording, as Sample events of journal.proto.
#pragma once

#include <csignal>
#include <cstdint>
#include <ctime>
#include <optional>
#include <vector>

#include "clients/sdk/tierup_journal.h"
#include "clients/sdk/transport/guest_file.h"

namespace tierup::sdk {

/// The calling thread's CPU time.
uint64_t threadMicroseconds();

/// Does nothing if the process has another Sampler, a use for the signal, or no timer to spare.
class Sampler {
 public:
  /// The hooks may be null.
  Sampler(ipc::Fd file, const tierup_journal_hooks* hooks, void* user);
  ~Sampler();
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

 private:
  struct Walk;

  static void onSignal(int signal, siginfo_t* info, void* context);
  /// False if the file takes no more.
  bool sample();

  GuestFile file_;
  const tierup_journal_hooks* hooks_;
  void* user_;
  /// The address of each function, and its Sample.Landmark.
  std::vector<std::pair<const void*, uint32_t>> landmarks_;
  pid_t owner_;
  std::optional<timer_t> timer_;
  uint64_t lastSample_ = threadMicroseconds();
};

}  // namespace tierup::sdk
