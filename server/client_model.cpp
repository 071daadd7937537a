#include "server/client_model.h"

#include "proto/tierup.pb.h"
#include "regions/wire.h"

namespace tierup::server {

wire::ClientMessage parseClientMessage(const std::string& bytes) {
  wire::ClientMessage message;
  if (!message.ParseFromString(bytes)) {
    throw InvalidInput("ClientMessage: not valid protobuf, or a string is not UTF-8");
  }
  return message;
}

void ClientModel::describe(std::shared_ptr<const Vm> vm,
                           std::shared_ptr<const std::string> description, Profile profile) {
  vm_ = std::move(vm);
  description_ = std::move(description);
  profile_ = std::move(profile);
}

std::optional<Request> ClientModel::apply(const wire::ClientMessage& message) {
  if (message.has_description() == (description_ != nullptr)) {
    throw InvalidInput(description_ ? "description: a session has only one"
                                    : "description: must be a session's first message");
  }
  switch (message.kind_case()) {
    case wire::ClientMessage::kDescription:
      describe(std::make_shared<Vm>(decodeVm(message.description())),
               std::make_shared<std::string>(message.description().SerializeAsString()));
      break;
    case wire::ClientMessage::kFunction:
      tierup::apply(profile_, *vm_, message.function());
      break;
    case wire::ClientMessage::kCounts:
      tierup::apply(profile_, *vm_, message.counts());
      break;
    case wire::ClientMessage::kRequest:
      return decodeRequest(profile_, *vm_, message.request());
    case wire::ClientMessage::kForget:
      profile_.forget(message.forget());
      break;
    case wire::ClientMessage::kRecall:
    case wire::ClientMessage::kNote:
    case wire::ClientMessage::kPromote:
    case wire::ClientMessage::kReport:
      break;
    case wire::ClientMessage::KIND_NOT_SET:
      throw InvalidInput("kind: missing, or newer than this version");
  }
  return std::nullopt;
}

}  // namespace tierup::server
