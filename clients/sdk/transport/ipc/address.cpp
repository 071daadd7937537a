#include "clients/sdk/transport/ipc/address.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <functional>

#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/process.h"
#include "clients/sdk/transport/ipc/rings.h"

namespace tierup::ipc {
namespace {

std::string socketFor(std::string_view role, const std::string& identity) {
  constexpr int kBase = 36;
  std::array<char, 16> digits{};
  std::to_chars(digits.data(), &digits.back(), std::hash<std::string>{}(identity), kBase);
  return runtimeFolder().append("/").append(role).append("-").append(digits.data()) + ".sock";
}

std::string requireAbsolute(std::string_view path) {
  const std::string absolute = absolutePath(path);
  if (!absolute.starts_with('/')) {
    throw Misconfiguration("cannot find the current folder, which " + absolute + " is in");
  }
  // gRPC also writes unix:///PATH.
  return absolute.substr(absolute.find_first_not_of('/') - 1);
}

bool looksLikeTcp(std::string_view address) {
  const size_t colon = address.rfind(':');
  return colon != std::string_view::npos && colon > 0 &&
         address.find('/') == std::string_view::npos && colon + 1 < address.size() &&
         address.find_first_not_of("0123456789", colon + 1) == std::string_view::npos;
}

/// Whether a path from the environment is a folder that we can use. After `su`, XDG_RUNTIME_DIR
/// is still the other user's.
bool isUsableFolder(const std::string& path, bool mustOwn) {
  struct stat folder{};
  return path.starts_with('/') && stat(path.c_str(), &folder) == 0 && S_ISDIR(folder.st_mode) &&
         (!mustOwn || folder.st_uid == geteuid());
}

std::string chooseRuntimeFolder() {
  if (const std::string xdg = environmentValue("XDG_RUNTIME_DIR"); isUsableFolder(xdg, true)) {
    return xdg + "/tierup";
  }
  const std::string temporary = environmentValue("TMPDIR");
  return (isUsableFolder(temporary, false) ? temporary : "/tmp") + "/tierup-" +
         std::to_string(geteuid());
}

}  // namespace

std::string buildStamp() {
  std::string stamp;
  for (const std::string_view name : {kRelayProgram, kDaemonProgram, kWorkerProgram}) {
    stamp += fileStamp(findProgram(name).value_or(""));
  }
  return stamp;
}

std::string daemonSocket(std::string_view address, const std::string& build) {
  constexpr std::string_view kScheme = "unix:";
  if (address.empty()) {
    return socketFor("daemon", build);
  }
  const std::string quoted = "the address '" + std::string(address) + "'";
  if (address.starts_with(kScheme)) {
    if (address == kScheme || address.ends_with('/')) {
      throw Misconfiguration(quoted + " names no socket: use unix:PATH");
    }
    return requireAbsolute(address.substr(kScheme.size()));
  }
  if (looksLikeTcp(address)) {
    return std::string(address);
  }
  throw Misconfiguration(quoted + " is not of the form unix:PATH or HOST:PORT");
}

TlsFiles clientTlsFiles() {
  const auto file = [](const char* variable) {
    const std::string path = environmentValue(variable);
    if (path.empty()) {
      throw Misconfiguration(std::string("TCP needs mutual TLS, and ") + variable + " is not set");
    }
    return requireAbsolute(path);
  };
  return {file("TIERUP_TLS_CERT"), file("TIERUP_TLS_KEY"), file("TIERUP_TLS_CA")};
}

std::string relaySocket(const std::string& daemonSocket, const std::string& build) {
  std::string identity = std::to_string(kRingVersion) + ' ' + build + daemonSocket;
  if (isRemote(daemonSocket)) {
    const TlsFiles files = clientTlsFiles();
    for (const std::string& path : {files.certificate, files.key, files.authority}) {
      identity += path + fileStamp(path);
    }
  }
  return socketFor("relay", identity);
}

std::string runtimeFolder() {
  std::string path = chooseRuntimeFolder();
  struct stat folder{};
  if ((mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) || lstat(path.c_str(), &folder) != 0) {
    throwCannot<Misconfiguration>("create " + path);
  }
  if (!S_ISDIR(folder.st_mode) || folder.st_uid != geteuid() ||
      (folder.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    throw Misconfiguration(path + " is not private: it must be a folder of user " +
                           std::to_string(geteuid()) + " with mode 700");
  }
  return path;
}

}  // namespace tierup::ipc
