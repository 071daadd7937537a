#include "clients/sdk/channel.h"

namespace tierup::sdk {
namespace {

class RelayChannel : public Channel {
 public:
  void send(std::string_view message) override { connection_.send(message); }
  void hold(std::string_view message) override { connection_.hold(message); }
  std::optional<std::string> receive() override { return connection_.receive(); }
  std::optional<std::string> wait() override { return connection_.wait(); }
  void publish(const std::array<uint64_t, 3>& counters) override { connection_.publish(counters); }
  [[nodiscard]] std::optional<Connection::Loss> loss() const override {
    return connection_.isLost() ? std::optional(connection_.loss()) : std::nullopt;
  }
  [[nodiscard]] std::string error() const override { return connection_.error(); }

 private:
  Connection connection_;
};

}  // namespace

std::unique_ptr<Channel> dialRelay() { return std::make_unique<RelayChannel>(); }

}  // namespace tierup::sdk
