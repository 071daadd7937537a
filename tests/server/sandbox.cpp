#include "tests/server/sandbox.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>

#include "clients/sdk/transport/ipc/socket.h"

namespace tierup::test {
namespace {

namespace fs = std::filesystem;

std::string procFile(pid_t pid, const std::string& name) {
  return readFile("/proc/" + std::to_string(pid) + '/' + name);
}

struct Process {
  pid_t pid = 0;
  pid_t parent = 0;
  bool isLive = false;
};

std::vector<Process> allProcesses() {
  std::vector<Process> all;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc")) {
    const pid_t pid = std::atoi(entry.path().filename().c_str());  // NOLINT(bugprone-*)
    const std::string stat = pid > 0 ? procFile(pid, "stat") : "";
    if (!stat.empty()) {
      Process& process = all.emplace_back(Process{.pid = pid});
      char state = 0;
      std::istringstream(stat.substr(stat.rfind(')') + 1)) >> state >> process.parent;
      // A process whose first thread has ended keeps its files until the last one has.
      process.isLive =
          state != 'Z' || procFile(pid, "status").find("Threads:\t1\n") == std::string::npos;
    }
  }
  return all;
}

pid_t start(std::vector<std::string> command, const std::string& out, const std::string& err) {
  return inChild([&] {
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (std::string& argument : command) {
      arguments.push_back(argument.data());
    }
    arguments.push_back(nullptr);
    constexpr int kFlags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
    dup2(open(out.c_str(), kFlags, S_IRWXU), STDOUT_FILENO);
    dup2(open(err.c_str(), kFlags, S_IRWXU), STDERR_FILENO);
    return execvp(arguments[0], arguments.data()) == 0;
  });
}

}  // namespace

Sandbox::Sandbox() {
  static const fs::path temporary = fs::temp_directory_path();
  std::string name = temporary / "tierup-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::runtime_error("cannot create " + name);
  }
  folder_ = name;
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // The services that a subreaper starts stay its descendants only if it has a child already.
  siginfo_t zombie{};
  waitid(P_PID, inChild([] { return true; }), &zombie, WEXITED | WNOWAIT);
  for (const char* variable : {"XDG_RUNTIME_DIR", "TMPDIR", "HOME"}) {
    setenv(variable, folder_.c_str(), 1);
  }
  for (const char* variable : {"XDG_CACHE_HOME", "TIERUP_SERVER", "TIERUP_RECORD",
                               "TIERUP_IDLE_EXIT", "TIERUP_LOG_LEVEL"}) {
    unsetenv(variable);
  }
  // These tests freeze services for as long as they please.
  setenv("TIERUP_FROZEN_AFTER", "0", 1);
  setenv("PATH", TIERUP_BIN_DIR ":/usr/bin:/bin", 1);
}

Sandbox::~Sandbox() {
  for (std::vector<pid_t> left = processes(); !left.empty(); left = processes()) {
    for (const pid_t pid : left) {
      kill(pid, SIGKILL);
    }
  }
  while (waitpid(-1, nullptr, 0) > 0) {
  }
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Sandbox::write(const std::string& name, std::string_view bytes) const {
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

Finished Sandbox::run(const std::vector<std::string>& command) const {
  const int status = exitStatus(start(command, path("out"), path("err")));
  return {status, readFile(path("out")), readFile(path("err"))};
}

pid_t Sandbox::startDaemon(const std::vector<std::string>& flags) const {
  std::vector<std::string> command = {"tierupd", "--listen", "unix:" + socket(), "--workers", "1"};
  command.insert(command.end(), flags.begin(), flags.end());
  const pid_t pid = start(command, "/dev/null", path("log"));
  setenv("TIERUP_SERVER", command[2].c_str(), 1);
  if (!eventually([&] { return static_cast<bool>(ipc::connectTo(socket())); })) {
    throw std::runtime_error("tierupd did not start: " + daemonLog());
  }
  return pid;
}

std::string Sandbox::daemonLog() const { return readFile(path("log")); }

std::string Sandbox::status(const std::string& row) const {
  const Finished tool = run({"tierup", "status"});
  std::istringstream lines(tool.out);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(row + " ")) {
      return line.substr(line.find_first_not_of(' ', row.size()));
    }
  }
  return tool.out + tool.err;
}

std::string readFile(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

std::vector<pid_t> processes(std::string_view name) {
  const std::vector<Process> all = allProcesses();
  std::vector<pid_t> family = {getpid()};
  std::vector<pid_t> found;
  for (size_t i = 0; i < family.size(); ++i) {
    for (const Process& process : all) {
      if (process.parent != family[i]) {
        continue;
      }
      family.push_back(process.pid);
      if (process.isLive &&
          (name.empty() || procFile(process.pid, "comm") == std::string(name) + '\n')) {
        found.push_back(process.pid);
      }
    }
  }
  return found;
}

pid_t theProcess(std::string_view name) {
  std::vector<pid_t> found;
  if (!eventually([&] { return (found = processes(name)).size() == 1; })) {
    throw std::runtime_error(std::to_string(found.size()) + " of " + std::string(name) + " run");
  }
  return found.front();
}

pid_t inChild(const std::function<bool()>& body) {
  const pid_t pid = fork();
  if (pid < 0) {
    throw std::runtime_error("cannot fork");
  }
  if (pid == 0) {
    // A child that hangs fails its test, and none survives a test that crashes.
    constexpr unsigned kSecondsAllowed = 120;
    alarm(kSecondsAllowed);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      std::_Exit(body() ? EXIT_SUCCESS : EXIT_FAILURE);
    } catch (...) {
      std::_Exit(EXIT_FAILURE);
    }
  }
  return pid;
}

int exitStatus(pid_t child) {
  int status = 0;
  if (waitpid(child, &status, 0) != child) {
    throw std::runtime_error("no such child");
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void killAndWait(pid_t pid) {
  kill(pid, SIGKILL);
  eventually([&] { return std::ranges::count(processes(), pid) == 0; });
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

}  // namespace tierup::test
