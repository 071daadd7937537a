// tierup-python: becomes the stock interpreter, with preload.c loaded into it.
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>

namespace {

namespace fs = std::filesystem;

std::string findInterpreter(const fs::path& defaultLink) {
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const char* prefix = std::getenv(variable);
    std::string path = std::string(prefix != nullptr ? prefix : "") + "/bin/python3.14";
    if (prefix != nullptr && *prefix != '\0' && access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  if (access(defaultLink.c_str(), X_OK) == 0 && fs::is_symlink(defaultLink)) {
    // One step only: a virtual environment is known by the path of its own link.
    return defaultLink.parent_path() / fs::read_symlink(defaultLink);
  }
  return "python3.14";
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
  std::string interpreter = findInterpreter(prefix / "lib/tierup/python/default-python");
  argv[0] = interpreter.data();
  execvp(argv[0], argv);
  std::fprintf(stderr,
               "tierup-python: cannot run %s: %s. Put Python 3.14 on PATH, or activate a virtual "
               "or conda environment that has it\n",
               argv[0], std::strerror(errno));
  return 127;
}
