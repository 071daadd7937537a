#pragma once

#include <spawn.h>

#include <string>
#include <vector>

#include "clients/sdk/transport/ipc/process.h"

namespace tierup::ipc {

/// A call of posix_spawn, prepared so that making it allocates nothing.
class Spawner {
 public:
  explicit Spawner(const Launch& launch);
  ~Spawner();
  Spawner(const Spawner&) = delete;
  Spawner& operator=(const Spawner&) = delete;

  /// Gives 0 or the error.
  int run(pid_t* child = nullptr) const;

 private:
  void prepareFiles();
  void prepareSignals();

  Launch launch_;
  std::vector<std::string> variables_ = ownVariables();
  std::vector<char*> arguments_;
  std::vector<char*> environment_;
  posix_spawn_file_actions_t files_{};
  posix_spawnattr_t attributes_{};
};

}  // namespace tierup::ipc
