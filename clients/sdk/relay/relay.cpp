#include "clients/sdk/relay/relay.h"

#include <poll.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <deque>
#include <span>
#include <thread>
#include <unordered_map>

#include "clients/sdk/relay/link.h"
#include "clients/sdk/transport/ipc/grpc.h"

namespace tierup::relay {
namespace {

/// How long the daemon has to take a departed VM's last messages, in case it is frozen.
constexpr auto kLinger = std::chrono::seconds(10);

class Relay {
 public:
  Relay(ipc::Listener& listener, DaemonDialer& dialer, ipc::Clock::duration idleExit)
      : listener_(listener), dialer_(dialer), idleExit_(idleExit) {
    if (!epoll_) {
      ipc::throwCannot("watch sockets");
    }
    std::thread([this] { ipc::runCompletions(queue_); }).detach();
  }

  void run(const ipc::Fd& signals) {
    while (!isStopping_) {
      std::array<pollfd, 4> watched = {{{.fd = signals.get(), .events = POLLIN},
                                        {.fd = dialer_.fd(), .events = POLLRDHUP},
                                        {.fd = listener_.fd(), .events = POLLIN},
                                        {.fd = epoll_.get(), .events = POLLIN}}};
      poll(watched.data(), watched.size(), ipc::millisecondsUntil(nextDeadline()));
      const auto& [signal, daemon, listener, vms] = watched;
      isStopping_ = signal.revents != 0;
      if (daemon.revents != 0) {
        dialer_.disconnect();
        hasLostDaemon_ = true;
      }
      if (listener.revents != 0) {
        acceptVms();
      }
      if (vms.revents != 0) {
        serveVms();
      }
      cancelLingerers();
      retireIfIdle();
    }
  }

 private:
  struct Lingerer {
    ipc::Clock::time_point deadline;
    std::weak_ptr<Link> link;
  };

  [[nodiscard]] ipc::Clock::time_point nextDeadline() const {
    if (links_.empty()) {
      return lastUse_ + idleExit_;
    }
    return lingerers_.empty() ? ipc::kNever : lingerers_.front().deadline;
  }

  void acceptVms() {
    while (ipc::Fd vm = listener_.accept()) {
      const int fd = vm.get();
      epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data = {.fd = fd}};
      if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) == 0) {
        links_[fd] = std::make_shared<Link>(std::move(vm), dialer_, queue_);
        hasLostDaemon_ = false;
      }
    }
  }

  void serveVms() {
    std::array<epoll_event, 64> events{};
    const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
    for (const epoll_event& event : std::span(events.data(), std::max(count, 0))) {
      const int fd = event.data.fd;
      const std::shared_ptr<Link> link = links_.at(fd);
      link->onSocketEvent();
      if (link->asksToStop()) {
        // The link stays open, so that the tool sees it close when the process ends.
        isStopping_ = true;
      } else if (link->isOver()) {
        epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
        links_.erase(fd);
        lastUse_ = ipc::Clock::now();
      } else if ((event.events & EPOLLRDHUP) != 0) {
        lingerers_.push_back({ipc::Clock::now() + kLinger, link});
      }
    }
  }

  void cancelLingerers() {
    while (!lingerers_.empty() && lingerers_.front().deadline <= ipc::Clock::now()) {
      if (const std::shared_ptr<Link> link = lingerers_.front().link.lock()) {
        link->cancel();
      }
      lingerers_.pop_front();
    }
  }

  void retireIfIdle() {
    const bool isRetired = listener_.fd() < 0;
    if (links_.empty() && (isRetired || hasLostDaemon_ || nextDeadline() <= ipc::Clock::now())) {
      listener_.retire();
      acceptVms();
      isStopping_ = isStopping_ || links_.empty();
    }
  }

  ipc::Listener& listener_;
  DaemonDialer& dialer_;
  ipc::Clock::duration idleExit_;
  ipc::Fd epoll_{epoll_create1(EPOLL_CLOEXEC)};
  grpc::CompletionQueue queue_;
  std::unordered_map<int, std::shared_ptr<Link>> links_;
  std::deque<Lingerer> lingerers_;
  ipc::Clock::time_point lastUse_ = ipc::Clock::now();
  bool hasLostDaemon_ = false;
  bool isStopping_ = false;
};

}  // namespace

void serve(ipc::Listener& listener, DaemonDialer& dialer, const ipc::Fd& signals,
           ipc::Clock::duration idleExit) {
  Relay relay(listener, dialer, idleExit);
  relay.run(signals);
  listener.retire();
  // The relay has nothing to save, and gRPC can take ten seconds to shut down.
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace tierup::relay
