// The processes of one program send much the same profiles, which are held once: a whole function
// if its message is the same, and otherwise each body that is, since most differ only in counts.
#pragma once

#include <memory>
#include <string>

#include "regions/profile.h"
#include "server/daemon/interned.h"

namespace tierup::wire {
class Function;
class VmDescription;
}  // namespace tierup::wire

namespace tierup::server {

/// For the sessions of one tenant and one VM description. Thread-safe. Calls throw InvalidInput.
class ProfilePool {
 public:
  ProfilePool(const wire::VmDescription& message, std::string bytes);

  [[nodiscard]] const std::shared_ptr<const Vm>& vm() const { return vm_; }
  [[nodiscard]] const std::shared_ptr<const std::string>& description() const {
    return description_;
  }
  /// `bytes` are those that the message came in.
  std::shared_ptr<const Function> function(const wire::Function& message, const std::string& bytes);

 private:
  std::shared_ptr<const Vm> vm_;
  std::shared_ptr<const std::string> description_;
  Interned<const Function> functions_;
  Interned<const PackedBody::Ops> bodies_;
};

}  // namespace tierup::server
