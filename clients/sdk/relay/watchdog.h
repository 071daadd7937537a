// Shows that this relay is alive, and ends the services that are not. Their VMs then start others.
#pragma once

#include <set>
#include <string>

#include "clients/sdk/relay/daemon_dialer.h"

namespace tierup::relay {

class Watchdog {
 public:
  Watchdog(const std::string& socket, const DaemonDialer& dialer);

  /// To be called about once a second. It counts calls, not time, so that a machine that sleeps
  /// finds nothing frozen when it wakes.
  void tick(bool hasSessions);
  /// For a relay that ends.
  void retire() const;

 private:
  void watchDaemon(bool hasSessions);
  void watchRelays();

  const DaemonDialer& dialer_;
  const int64_t patience_;
  const std::string folder_;
  /// A second name of the socket, with this process's id. It stays when a VM removes the first.
  const std::string ownName_;
  ipc::Clock::time_point nextTick_;
  /// A connection that the daemon has yet to greet.
  ipc::Fd probe_;
  int64_t ticksSinceProbe_ = 0;
  /// The second names that had no pulse at the last tick.
  std::set<std::string> suspects_;
};

}  // namespace tierup::relay
