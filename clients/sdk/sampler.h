// Samples the calling thread's CPU time into a recording, as Sample events of journal.proto.
#pragma once

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <memory>
#include <optional>
#include <vector>

#include "clients/sdk/sampled_files.h"
#include "clients/sdk/tierup_journal.h"
#include "clients/sdk/transport/recording_file.h"

namespace tierup::sdk {

/// The calling thread's CPU time.
uint64_t threadMicroseconds();

/// Does nothing if the process has another Sampler, a use for the signal, or no timer to spare.
class Sampler {
 public:
  /// Leaves the time of its scope out: writing a recording is no part of an ordinary run.
  class Pause {
   public:
    /// The sampler may be null.
    explicit Pause(Sampler* sampler) : sampler_(sampler) { change(1); }
    ~Pause() { change(-1); }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;

   private:
    void change(int amount) const {
      if (sampler_ != nullptr) {
        sampler_->pauses_ += amount;
      }
    }

    Sampler* sampler_;
  };

  /// The hooks may be null.
  Sampler(std::shared_ptr<const RecordingFile> file, const tierup_journal_hooks* hooks, void* user);
  ~Sampler();
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  /// In a forked child, which has no timer: samples this thread into another file.
  void restart(std::shared_ptr<const RecordingFile> file);

  [[nodiscard]] const SampledFiles& files() const { return files_; }

 private:
  struct Walk;

  void start();
  static void onSignal(int signal, siginfo_t* info, void* context);
  /// False if the file takes no more.
  bool sample();
  bool write(uint64_t microseconds);

  std::shared_ptr<const RecordingFile> file_;
  const tierup_journal_hooks* hooks_;
  void* user_;
  /// The address of each function, and its Sample.Landmark.
  std::vector<std::pair<const void*, uint32_t>> landmarks_;
  pid_t owner_;
  std::optional<timer_t> timer_;
  uint64_t lastSample_ = threadMicroseconds();
  std::atomic<int> pauses_ = 0;
  SampledFiles files_;
  /// Room for the largest sample.
  std::vector<char> frame_;
};

}  // namespace tierup::sdk
