// Decoding profiles and selecting regions is much of the daemon's work, so tenants take turns at
// that too. Otherwise each message would wait behind one from every session.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "server/daemon/fair_share.h"

namespace tierup::server {

/// Thread-safe. It has no thread: those that bring tasks run them.
class MessageTurns {
 public:
  /// At most `slots` + 1 callers are kept at once, so one more is always free to bring tasks.
  explicit MessageTurns(size_t slots) : share_(slots, slots) {}

  /// Runs the task and any that come meanwhile, or else leaves it to the threads that do.
  void run(const std::string& tenantTag, std::function<void()> task);

 private:
  std::mutex mutex_;
  FairShare share_;
  /// None is empty.
  std::map<std::string, std::deque<std::function<void()>>> lines_;
};

}  // namespace tierup::server
