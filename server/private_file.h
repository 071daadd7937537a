// Files that hold a program's source, its profiles or its code.
#pragma once

#include <string>
#include <string_view>

namespace tierup::server {

/// Replaces a file's content, and leaves it to its owner alone. Throws std::runtime_error.
void writePrivateFile(const std::string& path, std::string_view content);

/// Throws std::runtime_error, with the cure, if anyone but this user can change a file or folder.
/// One that does not exist passes.
void requireNoOtherWriter(const std::string& path);

}  // namespace tierup::server
