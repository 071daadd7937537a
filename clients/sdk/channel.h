// The way to a daemon, as a session uses it. Tests bring a scripted one.
#pragma once

#include <memory>

#include "clients/sdk/transport/connection.h"

namespace tierup::sdk {

/// Connection explains the calls.
class Channel {
 public:
  Channel() = default;
  virtual ~Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  virtual void send(std::string_view message) = 0;
  virtual void hold(std::string_view message) = 0;
  virtual std::optional<std::string> receive() = 0;
  virtual std::optional<std::string> wait() = 0;
  virtual void publish(const std::array<uint64_t, 3>& /*counters*/) {}
  /// Nothing while the session lasts.
  [[nodiscard]] virtual std::optional<Connection::Loss> loss() const = 0;
  [[nodiscard]] virtual std::string error() const = 0;
};

std::unique_ptr<Channel> dialRelay();

}  // namespace tierup::sdk
