#include "server/daemon/certificates.h"

#include <fmt/chrono.h>
#include <spdlog/spdlog.h>

#include <utility>

#include "server/admin.pb.h"
#include "server/daemon/log.h"

namespace tierup::server {

Certificates::Certificates(const ipc::TlsFiles& files) : files_(files) {
  if (files.certificate.empty() || files.key.empty() || files.authority.empty()) {
    throw std::runtime_error("TCP needs mutual TLS: give --tls-cert, --tls-key and --tls-ca");
  }
  identity_ = std::make_shared<ipc::TlsIdentity>(ipc::loadIdentity(files));
}

std::shared_ptr<const ipc::TlsIdentity> Certificates::current() {
  const std::scoped_lock lock(mutex_);
  try {
    if (!identity_->isStillIn(files_)) {
      identity_ = std::make_shared<ipc::TlsIdentity>(ipc::loadIdentity(files_));
      hasReportedExpiry_ = false;
      spdlog::info("took up the new certificates, which last until {:%F %T} UTC",
                   fmt::gmtime(identity_->expiry));
    }
    problem_.clear();
  } catch (const ipc::UnusableCertificate& fault) {
    if (std::exchange(problem_, fault.what()) != problem_) {
      spdlog::warn("the old certificates stay in use: {:?}", problem_);
    }
  }
  if (identity_->hasExpired() && !std::exchange(hasReportedExpiry_, true)) {
    spdlog::error("the certificate or its authority has expired, so no client can connect");
  }
  return identity_;
}

void Certificates::describe(admin::Tls& status) {
  const auto identity = current();
  status.set_expiry(identity->expiry);
  status.set_has_expired(identity->hasExpired());
  status.set_refused_handshakes(refusedHandshakes());
  const std::scoped_lock lock(mutex_);
  status.set_problem(problem_);
}

}  // namespace tierup::server
