#include "clients/sdk/transport/ipc/environment.h"

#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <utility>

namespace tierup::ipc {
namespace {

struct Snapshot {
  std::vector<std::string> variables;
  std::string folder;
  std::pair<int, int> confinement;
};

/// Never freed: exit handlers read it.
const Snapshot* frozen = nullptr;

// The services outlive the VM and serve others, so they get neither its secrets nor LD_PRELOAD.
bool isOwn(std::string_view variable) {
  constexpr std::array<std::string_view, 10> kPrefixes = {
      "TIERUP_",          "XDG_",  "PATH=", "HOME=",  "TMPDIR=",
      "LD_LIBRARY_PATH=", "ASAN_", "TSAN_", "UBSAN_", "TZ="};
  return std::ranges::any_of(kPrefixes,
                             [&](std::string_view prefix) { return variable.starts_with(prefix); });
}

std::string workingFolder() {
  if (frozen != nullptr) {
    return frozen->folder;
  }
  const std::unique_ptr<char, decltype(&free)> current(getcwd(nullptr, 0), free);
  return current ? current.get() : "";
}

std::pair<int, int> confinement() {
  return {prctl(PR_GET_SECCOMP), prctl(PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L)};
}

}  // namespace

void freezeEnvironment() { frozen = new Snapshot{ownVariables(), workingFolder(), confinement()}; }

std::vector<std::string> ownVariables() {
  if (frozen != nullptr) {
    return frozen->variables;
  }
  std::vector<std::string> variables;
  if (environ != nullptr && getauxval(AT_SECURE) == 0) {
    for (char** variable = environ; *variable != nullptr; ++variable) {
      if (isOwn(*variable)) {
        variables.emplace_back(*variable);
      }
    }
  }
  return variables;
}

std::string environmentValue(std::string_view name) {
  const std::string prefix = std::string(name) + '=';
  for (const std::string& variable : ownVariables()) {
    if (variable.starts_with(prefix)) {
      return variable.substr(prefix.size());
    }
  }
  return "";
}

std::string absolutePath(std::string_view path) {
  const std::string folder = path.empty() || path.starts_with('/') ? "" : workingFolder();
  return (folder.empty() ? "" : folder + '/').append(path);
}

bool hasConfinedItself() { return frozen != nullptr && frozen->confinement != confinement(); }

}  // namespace tierup::ipc
