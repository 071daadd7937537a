// The VM's side of the conversation with the daemon: profiles and requests out, code in.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clients/sdk/function.h"
#include "clients/sdk/regions.h"
#include "clients/sdk/transport/connection.h"
#include "clients/sdk/warm_start.h"

namespace tierup::sdk {

class Session {
 public:
  explicit Session(tierup_vm& vm) : vm_(vm) {}

  /// Sends the site's function, its callees and a request. In eager mode, also waits for the code.
  /// False if that must wait: enough requests are on their way, or there is no daemon.
  bool request(Site& site);
  /// The same, with the profiles of the site's note. False if it has none that can be used now.
  bool requestFromNote(Site& site);
  /// Installs the replies that have come. Cheap enough to call often.
  void poll();
  [[nodiscard]] bool isWaiting() const { return !pending_.empty(); }
  [[nodiscard]] bool isStalled() const;
  [[nodiscard]] const std::string& lastError() const { return lastError_; }
  /// For a function that is about to be freed.
  void forget(Function& function);

 private:
  using Clock = std::chrono::steady_clock;

  struct Pending {
    /// Null for a recall, and if its function was freed.
    Site* site;
    std::vector<FunctionVersion> functions;
  };

  bool connect(const Function& hot);
  void ask(Site& site, bool leavesNote);
  void maybeAwaitReply();
  void send(std::string_view message);
  std::vector<FunctionVersion> sendWithCallees(Function& root);
  void sendIfChanged(Function& function);
  void accept(std::string_view message);
  /// True if there is one, which ends the session for good.
  bool reportMistake();
  void refuse(Site& site, uint64_t request, std::string_view reason);
  void checkConnection();
  void disconnect(const std::string& reason, bool isForGood);
  void dropConnection();
  void wakeIfRoom() const;

  tierup_vm& vm_;
  std::optional<Connection> connection_;
  WarmStart warmStart_;
  /// Counts connections, from 1.
  uint32_t number_ = 0;
  uint64_t lastRequest_ = 0;
  std::map<uint64_t, Pending> pending_;
  /// The last reply, or the request that ended a time with none pending.
  Clock::time_point lastProgress_;
  Clock::time_point nextPoll_;
  Clock::time_point nextConnect_;
  Clock::duration reconnectDelay_{};
  std::string lastError_;
};

}  // namespace tierup::sdk
