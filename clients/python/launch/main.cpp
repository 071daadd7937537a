// tierup-python: becomes the stock interpreter, with preload.c loaded into it.
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>

namespace {

std::string findInterpreter() {
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const char* prefix = std::getenv(variable);
    std::string path = std::string(prefix != nullptr ? prefix : "") + "/bin/python3.14";
    if (prefix != nullptr && *prefix != '\0' && access(path.c_str(), X_OK) == 0) {
      return path;
    }
  }
  return access(TIERUP_PYTHON, X_OK) == 0 ? TIERUP_PYTHON : "python3.14";
}

}  // namespace

int main(int /*argc*/, char** argv) {
  std::string preloads =
      (std::filesystem::read_symlink("/proc/self/exe").parent_path() / TIERUP_PRELOAD)
          .lexically_normal();
  if (preloads.find_first_of(": ") != std::string::npos) {
    std::fprintf(stderr, "tierup: the path of %s has a space or a colon; running without the JIT\n",
                 preloads.c_str());
  } else {
    const char* others = std::getenv("LD_PRELOAD");
    setenv("LD_PRELOAD", (others != nullptr ? preloads + ":" + others : preloads).c_str(), 1);
  }
  std::string interpreter = findInterpreter();
  argv[0] = interpreter.data();
  execvp(argv[0], argv);
  std::fprintf(stderr, "tierup-python: cannot run %s: %s\n", argv[0], std::strerror(errno));
  return 127;
}
