#include "clients/sdk/transport/ipc/pulse.h"

#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <ctime>

#include "clients/sdk/transport/ipc/environment.h"

namespace tierup::ipc {

std::chrono::seconds frozenAfter() {
  constexpr uint32_t kShortest = 2;
  uint32_t seconds = 10;
  const std::string text = environmentValue("TIERUP_FROZEN_AFTER");
  std::from_chars(text.data(), text.data() + text.size(), seconds);
  return std::chrono::seconds(seconds == 0 ? 0 : std::max(seconds, kShortest));
}

// This moves only the time of the last change of status. The file's stamp has the other.
void beatPulse(const std::string& socket) { chmod(socket.c_str(), S_IRUSR | S_IWUSR); }

bool hasLostPulse(const std::string& socket) {
  struct stat file{};
  timespec now{};
  if (stat(socket.c_str(), &file) != 0 || clock_gettime(CLOCK_REALTIME, &now) != 0) {
    return false;
  }
  const std::chrono::seconds limit = frozenAfter();
  return limit.count() > 0 && now.tv_sec - file.st_ctim.tv_sec > limit.count();
}

}  // namespace tierup::ipc
