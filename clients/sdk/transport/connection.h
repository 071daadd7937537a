// A VM's session with the daemon, by way of the relay.
//
// No call here throws, raises a signal or changes errno, and only `wait` blocks. One thread at a
// time may use a Connection.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tierup::sdk {

class Connection {
 public:
  /// Reads TIERUP_SERVER. The first `send` connects, and starts the relay if there is none.
  Connection();
  /// Requests that were sent still reach the daemon, and fill its cache.
  ~Connection();
  Connection(Connection&&) noexcept;
  Connection& operator=(Connection&&) noexcept;
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// Sends a serialized ClientMessage, or queues it if the socket is full.
  void send(std::string_view message);
  /// Sends what is queued, and returns a serialized Reply if a whole one has come.
  std::optional<std::string> receive();
  /// Blocks until a Reply comes or the session is lost, which five minutes of silence count as.
  std::optional<std::string> wait();

  /// The session has ended for good, or belongs to the process that this one was forked from. To
  /// go on, make a new Connection and send everything again.
  [[nodiscard]] bool isLost() const;
  /// Why the session is lost, in words.
  [[nodiscard]] const std::string& error() const;
  /// The session is lost for a reason that the user must hear of: trying again will not help.
  [[nodiscard]] bool isMisconfigured() const;
  /// The session is lost only because this process is a fork.
  [[nodiscard]] bool isInherited() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tierup::sdk
