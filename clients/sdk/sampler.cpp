#include "clients/sdk/sampler.h"

#include <sched.h>
#include <unistd.h>
#include <unwind.h>

#include <cstring>
#include <protozero/basic_pbf_writer.hpp>
#include <protozero/buffer_fixed.hpp>
#include <utility>

#include "clients/sdk/code/chunk_object.h"
#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/frames.h"

extern "C" void tierupExitRoutine();

namespace tierup::sdk {
namespace {

/// The kernel fires a CPU timer at its next tick, so this asks for as many samples as it has.
/// It fires once and our handler sets it again, so it stops if the program takes the signal over.
constexpr itimerspec kNextSample{.it_value = {.tv_nsec = 500'000}};
constexpr int kDeepestWalk = 64;
constexpr uint32_t kExitLandmark = 4;
constexpr uint32_t kSampleField = 10;
/// The bytes of new files' names in one sample. Any more wait for a later one.
constexpr size_t kMostNewNames = 16 << 10;
/// The 32 bytes are for tags, sizes and numbers.
constexpr size_t kLargestSample = kMostNewNames + ((tierup_callers::kMostFiles + 4) * 32);

std::atomic<Sampler*> active = nullptr;
std::atomic<int> runningHandlers = 0;

/// Not SIGPROF, which the program's own profiler may want. It is ignored by default, so a program
/// that resets every signal survives it.
constexpr int kSignal = SIGURG;

}  // namespace

uint64_t threadMicroseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (now.tv_sec * 1'000'000) + (now.tv_nsec / 1000);
}

// With glibc's _dl_find_object, the unwinder neither locks nor allocates.
struct Sampler::Walk {
  const Sampler& sampler;
  int depth = 0;
  uint32_t landmark = 0;
  uintptr_t code = 0;
  const void* callee = nullptr;

  static _Unwind_Reason_Code visit(_Unwind_Context* frame, void* self) {
    int wasInterrupted = 0;
    const uintptr_t address = _Unwind_GetIPInfo(frame, &wasInterrupted);
    return static_cast<Walk*>(self)->goesOn(address, wasInterrupted != 0) ? _URC_NO_REASON
                                                                          : _URC_END_OF_STACK;
  }

