#include "clients/sdk/transport/ipc/about.h"

#include <cstdio>

namespace tierup::ipc {

bool printsAbout(int argc, char** argv, std::string_view program, const char* usage) {
  const std::string_view option = argc == 2 ? argv[1] : "";
  if (option == "--help") {
    std::printf("%s", usage);
    return true;
  }
  if (option == "--version") {
    std::printf("%.*s " TIERUP_VERSION "\n", static_cast<int>(program.size()), program.data());
    return true;
  }
  return false;
}

}  // namespace tierup::ipc
