// --help and --version, for the programs that have no parser of options.
#pragma once

#include <string_view>

namespace tierup::ipc {

/// If one of the two is the only argument, prints the answer and returns true.
bool printsAbout(int argc, char** argv, std::string_view program, const char* usage);

}  // namespace tierup::ipc
