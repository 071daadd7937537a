// Where a user's daemon and relay are. Errors are Misconfiguration.
#pragma once

#include <string>
#include <string_view>

namespace tierup::ipc {

inline constexpr const char* kServerVariable = "TIERUP_SERVER";

/// Changes with the files of the installed programs.
std::string buildStamp();

/// The absolute path of the daemon's socket, from `unix:PATH`; `HOST:PORT` stays as it is. An empty
/// address means the user's own daemon. Its socket's name depends on the installed programs' files,
/// so a daemon of another build is never found.
std::string daemonSocket(std::string_view address, const std::string& build = buildStamp());

inline bool isRemote(const std::string& daemonSocket) { return !daemonSocket.starts_with('/'); }
/// As the user would write it.
inline std::string addressOf(const std::string& daemonSocket) {
  return isRemote(daemonSocket) ? daemonSocket : "unix:" + daemonSocket;
}

struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string authority;
};

/// The absolute paths of the client's identity. All three must be set.
TlsFiles clientTlsFiles();

/// The path of the socket of this user's and this build's relay for a daemon. Each identity has its
/// own, and so has a renewed one.
std::string relaySocket(const std::string& daemonSocket, const std::string& build = buildStamp());

/// The folder of the user's sockets, which nobody else can enter. Creates it if it is missing.
std::string runtimeFolder();

}  // namespace tierup::ipc
