#pragma once

#include <list>
#include <memory>

#include "clients/sdk/relay/bell_watcher.h"
#include "clients/sdk/relay/link.h"
#include "clients/sdk/transport/ipc/greeting.h"

namespace tierup::relay {

/// The relay's clients, each from its greeting until its link is over. For one thread, and never
/// destroyed.
class Switchboard {
 public:
  explicit Switchboard(DaemonDialer& dialer);

  void add(ipc::Fd socket);
  /// Readable when `serve` has work.
  [[nodiscard]] int fd() const { return epoll_.get(); }
  void serve();
  /// Finds the VMs that went with no event, and gives up on those that went long ago.
  void sweep();

  [[nodiscard]] bool isEmpty() const { return clients_.empty(); }
  [[nodiscard]] bool hasSession() const;
  /// Whether the daemon has yet to take the last messages of a VM that has gone.
  [[nodiscard]] bool hasLingerer() const;
  [[nodiscard]] bool servesOtherThan(pid_t process) const;
  /// `tierup stop` has called. Its socket stays open, so that it sees the process end.
  [[nodiscard]] bool isAskedToStop() const { return isAskedToStop_; }

 private:
  struct Client {
    /// The socket, and once there are rings, the VM's process.
    ipc::Fd watched;
    /// Null until the greeting.
    std::shared_ptr<Link> link;
    /// Null for a VM of release 081fb76, which sends its frames on the socket.
    std::shared_ptr<VmRings> rings;
    /// 0 if it is not known.
    pid_t process = 0;
    ipc::Clock::time_point departure = ipc::kNever;
    bool isDropped = false;

    void depart();
  };

  bool watch(int fd, Client* client);
  void unwatch(Client& client);
  void onEvent(Client& client, bool hasHungUp);
  void greet(Client& client, ipc::Greeting greeting);
  void moveToRings(Client& client, ipc::Greeting greeting);
  BellWatcher& watcherWithRoom();
  void announceEnd() const;
  void removeEnded();

  DaemonDialer& dialer_;
  ipc::Fd epoll_;
  /// An eventfd for other threads to say that a link is over.
  ipc::Fd endings_;
  grpc::CompletionQueue queue_;
  std::list<Client> clients_;
  std::list<BellWatcher> watchers_;
  bool isAskedToStop_ = false;
};

}  // namespace tierup::relay
