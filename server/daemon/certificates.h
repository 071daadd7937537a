// The daemon's identity for TLS, which follows its files.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "clients/sdk/transport/ipc/tls.h"

namespace tierup::admin {
class Tls;
}

namespace tierup::server {

/// Thread-safe. Each call reads the files, which costs far less than a handshake. While they are
/// unfit, as in the middle of a renewal, the last good identity stays.
class Certificates {
 public:
  /// Throws if the files are unfit.
  explicit Certificates(const ipc::TlsFiles& files);

  /// The same pointer until the identity changes.
  std::shared_ptr<const ipc::TlsIdentity> current();
  bool hasExpired() { return current()->hasExpired(); }
  void describe(admin::Tls& status);

 private:
  const ipc::TlsFiles& files_;
  std::mutex mutex_;
  std::shared_ptr<const ipc::TlsIdentity> identity_;
  /// Why the files are not in use; empty if they are.
  std::string problem_;
  bool hasReportedExpiry_ = false;
};

}  // namespace tierup::server
