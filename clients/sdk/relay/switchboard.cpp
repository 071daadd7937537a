#include "clients/sdk/relay/switchboard.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <span>
#include <thread>

#include "clients/sdk/transport/ipc/grpc.h"
#include "clients/sdk/transport/ipc/socket.h"

namespace tierup::relay {
namespace {

/// How long the daemon has to take a departed VM's last messages, in case it is frozen.
constexpr auto kLinger = std::chrono::seconds(10);

}  // namespace

void Switchboard::Client::depart() {
  departure = std::min(departure, ipc::Clock::now());
  if (rings) {
    rings->notePeerGone();
  }
}

Switchboard::Switchboard(DaemonDialer& dialer)
    : dialer_(dialer),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      endings_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!watch(endings_.get(), nullptr)) {
    ipc::throwCannot("watch sockets");
  }
  std::thread([this] { ipc::runCompletions(queue_); }).detach();
}

void Switchboard::add(ipc::Fd socket) {
  Client& client = clients_.emplace_back(Client{std::move(socket)});
  if (!watch(client.watched.get(), &client)) {
    clients_.pop_back();
  }
}

void Switchboard::serve() {
  std::array<epoll_event, 64> events{};
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  for (const epoll_event& event : std::span(events.data(), std::max(count, 0))) {
    if (auto* client = static_cast<Client*>(event.data.ptr)) {
      onEvent(*client, (event.events & EPOLLRDHUP) != 0);
    }
  }
  removeEnded();
}

void Switchboard::sweep() {
  for (Client& client : clients_) {
    if (client.rings) {
      client.rings->checkMapping();
      if (client.rings->isPeerGone()) {
        client.depart();
        client.link->onVmEvent();
      }
      const auto& [regions, cacheHits, exits] = client.rings->peer().counters;
      client.link->report({regions, cacheHits, exits});
    }
    if (client.link && client.departure <= ipc::Clock::now() - kLinger) {
      client.link->cancel();
    }
  }
}

bool Switchboard::hasSession() const {
  return std::ranges::any_of(
      clients_, [](const Client& client) { return client.link && client.link->wasOpened(); });
}

bool Switchboard::hasLingerer() const {
  return std::ranges::any_of(clients_, [](const Client& client) {
    return client.departure != ipc::kNever || (client.rings && client.rings->isPeerGone());
  });
}

bool Switchboard::servesOtherThan(pid_t process) const {
  return std::ranges::any_of(clients_,
                             [&](const Client& client) { return client.process != process; });
}

bool Switchboard::watch(int fd, Client* client) {
  epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data = {.ptr = client}};
  return epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) == 0;
}

void Switchboard::unwatch(Client& client) {
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, client.watched.get(), nullptr);
  client.watched = {};
}

void Switchboard::onEvent(Client& client, bool hasHungUp) {
  if (client.rings) {
    client.depart();
    return client.link->onVmEvent();
  }
  if (!client.link) {
    try {
      if (std::optional<ipc::Greeting> greeting = ipc::peekGreeting(client.watched)) {
        greet(client, std::move(*greeting));
      } else {
        client.isDropped = hasHungUp;
      }
    } catch (const std::runtime_error&) {
      client.isDropped = true;
      if (client.rings) {
        client.rings->close();
      }
    }
  }
  if (client.link && !client.rings) {
    if (hasHungUp) {
      client.depart();
    }
    client.link->onVmEvent();
  }
}

void Switchboard::greet(Client& client, ipc::Greeting greeting) {
  switch (greeting.kind) {
    case ipc::FrameKind::Session:
    case ipc::FrameKind::Hold:
      return moveToRings(client, std::move(greeting));
    case ipc::FrameKind::Message:
      client.link = std::make_shared<Link>(
          std::make_shared<ipc::FrameSocket>(client.watched.raised()), [this] { announceEnd(); });
      return client.link->open(dialer_, queue_);
    case ipc::FrameKind::Stop:
      isAskedToStop_ = true;
      return;
    default:
      throw std::runtime_error("a greeting of an unknown kind");
  }
}

void Switchboard::moveToRings(Client& client, ipc::Greeting greeting) {
  client.rings = std::make_shared<VmRings>(std::move(greeting.memory));
  client.link = std::make_shared<Link>(client.rings, [this, rings = client.rings] {
    announceEnd();
    // For its watcher.
    rings->peer().bell.ring();
  });
  BellWatcher& watcher = watcherWithRoom();
  client.process = ipc::peerProcess(client.watched);
  if (greeting.kind == ipc::FrameKind::Session) {
    client.link->open(dialer_, queue_, client.process);
  }
  watcher.add(client.rings, client.link);
  // Without this, the next sweep sees the end.
  ipc::Fd process = ipc::watchProcess(client.process);
  unwatch(client);
  client.watched = std::move(process);
  watch(client.watched.get(), &client);
  // The greeting in the socket kept the VM's file open until now.
  client.rings->checkMapping();
  client.link->onVmEvent();
}

BellWatcher& Switchboard::watcherWithRoom() {
  const auto found = std::ranges::find_if(watchers_, &BellWatcher::hasRoom);
  return found != watchers_.end() ? *found : watchers_.emplace_back();
}

void Switchboard::announceEnd() const { eventfd_write(endings_.get(), 1); }

void Switchboard::removeEnded() {
  clients_.remove_if([&](Client& client) {
    const bool hasEnded = client.isDropped || (client.link && client.link->isOver());
    if (hasEnded) {
      unwatch(client);
    }
    return hasEnded;
  });
}

}  // namespace tierup::relay
