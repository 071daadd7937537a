// The variables and the folder that the user started the process with.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tierup::ipc {

/// From now on, the functions below ignore what the process does to its environment and its working
/// folder. Those are a host program's, whose other threads may be changing them at any time.
/// Call it once, before other threads use them.
void freezeEnvironment();

/// The variables that Tierup's programs read, as NAME=VALUE. None if the process is set-uid.
std::vector<std::string> ownVariables();
/// One of those; empty if it is unset.
std::string environmentValue(std::string_view name);

/// A relative path is taken from the working folder, or left as it is if that has no name.
std::string absolutePath(std::string_view path);

/// Whether the process has put itself in a sandbox since `freezeEnvironment`.
bool hasConfinedItself();

}  // namespace tierup::ipc
