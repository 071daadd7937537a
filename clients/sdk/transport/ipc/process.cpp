#include "clients/sdk/transport/ipc/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <memory>

#include "clients/sdk/transport/ipc/error.h"

namespace tierup::ipc {
namespace {

std::optional<std::string> realPath(const std::string& path) {
  const std::unique_ptr<char, decltype(&free)> resolved(realpath(path.c_str(), nullptr), free);
  return resolved ? std::optional<std::string>(resolved.get()) : std::nullopt;
}

std::optional<std::string> programIn(std::string_view folder, std::string_view name) {
  const std::string path = std::string(folder).append("/").append(name);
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
  std::string folder = realPath(library->l_name).value_or("");
  while (!folder.empty() && !folder.ends_with("/lib") && !folder.ends_with("/lib64")) {
    folder.resize(folder.rfind('/'));
  }
  return folder.empty() ? "" : folder.substr(0, folder.rfind('/')) + "/bin";
}

// The services outlive the VM and serve others, so they get neither its secrets nor LD_PRELOAD.
bool isPassedOn(std::string_view variable) {
  constexpr std::array<std::string_view, 10> kPrefixes = {
      "TIERUP_",          "XDG_",  "PATH=", "HOME=",  "TMPDIR=",
      "LD_LIBRARY_PATH=", "ASAN_", "TSAN_", "UBSAN_", "TZ="};
  return std::ranges::any_of(kPrefixes,
                             [&](std::string_view prefix) { return variable.starts_with(prefix); });
}

/// A call of posix_spawn, prepared so that making it allocates nothing.
class Spawner {
 public:
  explicit Spawner(const Launch& launch) : launch_(launch), strings_(launch.arguments) {
    for (std::string& argument : strings_) {
      arguments_.push_back(argument.data());
    }
    arguments_.push_back(nullptr);
    for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
      if (isPassedOn(*variable)) {
        environment_.push_back(*variable);
      }
    }
    environment_.push_back(nullptr);
    prepareFiles();
    prepareSignals();
  }
  ~Spawner() {
    posix_spawn_file_actions_destroy(&files_);
    posix_spawnattr_destroy(&attributes_);
  }
  Spawner(const Spawner&) = delete;
  Spawner& operator=(const Spawner&) = delete;
  Spawner(Spawner&&) = delete;
  Spawner& operator=(Spawner&&) = delete;

  void run() {
    error_ = posix_spawn(&pid_, launch_.program.c_str(), &files_, &attributes_, arguments_.data(),
                         environment_.data());
  }

  /// Runs it from a short-lived process that shares our memory, while this thread is suspended.
  /// That process has no exit signal, so the program's own `wait` calls never see it.
  void runInGoBetween() {
    constexpr size_t kStackSize = size_t{64} << 10;
    std::vector<char> stack(kStackSize);
    const auto entry = [](void* self) {
      static_cast<Spawner*>(self)->run();
      return 0;
    };
    // The program's signal handlers must not run in the go-between.
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    const pid_t goBetween =
        clone(entry, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | CLONE_FILES, this);
    if (goBetween < 0) {
      error_ = errno;
    } else {
      waitpid(goBetween, nullptr, __WALL);
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  [[nodiscard]] pid_t result() const {
    if (error_ != 0) {
      throwCannot("start " + launch_.arguments.front(), error_);
    }
    return pid_;
  }

 private:
  void prepareFiles() {
    posix_spawn_file_actions_init(&files_);
    posix_spawn_file_actions_addopen(&files_, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files_, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    if (!launch_.errorLog.empty()) {
      posix_spawn_file_actions_addopen(&files_, STDERR_FILENO, launch_.errorLog.c_str(),
                                       O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, S_IRUSR | S_IWUSR);
    }
    int next = kFirstPassedFd;
    for (const int fd : launch_.descriptors) {
      posix_spawn_file_actions_adddup2(&files_, fd, next++);
    }
    posix_spawn_file_actions_addclosefrom_np(&files_, next);
    posix_spawn_file_actions_addchdir_np(&files_, "/");
  }

  void prepareSignals() {
    posix_spawnattr_init(&attributes_);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes_, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes_, &signals);
    posix_spawnattr_setflags(&attributes_,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }

  const Launch& launch_;
  std::vector<std::string> strings_;
  std::vector<char*> arguments_;
  std::vector<char*> environment_;
  posix_spawn_file_actions_t files_{};
  posix_spawnattr_t attributes_{};
  pid_t pid_ = 0;
  int error_ = 0;
};

}  // namespace

std::string environmentValue(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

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
    throw Misconfiguration("cannot find " + std::string(name) +
                           " in this installation or on PATH: install Tierup's .deb, or build its "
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
  Spawner spawner(launch);
  spawner.run();
  return spawner.result();
}

void spawnDetached(const Launch& launch) {
  Spawner spawner(launch);
  spawner.runInGoBetween();
  static_cast<void>(spawner.result());
}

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
