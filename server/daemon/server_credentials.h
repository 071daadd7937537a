#pragma once

#include <memory>

namespace grpc {
class ServerCredentials;
}

namespace tierup::server {

class Certificates;

/// Mutual TLS, with the certificates as they are at each handshake. They must outlive the result,
/// and that the server.
std::shared_ptr<grpc::ServerCredentials> credentialsOf(Certificates& certificates);

}  // namespace tierup::server
