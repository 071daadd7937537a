#include "server/daemon/idle_work.h"

#include <algorithm>
#include <utility>

namespace tierup::server {
namespace {

size_t bytesOf(const Leftovers& leftovers) {
  // The decoded description takes several times the room of its message.
  constexpr size_t kDescriptionCopies = 16;
  size_t bytes = leftovers.model.profile().bytes() +
                 (kDescriptionCopies * leftovers.target.description->size());
  for (const Request& request : leftovers.requests) {
    constexpr size_t kBytesPerMember = 48;
    bytes += sizeof request +
             (kBytesPerMember * (request.compiledOffsets.size() + request.liveTypes.size()));
  }
  return bytes;
}

}  // namespace

void IdleWork::add(Leftovers leftovers) {
  if (leftovers.requests.empty()) {
    return;
  }
  const size_t bytes = bytesOf(leftovers);
  const std::scoped_lock lock(mutex_);
  if (isStopped_ || bytes > maxBytes_) {
    return;
  }
  bytes_ += bytes;
  unfinished_ += leftovers.requests.size();
  Line& line = lines_[leftovers.target.tenantTag];
  line.bytes += bytes;
  line.entries.push_back({std::make_shared<const Leftovers>(std::move(leftovers))});
  while (bytes_ > maxBytes_) {
    dropOldest(std::ranges::max_element(lines_, {}, [](auto& each) { return each.second.bytes; }));
  }
  if (!thread_.joinable()) {
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }
  added_.notify_one();
}

size_t IdleWork::unfinished() const {
  const std::scoped_lock lock(mutex_);
  return unfinished_;
}

void IdleWork::stop() {
  std::unique_lock lock(mutex_);
  isStopped_ = true;
  while (!lines_.empty()) {
    dropOldest(lines_.begin());
  }
  const std::jthread ending = std::move(thread_);
  lock.unlock();
}

void IdleWork::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  for (std::string tenant; added_.wait(lock, stop, [&] { return !lines_.empty(); });) {
    auto line = lines_.upper_bound(tenant);
    line = line == lines_.end() ? lines_.begin() : line;
    tenant = line->first;
    Entry entry = line->second.entries.front();
    if (++line->second.entries.front().next == entry.leftovers->requests.size()) {
      dropOldest(line);
    }
    lock.unlock();
    compile_(*entry.leftovers, entry.leftovers->requests[entry.next], stop);
    entry = {};
    lock.lock();
    --unfinished_;
  }
}

void IdleWork::dropOldest(Lines::iterator line) {
  auto& [entries, lineBytes] = line->second;
  const Entry& oldest = entries.front();
  const size_t bytes = bytesOf(*oldest.leftovers);
  bytes_ -= bytes;
  lineBytes -= bytes;
  unfinished_ -= oldest.leftovers->requests.size() - oldest.next;
  entries.pop_front();
  if (entries.empty()) {
    lines_.erase(line);
  }
}

}  // namespace tierup::server
