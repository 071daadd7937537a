// One end's identity for mutual TLS, and the channels that the relay and the tool open.
#pragma once

#include <ctime>
#include <memory>
#include <string>

#include "clients/sdk/transport/ipc/address.h"
#include "clients/sdk/transport/ipc/error.h"

namespace grpc {
class Channel;
}

namespace tierup::ipc {

/// A renewal of the files may cure it.
struct UnusableCertificate : Misconfiguration {
  using Misconfiguration::Misconfiguration;
};

struct TlsIdentity {
  /// PEM text.
  std::string certificate;
  std::string key;
  std::string authority;
  /// Who signed the certificate.
  std::string issuer;
  /// When the first certificate of the chain ends, or the last of the authorities if that is
  /// sooner.
  std::time_t expiry = 0;

  [[nodiscard]] bool hasExpired() const { return std::time(nullptr) > expiry; }
  /// Throws UnusableCertificate if one is unreadable.
  [[nodiscard]] bool isStillIn(const TlsFiles& files) const;
};

/// Throws an UnusableCertificate that names the file, if one is unreadable, malformed, expired or
/// not yet valid, or if the key is not the certificate's.
TlsIdentity loadIdentity(const TlsFiles& files);

/// Spreads its streams over all the addresses of HOST:PORT, and reconnects by itself.
std::shared_ptr<grpc::Channel> remoteChannel(const std::string& address, const TlsFiles& files);

}  // namespace tierup::ipc
