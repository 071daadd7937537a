#pragma once

#include "server/daemon/roster.h"

namespace grpc {
class GenericServerContext;
}

namespace tierup::server {

/// The tenant is the subject and the alternative names of the peer's certificate.
Caller callerOf(const grpc::GenericServerContext& context);

}  // namespace tierup::server
