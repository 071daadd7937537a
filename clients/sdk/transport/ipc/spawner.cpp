#include "clients/sdk/transport/ipc/spawner.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

namespace tierup::ipc {
namespace {

std::vector<char*> pointersTo(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) {
    pointers.push_back(string.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Spawner::Spawner(const Launch& launch)
    : launch_(launch),
      arguments_(pointersTo(launch_.arguments)),
      environment_(pointersTo(variables_)) {
  prepareFiles();
  prepareSignals();
}

Spawner::~Spawner() {
  posix_spawn_file_actions_destroy(&files_);
  posix_spawnattr_destroy(&attributes_);
}

int Spawner::run(pid_t* child) const {
  return posix_spawn(child, launch_.program.c_str(), &files_, &attributes_, arguments_.data(),
                     environment_.data());
}

void Spawner::prepareFiles() {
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

void Spawner::prepareSignals() {
  posix_spawnattr_init(&attributes_);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes_, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes_, &signals);
  posix_spawnattr_setflags(&attributes_,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

}  // namespace tierup::ipc
