// tierup-python: becomes the stock interpreter, with preload.c loaded into it.
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

#include "clients/python/launch/versions.h"

namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool isProgram(const fs::path& path) { return access(path.c_str(), X_OK) == 0; }

std::string commandOf(int minor) { return "python3." + std::to_string(minor); }

/// Empty if the folder has no supported version, and no other that would do.
fs::path interpreterIn(const std::string& prefix, bool takesAnyVersion) {
  if (prefix.empty()) {
    return {};
  }
  const fs::path folder = fs::path(prefix) / "bin";
  for (int minor = kOldestMinorVersion; minor <= kNewestMinorVersion; ++minor) {
    if (isProgram(folder / commandOf(minor))) {
      return folder / commandOf(minor);
    }
  }
  return takesAnyVersion && isProgram(folder / "python") ? folder / "python" : fs::path();
}

/// In the order of preference.
std::vector<std::string> findInterpreters(const fs::path& defaultLink) {
  if (const std::string named = variable("TIERUP_PYTHON"); !named.empty()) {
    return {named};
  }
  // Only an environment's own Python has its packages. Conda's base is active without being chosen.
  for (const fs::path& own :
       {interpreterIn(variable("VIRTUAL_ENV"), true),
        interpreterIn(variable("CONDA_PREFIX"), variable("CONDA_DEFAULT_ENV") != "base")}) {
    if (!own.empty()) {
      return {own};
    }
  }
  if (isProgram(defaultLink) && fs::is_symlink(defaultLink)) {
    // One step only: a virtual environment is known by the path of its own link.
    return {defaultLink.parent_path() / fs::read_symlink(defaultLink)};
  }
  std::vector<std::string> commands;
  for (const int minor : {TIERUP_BUILT_MINOR_VERSIONS}) {
    commands.push_back(commandOf(minor));
  }
  return commands;
}

void preload(std::string library) {
  if (library.find_first_of(": ") != std::string::npos) {
    // LD_PRELOAD would split the path there. handover.c closes the descriptor.
    library = "/proc/self/fd/" + std::to_string(open(library.c_str(), O_RDONLY));
  }
  const char* others = std::getenv("LD_PRELOAD");
  setenv("LD_PRELOAD", (others != nullptr ? others + (":" + library) : library).c_str(), 1);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  preload(prefix / "lib/tierup/python/tierup/libtierup-preload.so");
  std::string tried;
  for (std::string& interpreter : findInterpreters(prefix / "lib/tierup/python/default-python")) {
    tried += (tried.empty() ? "" : " or ") + interpreter;
    argv[0] = interpreter.data();
    execvp(argv[0], argv);
  }
  std::fprintf(stderr,
               "tierup-python: cannot run %s: %s. Put Python " TIERUP_PYTHON_VERSIONS
               " on PATH, or activate a virtual or conda environment that has it\n",
               tried.c_str(), std::strerror(errno));
  return 127;
}
