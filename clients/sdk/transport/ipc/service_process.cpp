#include "clients/sdk/transport/ipc/service_process.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>

namespace tierup::ipc {

bool ServiceProcess::hasArgument(std::string_view argument) const {
  return std::ranges::count(arguments, argument) > 0;
}

bool ServiceProcess::isRunnable() const {
  // PID (NAME) STATE
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), status);
  return status.substr(status.rfind(')') + 1).starts_with(" R");
}

bool ServiceProcess::kill() const {
  return syscall(SYS_pidfd_send_signal, folder.get(), SIGKILL, nullptr, 0) == 0;
}

std::vector<ServiceProcess> findServices(std::string_view program) {
  namespace fs = std::filesystem;
  std::vector<ServiceProcess> found;
  std::error_code error;
  for (fs::directory_iterator entry("/proc", error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (std::isdigit(name[0]) == 0) {
      continue;
    }
    ServiceProcess process{
        std::stoi(name), {}, Fd(open(entry->path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))};
    if (struct stat owner{};
        fstat(process.folder.get(), &owner) != 0 || owner.st_uid != geteuid()) {
      continue;
    }
    std::ifstream line(entry->path() / "cmdline");
    for (std::string argument; std::getline(line, argument, '\0');) {
      process.arguments.push_back(argument);
    }
    if (!process.arguments.empty() && fs::path(process.arguments[0]).filename() == program) {
      found.push_back(std::move(process));
    }
  }
  return found;
}

}  // namespace tierup::ipc
