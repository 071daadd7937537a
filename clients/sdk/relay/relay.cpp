#include "clients/sdk/relay/relay.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "clients/sdk/relay/adoption.h"
#include "clients/sdk/relay/switchboard.h"
#include "clients/sdk/relay/watchdog.h"

namespace tierup::relay {
namespace {

constexpr auto kSweepInterval = std::chrono::seconds(1);

class Relay {
 public:
  Relay(ipc::Listener& listener, DaemonDialer& dialer, ipc::Clock::duration idleExit)
      : listener_(listener), dialer_(dialer), idleExit_(idleExit) {}

  void run(const ipc::Fd& signals) {
    while (!isStopping_ && !clients_.isAskedToStop()) {
      std::array<pollfd, 5> watched = {{{.fd = signals.get(), .events = POLLIN},
                                        {.fd = dialer_.fd(), .events = POLLRDHUP},
                                        {.fd = listener_.fd(), .events = POLLIN},
                                        {.fd = clients_.fd(), .events = POLLIN},
                                        {.fd = adoption_.fd(), .events = POLLIN}}};
      poll(watched.data(), watched.size(), ipc::millisecondsUntil(nextDeadline()));
      const auto& [signal, daemon, listener, clients, sibling] = watched;
      isStopping_ = signal.revents != 0;
      if (daemon.revents != 0) {
        dialer_.disconnect();
        hasLostDaemon_ = true;
      }
      if (listener.revents != 0) {
        acceptVms();
      }
      if (listener.revents != 0 || clients.revents != 0) {
        serveVms();
      }
      if (sibling.revents != 0 || nextSweep_ <= ipc::Clock::now()) {
        sweep();
      }
      retireIfUnwanted();
    }
    listener_.retire();
    watchdog_.retire();
    if (!clients_.isAskedToStop()) {
      adoption_.stopAdoptedDaemon(dialer_.address());
    }
  }

 private:
  [[nodiscard]] ipc::Clock::time_point nextDeadline() const {
    return clients_.isEmpty() ? std::min(nextSweep_, lastUse_ + idleExit_) : nextSweep_;
  }

  void acceptVms() {
    while (ipc::Fd vm = listener_.accept()) {
      clients_.add(std::move(vm));
      hasLostDaemon_ = false;
    }
  }

  void serveVms() {
    clients_.serve();
    lastUse_ = ipc::Clock::now();
    // The first look is put off until no VM waits for it.
    if (clients_.isEmpty() && !hasSwept_) {
      sweep();
    }
  }

  void sweep() {
    clients_.sweep();
    adoption_.review();
    watchdog_.tick(clients_.hasSession());
    nextSweep_ = ipc::Clock::now() + kSweepInterval;
    hasSwept_ = true;
  }

  [[nodiscard]] bool isUnwanted() const {
    if (adoption_.keepsParentWaiting()) {
      // Any other VM would only start the services again, and leave the parent more to reap.
      return !clients_.hasLingerer() && !clients_.servesOtherThan(getppid());
    }
    return clients_.isEmpty() &&
           (listener_.fd() < 0 || hasLostDaemon_ || lastUse_ + idleExit_ <= ipc::Clock::now());
  }

  void retireIfUnwanted() {
    if (isUnwanted()) {
      listener_.retire();
      acceptVms();
      clients_.serve();
      isStopping_ = isStopping_ || isUnwanted();
    }
  }

  ipc::Listener& listener_;
  DaemonDialer& dialer_;
  ipc::Clock::duration idleExit_;
  Switchboard clients_{dialer_};
  Adoption adoption_;
  Watchdog watchdog_{listener_.path(), dialer_};
  ipc::Clock::time_point lastUse_ = ipc::Clock::now();
  ipc::Clock::time_point nextSweep_ = lastUse_ + kSweepInterval;
  bool hasSwept_ = false;
  bool hasLostDaemon_ = false;
  bool isStopping_ = false;
};

}  // namespace

void serve(ipc::Listener& listener, DaemonDialer& dialer, const ipc::Fd& signals,
           ipc::Clock::duration idleExit) {
  Relay relay(listener, dialer, idleExit);
  relay.run(signals);
  // The relay has nothing to save, and gRPC can take ten seconds to shut down.
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace tierup::relay
