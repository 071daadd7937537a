#include "clients/sdk/relay/adoption.h"

#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

#include "clients/sdk/transport/ipc/detach.h"

namespace tierup::relay {
namespace {

/// Empty if the process has gone.
std::string procFile(const std::string& process, const char* name) {
  std::ostringstream text;
  text << std::ifstream("/proc/" + process + '/' + name).rdbuf();
  return text.str();
}

struct Process {
  pid_t pid = 0;
  pid_t parent = 0;
  std::string name;

  explicit Process(const std::string& number) {
    // PID (NAME) STATE PARENT
    const std::string status = procFile(number, "stat");
    const size_t start = status.find('(') + 1;
    const size_t end = status.rfind(')');
    if (char state = 0; end != std::string::npos) {
      name = status.substr(start, end - start);
      std::istringstream(number + status.substr(end + 1)) >> pid >> state >> parent;
    }
  }

  [[nodiscard]] bool isService() const {
    return name == ipc::kRelayProgram || name == ipc::kDaemonProgram || name == ipc::kKeeperName;
  }

  /// Whether it is the daemon that a relay started on demand for this address.
  [[nodiscard]] bool serves(const DaemonAddress& daemon) const {
    std::string command;
    for (const std::string& argument : daemonCommand(daemon)) {
      command.append(argument).push_back('\0');
    }
    return procFile(std::to_string(pid), "cmdline") == command;
  }
};

std::vector<Process> childrenOf(pid_t parent) {
  std::vector<Process> children;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; entry != end;
       entry.increment(error)) {
    if (const std::string name = entry->path().filename(); std::isdigit(name[0]) != 0) {
      if (Process process(name); process.parent == parent) {
        children.push_back(std::move(process));
      }
    }
  }
  return children;
}

/// In a new PID namespace, /proc may still be the outer one's.
bool procHasOurNumbers() {
  std::error_code error;
  return std::filesystem::read_symlink("/proc/self", error) == std::to_string(getpid());
}

bool hasEnded(const ipc::Fd& process) {
  return ipc::waitFor(process.get(), POLLIN, ipc::Clock::now());
}

}  // namespace

void Adoption::review() {
  const pid_t parent = getppid();
  if (parent == host_ && sibling_ && !hasEnded(sibling_)) {
    return;
  }
  // A keeper is a copy of its host.
  const bool isHost = procHasOurNumbers() && finder_.hostsVm(parent) &&
                      !Process(std::to_string(parent)).isService();
  host_ = isHost ? parent : 0;
  hasSibling_ = false;
  sibling_ = {};
  for (const Process& child : isHost ? childrenOf(parent) : std::vector<Process>()) {
    if (child.isService()) {
      continue;
    }
    // If it cannot be watched, the next review tells.
    ipc::Fd watched = ipc::watchProcess(child.pid);
    if (watched ? !hasEnded(watched) : errno != ESRCH) {
      hasSibling_ = true;
      sibling_ = std::move(watched);
      return;
    }
  }
}

void Adoption::stopAdoptedDaemon(const DaemonAddress& daemon) {
  review();
  for (const Process& child : host_ != 0 ? childrenOf(host_) : std::vector<Process>()) {
    if (child.serves(daemon)) {
      kill(child.pid, SIGTERM);
    }
  }
}

}  // namespace tierup::relay
