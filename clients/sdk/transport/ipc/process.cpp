#include "clients/sdk/transport/ipc/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <memory>

#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/spawner.h"

namespace tierup::ipc {
namespace {

std::optional<std::string> realPath(const std::string& path) {
  const std::unique_ptr<char, decltype(&free)> resolved(realpath(path.c_str(), nullptr), free);
  return resolved ? std::optional<std::string>(resolved.get()) : std::nullopt;
}

std::optional<std::string> programIn(std::string_view folder, std::string_view name) {
  const std::string path = absolutePath(folder).append("/").append(name);
  return !folder.empty() && access(path.c_str(), X_OK) == 0 ? realPath(path) : std::nullopt;
}

std::string folderOfExecutable() {
  // Not realpath: the link stays readable after a rebuild has replaced the executable.
  std::string self(PATH_MAX, '\0');
  self.resize(static_cast<size_t>(
      std::max<ssize_t>(readlink("/proc/self/exe", self.data(), self.size()), 0)));
  return self.substr(0, self.rfind('/'));
}

/// PREFIX/bin, if this code is in a library somewhere under PREFIX/lib or PREFIX/lib64.
std::string binFolderOfLibrary() {
  Dl_info symbol{};
  link_map* library = nullptr;
  if (dladdr1(reinterpret_cast<void*>(&programIn), &symbol, reinterpret_cast<void**>(&library),
              RTLD_DL_LINKMAP) == 0 ||
      *library->l_name == '\0') {
    return "";
  }
  std::string folder = realPath(absolutePath(library->l_name)).value_or("");
  while (!folder.empty() && !folder.ends_with("/lib") && !folder.ends_with("/lib64")) {
    folder.resize(folder.rfind('/'));
  }
  return folder.empty() ? "" : folder.substr(0, folder.rfind('/')) + "/bin";
}

}  // namespace

std::optional<std::string> findProgram(std::string_view name) {
  // A library's own installation comes first: the executable is its host's.
  std::optional<std::string> found = programIn(binFolderOfLibrary(), name);
  if (!found) {
    found = programIn(folderOfExecutable(), name);
  }
  const std::string folders = environmentValue("PATH");
  for (size_t start = 0; !found && start < folders.size();) {
    const size_t end = std::min(folders.find(':', start), folders.size());
    found = programIn(std::string_view(folders).substr(start, end - start), name);
    start = end + 1;
  }
  return found;
}

std::string requireProgram(std::string_view name) {
  std::optional<std::string> path = findProgram(name);
  if (!path) {
    throw Misconfiguration(
        "cannot find " + std::string(name) +
        " in this installation or on PATH: install Tierup's .deb or its daemon wheel, or build its "
        "source and run `cmake --install build --component daemon`");
  }
  return std::move(*path);
}

std::string fileStamp(const std::string& path) {
  struct stat file{};
  stat(path.c_str(), &file);
  return std::to_string(file.st_ino) + ' ' + std::to_string(file.st_size) + ' ' +
         std::to_string(file.st_mtim.tv_sec) + '.' + std::to_string(file.st_mtim.tv_nsec) + '\n';
}

pid_t spawn(const Launch& launch) {
  pid_t child = 0;
  if (const int error = Spawner(launch).run(&child); error != 0) {
    throwCannot("start " + launch.arguments.front(), error);
  }
  return child;
}

Fd watchProcess(pid_t process) { return Fd(static_cast<int>(syscall(SYS_pidfd_open, process, 0))); }

Fd becomeService() {
  // A socket must not take the number of a closed standard stream, and get the log.
  for (Fd spare(open("/dev/null", O_RDWR)); spare && spare.get() <= STDERR_FILENO;
       spare = Fd(dup(spare.release()))) {
  }
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  static_cast<void>(signal(SIGPIPE, SIG_IGN));
  static_cast<void>(signal(SIGXFSZ, SIG_IGN));
  static_cast<void>(signal(SIGCHLD, SIG_DFL));
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  // `nohup` ignores SIGHUP, but a blocked signal would be queued all the same.
  if (struct sigaction hangUp{};
      sigaction(SIGHUP, nullptr, &hangUp) == 0 && hangUp.sa_handler != SIG_IGN) {
    sigaddset(&signals, SIGHUP);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Fd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

}  // namespace tierup::ipc
