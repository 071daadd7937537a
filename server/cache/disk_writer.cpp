#include "server/cache/disk_writer.h"

#include <chrono>
#include <utility>

namespace tierup::server {

DiskWriter::DiskWriter(Write write, std::function<void()> chores)
    : write_(std::move(write)),
      chores_(std::move(chores)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void DiskWriter::add(const std::string& key, const Blob& blob) {
  constexpr size_t kMostBytes = size_t{32} << 20U;
  const std::scoped_lock lock(mutex_);
  // One that waits is replaced in any case, or `find` would give the older.
  if (bytes_ < kMostBytes || waiting_.contains(key)) {
    const Blob old = std::exchange(waiting_[key], blob);
    bytes_ = bytes_ + blob->size() - (old ? old->size() : 0);
    added_.notify_one();
  }
}

Blob DiskWriter::find(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = waiting_.find(key);
  return found != waiting_.end() ? found->second : nullptr;
}

size_t DiskWriter::unwritten() {
  const std::scoped_lock lock(mutex_);
  return waiting_.size();
}

void DiskWriter::clear() {
  std::unique_lock lock(mutex_);
  waiting_.clear();
  bytes_ = 0;
  lock.unlock();
  const std::scoped_lock ended(writing_);
}

void DiskWriter::run(const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  for (Clock::time_point due; writeOne() || !stop.stop_requested();) {
    if (Clock::now() >= due) {
      chores_();
      due = Clock::now() + std::chrono::minutes(1);
    }
    std::unique_lock lock(mutex_);
    added_.wait_until(lock, stop, due, [&] { return !waiting_.empty(); });
  }
  chores_();
}

bool DiskWriter::writeOne() {
  const std::scoped_lock writing(writing_);
  std::unique_lock lock(mutex_);
  if (waiting_.empty()) {
    return false;
  }
  const auto [key, blob] = *waiting_.begin();
  lock.unlock();
  write_(key, blob);
  lock.lock();
  if (const auto entry = waiting_.find(key); entry != waiting_.end() && entry->second == blob) {
    bytes_ -= blob->size();
    waiting_.erase(entry);
  }
  return true;
}

}  // namespace tierup::server
