#include "server/daemon/message_turns.h"

#include "server/stopwatch.h"

namespace tierup::server {

void MessageTurns::run(const std::string& tenantTag, std::function<void()> task) {
  std::unique_lock lock(mutex_);
  lines_[tenantTag].push_back(std::move(task));
  for (;;) {
    const auto line = share_.choose(lines_, [](const auto&) { return true; });
    if (line == lines_.end()) {
      return;
    }
    const std::string tenant = line->first;
    std::function<void()> next = std::move(line->second.front());
    line->second.pop_front();
    if (line->second.empty()) {
      lines_.erase(line);
    }
    share_.start(tenant);
    lock.unlock();
    Stopwatch watch;
    std::exchange(next, nullptr)();
    lock.lock();
    share_.finish(tenant, watch.lap());
  }
}

}  // namespace tierup::server
