// A program that hosts a VM may come to adopt orphans and start a child, both unseen by the SDK. It
// then adopts the services that the child starts, and the kernel lets no adopted process hide from
// `wait`. So they stay no longer than the program's own children do.
#pragma once

#include <sys/types.h>

#include "clients/sdk/relay/daemon_dialer.h"
#include "clients/sdk/relay/host_finder.h"

namespace tierup::relay {

class Adoption {
 public:
  /// Looks at who the parent is now, and at its children.
  void review();
  /// Readable when it is time for another review. May be negative.
  [[nodiscard]] int fd() const { return sibling_.get(); }
  /// The parent hosts a VM, and has no child left but our services.
  [[nodiscard]] bool keepsParentWaiting() const { return host_ != 0 && !hasSibling_; }
  /// For a relay that ends. The daemon would stay for minutes.
  void stopAdoptedDaemon(const DaemonAddress& daemon);

 private:
  HostFinder finder_;
  /// The parent, if it hosts a VM.
  pid_t host_ = 0;
  bool hasSibling_ = false;
  ipc::Fd sibling_;
};

}  // namespace tierup::relay
