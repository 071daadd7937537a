// The messages of a tiny VM, and a client that sends them.
#pragma once

#include <cstdint>
#include <string>

#include "clients/sdk/transport/connection.h"
#include "proto/tierup.pb.h"

namespace tierup::test {

/// A function that returns `local0 * factor + word symbol`.
struct Sample {
  /// All that tells two samples' code apart.
  int64_t factor = 12345;
  uint32_t id = 1;
  uint32_t symbol = 7;
  uint32_t position = 8;
  std::string name = "sample";
};

wire::ClientMessage descriptionMessage();
wire::ClientMessage functionMessage(const Sample& sample);
/// The request's id is the function's.
wire::ClientMessage requestMessage(uint32_t function, uint32_t offset = 0);

class Client {
 public:
  /// Sends the description.
  explicit Client(const wire::ClientMessage& description = descriptionMessage()) {
    send(description);
  }

  void send(const wire::ClientMessage& message) { connection.send(message.SerializeAsString()); }
  /// Sends the function and a request for it.
  void ask(const Sample& sample = {});
  /// Throws the connection's error if the session is lost.
  wire::Reply reply();
  wire::Reply compile(const Sample& sample = {});
  /// Waits for the session to end, and gives the reason.
  std::string awaitLoss();

  sdk::Connection connection;
};

}  // namespace tierup::test
