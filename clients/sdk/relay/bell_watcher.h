#pragma once

#include <linux/futex.h>

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "clients/sdk/relay/link.h"
#include "clients/sdk/relay/vm_rings.h"

namespace tierup::relay {

/// A thread that advances links when their VMs ring, and closes the rings of those that are over.
/// If it dies first, the kernel closes them. It runs until the process ends.
class BellWatcher {
 public:
  /// Throws std::system_error.
  BellWatcher();

  /// False if it has as many as one thread can wait for.
  bool hasRoom();
  void add(const std::shared_ptr<VmRings>& rings, const std::shared_ptr<Link>& link);

 private:
  struct Member {
    std::shared_ptr<VmRings> rings;
    std::shared_ptr<Link> link;
    /// The bell's count at the last look.
    std::optional<uint32_t> heard;
  };

  void run();
  /// Gives the links that have something to do, and the bells to wait for after that.
  std::vector<std::shared_ptr<Link>> look(std::vector<futex_waitv>& bells);
  void enlist(const VmRings& rings);
  void dismiss(const VmRings& rings);

  std::mutex mutex_;
  std::condition_variable hasMembers_;
  /// Only the thread removes one.
  std::vector<Member> members_;
  robust_list_head robustList_{.list = {&robustList_.list},
                               .futex_offset = VmRings::robustOffset()};
};

}  // namespace tierup::relay
