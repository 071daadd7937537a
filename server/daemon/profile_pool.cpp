#include "server/daemon/profile_pool.h"

#include "regions/wire.h"

namespace tierup::server {

ProfilePool::ProfilePool(const wire::VmDescription& message, std::string bytes)
    : vm_(std::make_shared<Vm>(decodeVm(message))),
      description_(std::make_shared<std::string>(std::move(bytes))) {}

Profile ProfilePool::newProfile() const {
  return Profile([pieces = pieces_](std::string_view bytes) { return pieces.hold(bytes); });
}

}  // namespace tierup::server
