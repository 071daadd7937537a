// The VM's side of the conversation with the daemon: profiles and requests out, code in. It tells
// the policy what became of each request.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "clients/sdk/channel.h"
#include "clients/sdk/function.h"
#include "clients/sdk/regions.h"

namespace tierup::sdk {

class Session {
 public:
  explicit Session(tierup_vm& vm) : vm_(vm) {}

  /// False if enough requests are on their way, or if the daemon has failed a moment ago. Few may
  /// wait for the optimizer, so that the next is for whatever is hottest then.
  [[nodiscard]] bool hasRoom(bool isQuick) const;
  /// Sends the site's function, its callees and a request. Gives its id, or 0 with no daemon.
  uint64_t request(Site& site, bool acceptsFirstTier);
  /// Asks for a first-tier region's optimized code. 0 if the daemon no longer has its request.
  uint64_t promote(const InstalledRegion& region);
  /// Follows those two, once the site expects the reply. With TIERUP_WAIT, the reply comes here.
  void finishSending();
  /// Asks for a book of notes, unless it is on its way or there is no daemon.
  void recall(uint64_t book);
  /// It goes with the next request, or with the session's end.
  void sendNote(std::string_view message);
  /// Installs the replies that have come. Cheap enough to call often.
  void poll();
  [[nodiscard]] bool isWaiting() const { return !pending_.empty(); }
  [[nodiscard]] uint64_t replies() const { return replies_; }
  [[nodiscard]] bool isStalled() const;
  [[nodiscard]] const std::string& lastError() const { return lastError_; }
  /// Tells of a fault in the VM that only costs speed.
  void complain(const std::string& text);
  /// Follows each exit, so that `tierup ps` sees the count.
  void noteExit() {
    if (--exitsUntilPublished_ <= 0) [[unlikely]] {
      publishCounters();
    }
  }
  /// For a function that is about to be freed.
  void forget(Function& function);

 private:
  struct Pending {
    /// Null for a recall, and if its function was freed.
    Site* site;
    std::vector<FunctionVersion> functions;
    bool isQuick = true;
    /// For a recall.
    uint64_t book = 0;
  };

  [[nodiscard]] Duration now() const;
  bool connect();
  void publishCounters();
  uint64_t expect(Pending pending);
  /// One that is held goes with the next that is sent.
  void send(std::string_view message);
  void hold(std::string_view message);
  std::vector<FunctionVersion> sendWithCallees(Function& root);
  void sendIfChanged(Function& function, Function& root);
  void accept(std::string_view message);
  void install(Site& site, const Reply& reply, const Pending& pending);
  /// True if there is one, which ends the session for good.
  bool reportMistake();
  void refuse(Site& site, uint64_t request, std::string_view reason);
  void checkConnection();
  void disconnect(const std::string& reason, bool isForGood);
  void dropConnection();
  /// Makes no request for a while, which doubles until the daemon gives code again.
  void backOff(Duration first, Duration longest);

  tierup_vm& vm_;
  std::unique_ptr<Channel> channel_;
  /// Counts connections, from 1.
  uint32_t number_ = 0;
  uint64_t lastRequest_ = 0;
  uint64_t replies_ = 0;
  int32_t exitsUntilPublished_ = 0;
  std::map<uint64_t, Pending> pending_;
  /// How many of those wait for the optimizer.
  size_t slowPending_ = 0;
  /// Freed functions that the daemon still has. It hears of them with the next request, so that it
  /// has all that a program was running when that ends.
  std::vector<uint32_t> forgotten_;
  /// The last request or reply, and the same but for requests made while others were pending.
  Duration lastActivity_{};
  Duration lastProgress_{};
  Duration nextPoll_{};
  Duration nextRequest_{};
  Duration backOff_{};
  std::string lastError_;
};

}  // namespace tierup::sdk
