// One end's identity for mutual TLS, and the channels that the relay and the tool open.
#pragma once

#include <memory>
#include <string>

#include "clients/sdk/transport/ipc/address.h"

namespace grpc {
class Channel;
}

namespace tierup::ipc {

/// PEM text.
struct TlsIdentity {
  std::string certificate;
  std::string key;
  std::string authority;
};

/// Throws a Misconfiguration that names the file, if one is unreadable, malformed or out of date,
/// or if the key is not the certificate's.
TlsIdentity loadIdentity(const TlsFiles& files);

/// Spreads its streams over all the addresses of HOST:PORT, and reconnects by itself.
std::shared_ptr<grpc::Channel> remoteChannel(const std::string& address, const TlsFiles& files);

}  // namespace tierup::ipc
