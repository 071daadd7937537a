#pragma once

#include <linux/futex.h>

#include "clients/sdk/transport/ipc/rings.h"

namespace tierup::relay {

/// The relay's end of a VM's rings.
class VmRings final : public ipc::RingStream {
 public:
  /// Throws std::runtime_error unless the file is a memfd of a fitting size.
  explicit VmRings(ipc::Fd memory);

  /// Notes that the VM is gone if it no longer maps the memory, as after `exec`.
  void checkMapping();

  /// An entry for a thread's robust list, and how far after it the kernel finds the relay's `life`.
  [[nodiscard]] robust_list& robustEntry() const {
    return *reinterpret_cast<robust_list*>(privatePage_.data());
  }
  static long robustOffset() {
    return static_cast<long>(ipc::pageSize() + offsetof(ipc::RingHeader, relay) +
                             offsetof(ipc::RingEnd, life));
  }

 private:
  /// Just before the shared memory, since the VM must not reach the list's pointers.
  ipc::Mapping privatePage_;
  /// The file, opened anew. The VM's open file has a lock, which lasts as long as its mapping.
  ipc::Fd lockProbe_;
};

}  // namespace tierup::relay
