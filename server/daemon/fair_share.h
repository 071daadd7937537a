// Whose turn it is, where tenants share some workers or threads.
//
// The next is the tenant that holds the fewest, and of those the one that has had the least time.
// Time away earns no credit. Work cannot be interrupted, so beyond the `slots` there is a spare one
// for a tenant that holds none: it never waits behind another tenant's flood of long jobs.
// Slots compete for the CPU too, so a tenant leaves one unused while another has lately had one.
#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>

namespace tierup::server {

/// Not thread-safe.
class FairShare {
 public:
  using Clock = std::chrono::steady_clock;

  /// No tenant holds more than the quota.
  FairShare(size_t slots, size_t quota, Clock::time_point (*now)() = Clock::now)
      : slots_(slots), quota_(quota), now_(now) {}

  /// Of a map by tenant, the entry whose turn it is among those that `hasWork`; or else its end.
  template <typename Lines, typename HasWork>
  auto choose(Lines& lines, const HasWork& hasWork) const {
    auto chosen = lines.end();
    std::optional<Rank> best;
    for (auto line = lines.begin(); line != lines.end(); ++line) {
      const std::optional<Rank> rank = hasWork(line->second) ? rankOf(line->first) : std::nullopt;
      if (rank && (!best || *rank < *best)) {
        best = rank;
        chosen = line;
      }
    }
    return chosen;
  }

  void start(const std::string& tenant);
  void finish(const std::string& tenant, double time);

 private:
  struct Account {
    size_t held = 0;
    double used = 0;
  };
  using Rank = std::pair<size_t, double>;

  /// Nothing if the tenant must wait.
  [[nodiscard]] std::optional<Rank> rankOf(const std::string& tenant) const;

  size_t slots_;
  size_t quota_;
  Clock::time_point (*now_)();
  size_t held_ = 0;
  /// The last tenant to start, and until when it and those before it count as being about.
  std::string latest_;
  Clock::time_point latestUntil_;
  Clock::time_point othersUntil_;
  /// What the last to start had used. Nobody counts as having used less.
  double floor_ = 0;
  std::map<std::string, Account> accounts_;
};

/// A limit that tenants share, which each may reach while it is alone. Once it is reached, only
/// those with less than an equal part get more.
struct SharedLimit {
  size_t total;
  size_t quota;

  /// `tenants` includes the one that asks.
  [[nodiscard]] bool admits(size_t ownCount, size_t totalCount, size_t tenants) const {
    return ownCount < quota && (totalCount < total || ownCount < total / tenants);
  }
};

}  // namespace tierup::server
