#include "server/daemon/fair_share.h"

#include <algorithm>

namespace tierup::server {

std::optional<FairShare::Rank> FairShare::rankOf(const std::string& tenant) const {
  const auto found = accounts_.find(tenant);
  const Account account = found != accounts_.end() ? found->second : Account();
  const bool hasCompany = now_() < (tenant == latest_ ? othersUntil_ : latestUntil_);
  const size_t most = hasCompany ? std::min(quota_, std::max<size_t>(slots_, 2) - 1) : quota_;
  const bool mayStart = account.held < most && held_ < slots_ + (account.held == 0 ? 1 : 0);
  return mayStart ? std::optional(Rank(account.held, std::max(account.used, floor_)))
                  : std::nullopt;
}

void FairShare::start(const std::string& tenant) {
  if (std::exchange(latest_, tenant) != tenant) {
    othersUntil_ = latestUntil_;
  }
  latestUntil_ = now_() + std::chrono::seconds(1);
  Account& account = accounts_[tenant];
  floor_ = account.used = std::max(account.used, floor_);
  ++account.held;
  ++held_;
}

void FairShare::finish(const std::string& tenant, double time) {
  Account& account = accounts_.at(tenant);
  account.used += time;
  --account.held;
  --held_;
  // Tenants that come only once never raise the floor.
  constexpr size_t kMostAccounts = 1000;
  const bool isCrowded = accounts_.size() > kMostAccounts;
  std::erase_if(accounts_, [&](const auto& each) {
    return each.second.held == 0 && (each.second.used <= floor_ || isCrowded);
  });
}

}  // namespace tierup::server
