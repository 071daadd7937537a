// Unix sockets that only their own user can use. All are non-blocking and close-on-exec, and
// their folders' paths may be longer than a socket address.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "clients/sdk/transport/ipc/fd.h"
#include "clients/sdk/transport/ipc/process.h"

namespace tierup::ipc {

/// The user at the other end of a connected socket.
uid_t peerUser(const Fd& socket);
/// The process that connected, or 0 if this PID namespace does not have it.
pid_t peerProcess(const Fd& socket);

/// Empty if nothing listens there. Throws Misconfiguration if the listener is another user's.
Fd connectTo(const std::string& path);

/// Listens at the path, replacing a dead process's socket. Of the processes that try at once, one
/// succeeds. Empty if another listens there, or is about to. Never waits.
Fd claimSocket(const std::string& path);

struct Reached {
  Fd socket;
  std::string path;
};

/// Connects to the first of the paths at which a service listens, or else starts one at the last.
/// It gets its listening socket as kFirstPassedFd, so data can be sent while it loads. The socket
/// is empty, rarely, if another process is busy replacing a dead one: call again.
Reached connectOrStart(const std::vector<std::string>& paths,
                       const std::function<Launch()>& service);

/// A listening socket, and the duty to remove its file.
class Listener {
 public:
  Listener(Fd socket, std::string path);
  ~Listener() { retire(); }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  Listener(Listener&&) = delete;
  Listener& operator=(Listener&&) = delete;

  /// What to poll for new connections; negative once retired.
  [[nodiscard]] int fd() const { return isRetired_ ? -1 : socket_.get(); }
  [[nodiscard]] const std::string& path() const { return path_; }
  /// The next waiting connection, if any. Another user's is closed and counted.
  Fd accept();
  [[nodiscard]] size_t refusedCount() const { return refused_; }
  /// Removes the file and refuses new connections. Those that wait can still be accepted, so a
  /// client is either served or free to start a successor.
  void retire();

 private:
  Fd socket_;
  std::string path_;
  std::string stamp_;
  size_t refused_ = 0;
  bool isRetired_ = false;
};

}  // namespace tierup::ipc
