#include "clients/sdk/transport/reaper.h"

#include <pthread.h>

#include <mutex>
#include <optional>

#include "clients/sdk/transport/ipc/detach.h"
#include "clients/sdk/transport/process_lock.h"
#include "clients/sdk/transport/relay_line.h"
#include "clients/sdk/transport/thread_state.h"

namespace tierup::sdk {

void holdRelayIfReaper() {
  const KeepThreadState keep;
  if (!ipc::adoptsOrphans()) {
    return;
  }
  const std::scoped_lock lock(processLock());
  try {
    static auto& held = *new std::optional<RelayLine>;
    if (held && held->isAttached() && !held->isInherited()) {
      held->probe();
      if (!held->isPeerGone()) {
        return;
      }
    }
    held.emplace().connect(ipc::FrameKind::Hold);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a child that gets hot says why
  }
}

void startRelayBeforeReaperForks() {
  // The lock's own handler must be registered first, so that it runs after this one.
  processLock();
  pthread_atfork(holdRelayIfReaper, nullptr, nullptr);
  // `vfork` and `posix_spawn` run no handler.
  holdRelayIfReaper();
}

}  // namespace tierup::sdk