  bool goesOn(uintptr_t address, bool wasInterrupted) {
    // The first frames are the handler's own.
    if (depth == 0 && !wasInterrupted) {
      return true;
    }
    if (ChunkObject::anyHolds(reinterpret_cast<void*>(address))) {
      code = address;
      return false;
    }
    // It takes a return address, and so looks one byte back.
    const void* function =
        _Unwind_FindEnclosingFunction(reinterpret_cast<void*>(address + (wasInterrupted ? 1 : 0)));
    for (const auto& [start, kind] : sampler.landmarks_) {
      landmark = start == function ? kind : landmark;
    }
    callee = function;
    return landmark == 0 && ++depth < kDeepestWalk;
  }
};

Sampler::Sampler(std::shared_ptr<const RecordingFile> file, const tierup_journal_hooks* hooks,
                 void* user)
    : file_(std::move(file)),
      hooks_(hooks),
      user_(user),
      landmarks_{{reinterpret_cast<void*>(tierupExitRoutine), kExitLandmark},
                 {reinterpret_cast<void*>(tierup_site_reached), TIERUP_LANDMARK_JIT}},
      owner_(getpid()),
      frame_(kLargestSample) {
  for (size_t i = 0; hooks != nullptr && i < hooks->landmark_count; ++i) {
    landmarks_.emplace_back(hooks->landmarks[i].function, hooks->landmarks[i].kind);
  }
  start();
}

void Sampler::restart(std::shared_ptr<const RecordingFile> file) {
  Sampler* self = this;
  active.compare_exchange_strong(self, nullptr);
  // The parent's other threads are gone.
  runningHandlers = pauses_ = 0;
  timer_.reset();
  file_ = std::move(file);
  files_.clear();
  owner_ = getpid();
  lastSample_ = threadMicroseconds();
  start();
}

void Sampler::start() {
  struct sigaction action{};
  sigaction(kSignal, nullptr, &action);
  sigset_t blocked{};
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  Sampler* none = nullptr;
  if ((action.sa_handler != SIG_DFL && action.sa_sigaction != onSignal) ||
      sigismember(&blocked, kSignal) != 0 || !active.compare_exchange_strong(none, this)) {
    return;
  }
  action.sa_sigaction = onSignal;
  action.sa_flags = SA_RESTART | SA_SIGINFO;
  // Another signal's handler might not return.
  sigfillset(&action.sa_mask);
  sigaction(kSignal, &action, nullptr);

  // The thread's CPU clock stands still while it waits, so no sleep is cut short.
  sigevent event{.sigev_signo = kSignal, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = gettid();
  if (timer_t timer{}; timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0) {
    timer_ = timer;
    timer_settime(timer, 0, &kNextSample, nullptr);
  }
}

Sampler::~Sampler() {
  Sampler* self = this;
  // A forked child has no such timer, and may have given its id to another.
  if (active.compare_exchange_strong(self, nullptr) && timer_ && getpid() == owner_) {
    // A VM may be closed by another thread than the one that is sampled.
    while (runningHandlers != 0) {
      sched_yield();
    }
    timer_delete(*timer_);
  }
}

void Sampler::onSignal(int, siginfo_t* info, void*) {
  // Any other sender may have reached any thread.
  if (info->si_code != SI_TIMER) {
    return;
  }
  const ipc::KeepErrno keep;
  ++runningHandlers;
  if (Sampler* sampler = active;
      sampler != nullptr && sampler->timer_ && sampler->file_ && sampler->sample()) {
    timer_settime(*sampler->timer_, 0, &kNextSample, nullptr);
  }
  --runningHandlers;
}

bool Sampler::sample() {
  const bool goesOn = pauses_ != 0 || write(threadMicroseconds() - lastSample_);
  // A sample's own time is left out too.
  lastSample_ = threadMicroseconds();
  return goesOn;
}

bool Sampler::write(uint64_t microseconds) {
  Walk walk{*this};
  _Unwind_Backtrace(Walk::visit, &walk);
  const tierup_position position =
      hooks_ != nullptr ? hooks_->position(user_, walk.code != 0) : tierup_position{};
  if (position.in_collector) {
    walk.landmark = TIERUP_LANDMARK_COLLECTOR;
    walk.code = 0;
  } else if (position.in_counter && walk.landmark == TIERUP_LANDMARK_INTERPRETER) {
    walk.landmark = TIERUP_LANDMARK_JIT;
  }
  const uint32_t knownFiles = files_.size();
  files_.allow(kMostNewNames);
  const tierup_callers callers(hooks_, user_, files_);

  protozero::fixed_size_buffer_adaptor payload(frame_.data() + ipc::kFrameHeaderSize,
                                               frame_.size() - ipc::kFrameHeaderSize);
  {
    protozero::basic_pbf_writer event(payload);
    protozero::basic_pbf_writer out(event, kSampleField);
    out.add_uint64(1, microseconds);
    out.add_uint32(2, walk.landmark);
    if (walk.code != 0) {
      out.add_uint64(3, walk.code);
      out.add_uint64(4, reinterpret_cast<uintptr_t>(walk.callee));
    }
    out.add_uint64(5, reinterpret_cast<uintptr_t>(position.instruction));
    out.add_bool(6, position.in_library);
    for (uint32_t file = knownFiles; file < files_.size(); ++file) {
      out.add_bytes(7, files_[file].name.data(), files_[file].name.size());
    }
    out.add_packed_uint32(8, callers.numbers().begin(), callers.numbers().end());
  }
  const auto size = static_cast<uint32_t>(payload.size());
  std::memcpy(frame_.data(), &size, sizeof size);
  frame_[ipc::kFrameHeaderSize - 1] = static_cast<char>(ipc::FrameKind::Event);
  return file_->append({frame_.data(), ipc::kFrameHeaderSize + size}) >= 0;
}

}  // namespace tierup::sdk
