#include "clients/sdk/transport/process_lock.h"

#include <pthread.h>

namespace tierup::sdk {

std::mutex& processLock() {
  static std::mutex mutex;
  const auto unlock = [] { mutex.unlock(); };
  [[maybe_unused]] static const int kRegistered =
      pthread_atfork([] { mutex.lock(); }, unlock, unlock);
  return mutex;
}

}  // namespace tierup::sdk
