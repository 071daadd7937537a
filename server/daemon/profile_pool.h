// What the sessions of one program have in common is held once: see regions/packed_function.h.
#pragma once

#include <memory>
#include <string>

#include "regions/profile.h"
#include "server/daemon/interned.h"

namespace tierup::wire {
class VmDescription;
}

namespace tierup::server {

/// For the sessions of one tenant and one VM description. Thread-safe.
class ProfilePool {
 public:
  /// Throws InvalidInput.
  ProfilePool(const wire::VmDescription& message, std::string bytes);

  [[nodiscard]] const std::shared_ptr<const Vm>& vm() const { return vm_; }
  [[nodiscard]] const std::shared_ptr<const std::string>& description() const {
    return description_;
  }
  /// It may outlive the pool.
  [[nodiscard]] Profile newProfile() const;
  [[nodiscard]] size_t pieceCount() const { return pieces_.size(); }

 private:
  std::shared_ptr<const Vm> vm_;
  std::shared_ptr<const std::string> description_;
  Interned<> pieces_;
};

}  // namespace tierup::server
