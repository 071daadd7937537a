// A temporary folder and an environment in which tests run the real programs.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tierup::test {

inline constexpr uid_t kOtherUser = 65534;

struct Finished {
  /// The exit status, or 128 plus the signal.
  int status = 0;
  std::string out;
  std::string err;
};

/// While it lives, default sockets and caches are inside its folder, and the test adopts every
/// process that it starts, however indirectly. At its end those are killed and the folder removed.
class Sandbox {
 public:
  Sandbox();
  ~Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }
  /// Returns the path.
  [[nodiscard]] std::string write(const std::string& name, std::string_view bytes) const;

  /// Runs a program on PATH, which starts with the build's programs, to its end.
  [[nodiscard]] Finished run(const std::vector<std::string>& command) const;
  /// Starts tierupd on `socket()`, points TIERUP_SERVER at it, and waits until it listens.
  pid_t startDaemon(const std::vector<std::string>& flags = {}) const;
  [[nodiscard]] std::string socket() const { return path("daemon.sock"); }
  [[nodiscard]] std::string daemonLog() const;
  /// A row of `tierup status`, without its name.
  [[nodiscard]] std::string status(const std::string& row) const;

 private:
  std::filesystem::path folder_;
};

std::string readFile(const std::string& path);

/// The test's live descendants with this name, or all of them.
std::vector<pid_t> processes(std::string_view name = {});
/// Waits until there is exactly one.
pid_t theProcess(std::string_view name);

/// Runs a function in a forked child, which exits with 0 if it returns true. It must not use Catch.
pid_t inChild(const std::function<bool()>& body);
/// As Finished::status.
int exitStatus(pid_t child);
/// Kills a descendant, and waits until it is gone.
void killAndWait(pid_t pid);

/// Polls until the condition holds. False if a minute passes first.
bool eventually(const std::function<bool()>& condition);

}  // namespace tierup::test
