// gRPC's own watcher of files takes them up unchecked, so this uses the callback of its C API.
#include "server/daemon/server_credentials.h"

#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>

#include "server/daemon/certificates.h"

namespace tierup::server {
namespace {

class RenewedCredentials final : public grpc::ServerCredentials {
 public:
  explicit RenewedCredentials(Certificates& certificates) : certificates_(certificates) {}

  void SetAuthMetadataProcessor(
      const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    const std::shared_ptr<grpc_server_credentials> credentials(
        grpc_ssl_server_credentials_create_with_options(
            grpc_ssl_server_credentials_create_options_using_config_fetcher(
                GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY, fetch, this)),
        grpc_server_credentials_release);
    return grpc_server_add_http2_port(server, address.c_str(), credentials.get());
  }

  static grpc_ssl_certificate_config_reload_status fetch(
      void* data, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<RenewedCredentials*>(data);
    const std::scoped_lock lock(self.mutex_);
    const auto identity = self.certificates_.current();
    if (std::exchange(self.given_, identity) == identity) {
      return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    }
    const grpc_ssl_pem_key_cert_pair pair{identity->key.c_str(), identity->certificate.c_str()};
    *config = grpc_ssl_server_certificate_config_create(identity->authority.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  Certificates& certificates_;
  std::mutex mutex_;
  std::shared_ptr<const ipc::TlsIdentity> given_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> credentialsOf(Certificates& certificates) {
  return std::make_shared<RenewedCredentials>(certificates);
}

}  // namespace tierup::server
