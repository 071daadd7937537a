#pragma once

#include <memory>
#include <optional>
#include <string>

#include "regions/profile.h"
#include "regions/vm.h"

namespace tierup::wire {
class ClientMessage;
}

namespace tierup::server {

/// Throws InvalidInput.
wire::ClientMessage parseClientMessage(const std::string& bytes);

/// What one session's messages have said so far, live or from a recording.
class ClientModel {
 public:
  /// Validates and applies the next message, and returns it if it is a request. Throws
  /// InvalidInput.
  std::optional<Request> apply(const wire::ClientMessage& message);

  /// In place of `apply`, for a description that is decoded already. The profile is empty.
  void describe(std::shared_ptr<const Vm> vm, std::shared_ptr<const std::string> description,
                Profile profile = {});

  /// The serialized VmDescription; null until it has come.
  [[nodiscard]] const std::shared_ptr<const std::string>& description() const {
    return description_;
  }
  [[nodiscard]] const Vm& vm() const { return *vm_; }
  [[nodiscard]] const Profile& profile() const { return profile_; }
  /// The name of a function that a request from `apply` names.
  [[nodiscard]] std::string functionName(const Request& request) const {
    return profile_.find(request.function)->unpackOutline().name;
  }

 private:
  std::shared_ptr<const std::string> description_;
  std::shared_ptr<const Vm> vm_ = std::make_shared<Vm>();
  Profile profile_;
};

}  // namespace tierup::server
