#include "server/daemon/caller.h"

#include <fmt/format.h>
#include <grpc/grpc_security_constants.h>
#include <grpcpp/generic/async_generic_service.h>

#include <charconv>
#include <regex>

#include "clients/sdk/transport/ipc/grpc.h"

namespace tierup::server {
namespace {

constexpr size_t kLongestName = 200;

/// From "ipv4:192.0.2.1:4000" or "ipv6:%5B::1%5D:4000".
std::string hostOf(const std::string& peer) {
  static const std::regex kForm(R"(ipv.:(?:%5B|\[)?(.*?)(?:%5D|\])?:\d+)");
  std::smatch parts;
  return std::regex_match(peer, parts, kForm) ? parts[1] : peer;
}

/// Printable ASCII, which suits a terminal and a metric's label.
std::string plainText(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes.substr(0, kLongestName)) {
    text += byte >= ' ' && byte <= '~' ? std::string(1, static_cast<char>(byte))
                                       : fmt::format("\\{:02X}", byte);
  }
  return text;
}

}  // namespace

Caller callerOf(const grpc::GenericServerContext& context) {
  Caller caller;
  if (const auto process = context.client_metadata().find(ipc::kProcessHeader);
      process != context.client_metadata().end()) {
    std::from_chars(process->second.begin(), process->second.end(), caller.process);
  }
  const std::shared_ptr<const grpc::AuthContext> peer = context.auth_context();
  if (!peer || peer->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME).empty()) {
    return caller;
  }
  caller.tenant = "tls";
  std::string names;
  for (const char* property : {GRPC_X509_SUBJECT_PROPERTY_NAME, GRPC_X509_SAN_PROPERTY_NAME}) {
    caller.tenant += ';';
    for (const grpc::string_ref& value : peer->FindPropertyValues(property)) {
      const std::string_view name(value.data(), value.size());
      caller.tenant += fmt::format(" {:?}", name);
      names.append(names.empty() ? "" : ",").append(name);
    }
  }
  caller.tenantName = plainText(names);
  caller.address = hostOf(context.peer());
  return caller;
}

}  // namespace tierup::server
