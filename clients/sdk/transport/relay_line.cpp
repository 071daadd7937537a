#include "clients/sdk/transport/relay_line.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "clients/sdk/transport/ipc/address.h"
#include "clients/sdk/transport/ipc/greeting.h"
#include "clients/sdk/transport/ipc/pulse.h"
#include "clients/sdk/transport/ipc/socket.h"
#include "clients/sdk/transport/ipc/standing.h"
#include "clients/sdk/transport/own_descriptors.h"

namespace tierup::sdk {
namespace {

/// A relay starts in less.
constexpr ipc::Clock::duration kFirstProbe = std::chrono::milliseconds(50);
/// A relay that is silent for this long is frozen, or had no room for the rings.
constexpr auto kAnswerLimit = std::chrono::seconds(30);
constexpr auto kPulseInterval = std::chrono::seconds(1);

/// The number of forks between the first process and this one. A process id alone may come again,
/// in a new PID namespace at once, while this alone misses a bare `clone`.
unsigned generation = 0;
[[maybe_unused]] const int kCountsForks = pthread_atfork(nullptr, nullptr, [] { ++generation; });

ipc::Launch relayLaunch(const std::string& relay, const std::string& daemon, bool startsDaemon) {
  const std::string program = ipc::requireProgram(ipc::kRelayProgram);
  const ipc::TlsFiles tls = ipc::isRemote(daemon) ? ipc::clientTlsFiles() : ipc::TlsFiles();
  return {.program = program,
          .arguments = {program, relay, daemon,
                        startsDaemon ? ipc::requireProgram(ipc::kDaemonProgram) : "",
                        tls.certificate, tls.key, tls.authority}};
}

/// RLIMIT_FSIZE holds for a memfd too.
size_t allowedRingSize() {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < ipc::RingStream::kSmallest) {
    ipc::throwCannot("share memory with the relay", EFBIG);
  }
  return std::min<rlim_t>(limit.rlim_cur, ipc::RingStream::kLargest);
}

}  // namespace

RelayLine::~RelayLine() {
  const ipc::KeepErrno keep;
  if (isInherited()) {
    disown();
  } else if (isAttached()) {
    close();
  }
}

void RelayLine::connect(ipc::FrameKind purpose) {
  const std::string address = ipc::environmentValue(ipc::kServerVariable);
  const std::string build = ipc::buildStamp();
  const std::string daemon = ipc::daemonSocket(address, build);
  if (!address.empty() && !ipc::isRemote(daemon) && access(daemon.c_str(), F_OK) != 0 &&
      errno == ENOENT) {
    throw std::runtime_error("no daemon listens on unix:" + daemon);
  }
  const std::string plain = ipc::relaySocket(daemon, build);
  withOwnDescriptors([&] {
    const std::vector<std::string> sockets = ipc::suitableSockets(plain);
    for (const std::string& socket : sockets) {
      // Its successor ends it, unless it turns out to be alive.
      if (ipc::hasLostPulse(socket)) {
        unlink(socket.c_str());
      }
    }
    const auto launch = [&] { return relayLaunch(sockets.back(), daemon, address.empty()); };
    if (auto [socket, path] = ipc::connectOrStart(sockets, launch); socket) {
      socketPath_ = std::move(path);
      // If the greeting can still be sent after this, the file was that relay's.
      socketStamp_ = ipc::fileStamp(socketPath_);
      greet(socket, purpose);
    }
  });
}

void RelayLine::greet(const ipc::Fd& socket, ipc::FrameKind purpose) {
  const size_t size = allowedRingSize();
  const ipc::Greeting greeting{purpose,
                               ipc::Fd(memfd_create("tierup", MFD_CLOEXEC | MFD_ALLOW_SEALING))};
  ipc::Mapping memory;
  if (greeting.memory && ftruncate(greeting.memory.get(), static_cast<off_t>(size)) == 0) {
    memory = {ipc::pageSize(), PROT_READ | PROT_WRITE, MAP_SHARED, greeting.memory.get()};
  }
  if (memory) {
    // Before it grows, or under `mlockall` it would get all its pages, and keep them.
    munlock(memory.data(), memory.size());
  }
  if (!memory || madvise(memory.data(), memory.size(), MADV_DONTFORK) != 0 ||
      !memory.resize(idleSize(size)) || !memory.populate(0, sizeof(ipc::RingHeader))) {
    ipc::throwCannot("share memory with the relay");
  }
  if (!ipc::sendGreeting(socket, greeting)) {
    ipc::throwCannot("greet the relay");
  }
  attach(Side::Vm, std::move(memory), size);
  owner_ = getpid();
  ownersGeneration_ = generation;
  greeted_ = ipc::Clock::now();
  nextProbe_ = greeted_ + kFirstProbe;
  nextPulse_ = greeted_ + kPulseInterval;
}

bool RelayLine::isInherited() const {
  return isAttached() && (ownersGeneration_ != generation || owner_ != getpid());
}

void RelayLine::probe() {
  const ipc::Clock::time_point now = ipc::Clock::now();
  if (now >= nextPulse_) {
    nextPulse_ = now + kPulseInterval;
    const bool isSilent = !isPeerGone() && ipc::hasLostPulse(socketPath_) &&
                          ipc::fileStamp(socketPath_) == socketStamp_;
    // Twice, since after the machine has slept or stalled, the relay may not have run yet.
    if (std::exchange(wasSilent_, isSilent) && isSilent) {
      isFrozen_ = true;
      notePeerGone();
    }
  }
  if (!wasAnswered() && now >= nextProbe_) {
    nextProbe_ = now + std::max(kFirstProbe, (now - greeted_) / 2);
    if ((now > greeted_ + kAnswerLimit || !relayListens()) && !wasAnswered()) {
      notePeerGone();
    }
  }
}

bool RelayLine::relayListens() const {
  bool listens = false;
  withOwnDescriptors([&] {
    listens = ipc::fileStamp(socketPath_) == socketStamp_ && ipc::connectTo(socketPath_);
  });
  return listens;
}

}  // namespace tierup::sdk
