// A VM's session with the daemon, by way of the relay.
//
// No call here throws, raises a signal or changes errno, and only `wait` blocks. One thread at a
// time may use a Connection.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tierup::sdk {

class Connection {
 public:
  enum class Loss : uint8_t {
    /// Trying again later may help.
    Failed,
    /// The relay cannot be reached as things are set up.
    Misconfigured,
    /// The relay or the daemon will not serve this VM.
    Refused,
    /// A certificate is unfit. The user must hear of it, and it may be renewed at any time.
    Untrusted,
    /// This is a forked child. Nothing is wrong with the daemon.
    Forked,
  };

  /// The first `send` connects, and starts the relay if there is none.
  Connection();
  /// Requests that were sent still reach the daemon, and fill its cache.
  ~Connection();
  Connection(Connection&&) noexcept;
  Connection& operator=(Connection&&) noexcept;
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// Sends a serialized ClientMessage, or queues it if the relay is far behind.
  void send(std::string_view message);
  /// The same, but it may keep the message until the next `send`, to save a system call.
  void hold(std::string_view message);
  /// Sends what is queued, and returns a serialized Reply if a whole one has come.
  std::optional<std::string> receive();
  /// Blocks until a Reply comes or the session is lost, which five minutes of silence count as.
  std::optional<std::string> wait();
  /// Leaves the fields of tierup.proto's Report where the relay finds them.
  void publish(const std::array<uint64_t, 3>& counters);

  /// The session has ended for good. To go on, make a new Connection and send everything again.
  [[nodiscard]] bool isLost() const;
  /// Why the session is lost, in words.
  [[nodiscard]] const std::string& error() const;
  [[nodiscard]] Loss loss() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tierup::sdk
