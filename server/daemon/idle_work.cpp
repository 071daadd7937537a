#include "server/daemon/idle_work.h"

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
  while (bytes_ + bytes > maxBytes_) {
    dropOldest();
  }
  bytes_ += bytes;
  unfinished_ += leftovers.requests.size();
  entries_.push_back({std::make_shared<const Leftovers>(std::move(leftovers))});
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
  while (!entries_.empty()) {
    dropOldest();
  }
  const std::jthread ending = std::move(thread_);
  lock.unlock();
}

void IdleWork::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (added_.wait(lock, stop, [&] { return !entries_.empty(); })) {
    Entry entry = entries_.front();
    if (++entries_.front().next == entry.leftovers->requests.size()) {
      dropOldest();
    }
    lock.unlock();
    compile_(*entry.leftovers, entry.leftovers->requests[entry.next], stop);
    entry = {};
    lock.lock();
    --unfinished_;
  }
}

void IdleWork::dropOldest() {
  const Entry& oldest = entries_.front();
  bytes_ -= bytesOf(*oldest.leftovers);
  unfinished_ -= oldest.leftovers->requests.size() - oldest.next;
  entries_.pop_front();
}

}  // namespace tierup::server
