// Files that we write from inside a program.
#pragma once

#include <string>
#include <string_view>

namespace tierup::sdk {

/// Writes all the bytes, or sets errno and returns false. Raises neither SIGPIPE nor, past
/// RLIMIT_FSIZE, SIGXFSZ. Safe in a signal handler, and no cancellation point.
bool writeQuietly(int fd, std::string_view bytes);

/// The path with this process's id in place of its last %p, if it has one.
std::string withProcessId(std::string path);

}  // namespace tierup::sdk
