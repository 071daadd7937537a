#include "clients/sdk/relay/bell_watcher.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <thread>

namespace tierup::relay {
namespace {

/// Before Linux 5.16, a thread can wait for only one futex.
size_t mostMembers() {
  static const bool kHasWaitv =
      syscall(SYS_futex_waitv, nullptr, 0, 0, nullptr, 0) != 0 && errno == EINVAL;
  return kHasWaitv ? FUTEX_WAITV_MAX : 1;
}

void waitForAny(const std::vector<futex_waitv>& bells) {
  if (bells.size() == 1) {
    reinterpret_cast<ipc::Bell*>(bells[0].uaddr)->wait(bells[0].val);
  } else {
    syscall(SYS_futex_waitv, bells.data(), bells.size(), 0, nullptr, 0);
  }
}

}  // namespace

BellWatcher::BellWatcher() {
  std::thread([this] { run(); }).detach();
}

bool BellWatcher::hasRoom() {
  const std::scoped_lock lock(mutex_);
  return members_.size() < mostMembers();
}

void BellWatcher::add(const std::shared_ptr<VmRings>& rings, const std::shared_ptr<Link>& link) {
  const std::scoped_lock lock(mutex_);
  members_.push_back({rings, link});
  // The thread waits for one or the other.
  members_.front().rings->peer().bell.ring();
  hasMembers_.notify_one();
}

void BellWatcher::run() {
  // In place of the C library's, whose entries would have to be in the shared memory.
  syscall(SYS_set_robust_list, &robustList_, sizeof(robustList_));
  for (std::vector<futex_waitv> bells;; bells.clear()) {
    for (const std::shared_ptr<Link>& link : look(bells)) {
      link->onVmEvent();
    }
    waitForAny(bells);
  }
}

std::vector<std::shared_ptr<Link>> BellWatcher::look(std::vector<futex_waitv>& bells) {
  std::vector<std::shared_ptr<Link>> due;
  std::unique_lock lock(mutex_);
  while (bells.empty()) {
    hasMembers_.wait(lock, [&] { return !members_.empty(); });
    for (auto member = members_.begin(); member != members_.end();) {
      const ipc::Bell& bell = member->rings->peer().bell;
      const uint32_t count = bell.count();
      if (!member->heard) {
        enlist(*member->rings);
      }
      if (member->link->isOver()) {
        dismiss(*member->rings);
        member = members_.erase(member);
        continue;
      }
      if (std::exchange(member->heard, count) != count) {
        due.push_back(member->link);
      }
      bells.push_back(
          {.val = count, .uaddr = reinterpret_cast<uintptr_t>(&bell), .flags = FUTEX_32});
      ++member;
    }
  }
  return due;
}

// The process may be killed between any two of these stores, so the list is whole after each.
void BellWatcher::enlist(const VmRings& rings) {
  rings.robustEntry().next = robustList_.list.next;
  std::atomic_ref(robustList_.list.next) = &rings.robustEntry();
  rings.own().life = gettid();
}

void BellWatcher::dismiss(const VmRings& rings) {
  rings.close();
  robust_list* previous = &robustList_.list;
  while (previous->next != &rings.robustEntry()) {
    previous = previous->next;
  }
  std::atomic_ref(previous->next) = rings.robustEntry().next;
}

}  // namespace tierup::relay
