#include "clients/sdk/transport/ipc/socket.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdio>

#include "clients/sdk/transport/ipc/detach.h"
#include "clients/sdk/transport/ipc/error.h"

namespace tierup::ipc {
namespace {

constexpr mode_t kPrivate = S_IRUSR | S_IWUSR;

/// With its final slash.
std::string folderOf(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

/// Whether the path, or its last part after /proc/thread-self/fd/N, fits in a socket address.
bool isAddressable(const std::string& path) {
  constexpr size_t kMaxNameSize = 80;
  return path.size() < sizeof(sockaddr_un::sun_path) ||
         path.size() - folderOf(path).size() <= kMaxNameSize;
}

/// Calls `bind` or `connect`, and returns 0 or the error. A path too long for a socket address is
/// reached through a descriptor of its folder.
int callWithAddress(decltype(&connect) call, const Fd& socket, const std::string& path) {
  if (!isAddressable(path)) {
    return ENAMETOOLONG;
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string name = path;
  Fd folder;
  if (name.size() >= sizeof(address.sun_path)) {
    folder = Fd(open(folderOf(path).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder) {
      return errno;
    }
    name = "/proc/thread-self/fd/" + std::to_string(folder.get()) + path.substr(path.rfind('/'));
  }
  name.copy(&address.sun_path[0], name.size());
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  return call(socket.get(), generic, sizeof(address)) == 0 ? 0 : errno;
}

Fd makeSocket() {
  Fd made = Fd(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)).raised();
  if (!made) {
    throwCannot("make a socket");
  }
  return made;
}

ucred peerOf(const Fd& socket) {
  ucred peer{.uid = static_cast<uid_t>(-1)};
  socklen_t size = sizeof(peer);
  getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

/// A file name that is removed at the end of a scope.
class TemporaryName {
 public:
  explicit TemporaryName(std::string path) : path_(std::move(path)) {}
  ~TemporaryName() { unlink(path_.c_str()); }
  TemporaryName(const TemporaryName&) = delete;
  TemporaryName& operator=(const TemporaryName&) = delete;
  TemporaryName(TemporaryName&&) = delete;
  TemporaryName& operator=(TemporaryName&&) = delete;

  [[nodiscard]] const char* get() const { return path_.c_str(); }

 private:
  std::string path_;
};

/// Renames `fresh` to `path` if the socket there is dead. The lock keeps a second process that
/// also found it dead from replacing the first one's.
bool replaceDeadSocket(const char* fresh, const std::string& path) {
  struct stat existing{};
  if (lstat(path.c_str(), &existing) == 0 && !S_ISSOCK(existing.st_mode)) {
    throw Misconfiguration("cannot listen on " + path + ": it exists and is not a socket");
  }
  const std::string lockPath = path + ".lock";
  const Fd lock(open(lockPath.c_str(), O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, kPrivate));
  if (!lock) {
    throwCannot("create " + lockPath);
  }
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    return false;
  }
  const TemporaryName lockName(lockPath);
  if (callWithAddress(connect, makeSocket(), path) != ECONNREFUSED) {
    return false;
  }
  if (rename(fresh, path.c_str()) != 0) {
    throwCannot("replace " + path);
  }
  return true;
}

}  // namespace

uid_t peerUser(const Fd& socket) { return peerOf(socket).uid; }

pid_t peerProcess(const Fd& socket) { return peerOf(socket).pid; }

Fd connectTo(const std::string& path) {
  Fd socket = makeSocket();
  switch (const int error = callWithAddress(connect, socket, path)) {
    case 0:
      break;
    case ENOENT:
    case ECONNREFUSED:
      return {};
    case EAGAIN:
      throwCannot("connect to " + path, error);
    default:
      throwCannot<Misconfiguration>("connect to " + path, error);
  }
  if (const uid_t user = peerUser(socket); user != geteuid()) {
    throw Misconfiguration("the socket " + path + " belongs to user " + std::to_string(user) +
                           ", not to user " + std::to_string(geteuid()));
  }
  return socket;
}

Fd claimSocket(const std::string& path) {
  if (!isAddressable(path)) {
    throwCannot<Misconfiguration>("listen on " + path, ENAMETOOLONG);
  }
  // The socket gets its name only once it is private and listens, so a named socket that refuses
  // connections is dead, not starting.
  Fd socket = makeSocket();
  const TemporaryName fresh(folderOf(path) + ".tierup-" + std::to_string(gettid()) + '-' +
                            std::to_string(Clock::now().time_since_epoch().count()));
  if (const int error = callWithAddress(bind, socket, fresh.get()); error != 0) {
    throwCannot<Misconfiguration>("listen on " + path, error);
  }
  if (chmod(fresh.get(), kPrivate) != 0 || listen(socket.get(), SOMAXCONN) != 0) {
    throwCannot("listen on " + path);
  }
  if (link(fresh.get(), path.c_str()) == 0) {
    return socket;
  }
  if (errno != EEXIST) {
    throwCannot<Misconfiguration>("listen on " + path);
  }
  return replaceDeadSocket(fresh.get(), path) ? std::move(socket) : Fd();
}

Reached connectOrStart(const std::vector<std::string>& paths,
                       const std::function<Launch()>& service) {
  for (const std::string& each : paths) {
    if (Fd running = connectTo(each)) {
      return {std::move(running), each};
    }
  }
  const std::string& path = paths.back();
  Launch launch = service();
  const Fd listener = claimSocket(path);
  Fd connection = connectTo(path);
  if (listener) {
    launch.descriptors = {listener.get()};
    try {
      spawnDetached(launch);
    } catch (...) {
      unlink(path.c_str());
      throw;
    }
  }
  return {std::move(connection), path};
}

Listener::Listener(Fd socket, std::string path)
    : socket_(std::move(socket)), path_(std::move(path)), stamp_(fileStamp(path_)) {
  if (listen(socket_.get(), SOMAXCONN) != 0 || fcntl(socket_.get(), F_SETFL, O_NONBLOCK) != 0) {
    throwCannot("listen on " + path_);
  }
}

Fd Listener::accept() {
  for (;;) {
    Fd connection(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!connection && (errno == EMFILE || errno == ENFILE)) {
      // The connection stays waiting, so without a pause the caller's loop would spin.
      constexpr useconds_t kPause = 10'000;
      usleep(kPause);
    }
    if (!connection || peerUser(connection) == geteuid()) {
      return connection;
    }
    ++refused_;
  }
}

void Listener::retire() {
  if (std::exchange(isRetired_, true)) {
    return;
  }
  // If someone removed our file, this one is a successor's.
  if (fileStamp(path_) == stamp_) {
    unlink(path_.c_str());
  }
  shutdown(socket_.get(), SHUT_RD);
}

}  // namespace tierup::ipc
