// A service inherits its starter's priority, hard limits, control groups and system call filter,
// and cannot shed them. So its socket's name tells them, and it serves only programs that are no
// better off:
//
//   relay-1x2y.sock             anyone's
//   relay-1x2y-n19.sock         for programs at nice 19
//   relay-1x2y-n19-lj31.sock    for those that also have certain limits
//   relay-1x2y-g4711.sock       for those within a control group that has limits
#pragma once

#include <string>
#include <vector>

namespace tierup::ipc {

/// The sockets of the services that this thread may use, given the plain name. That is the first,
/// and the last is for a service that it starts. It opens files.
std::vector<std::string> suitableSockets(const std::string& plain);

/// Whether a path is the plain name, or that of any standing.
bool isSocketOfKind(const std::string& path, const std::string& plain);

/// For a service that starts on demand: sheds what it can of its starter's ways.
void shedInheritance();

}  // namespace tierup::ipc
