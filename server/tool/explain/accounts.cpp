#include "server/tool/explain/accounts.h"

#include "server/tool/explain/ranking.h"

namespace tierup::server::explain {

Accounts::Accounts(const std::map<Place, Times>& places, const Program& program) {
  std::map<uint32_t, PackageAccount> byPackage;
  std::map<Line, CallerAccount> byCaller;
  for (const auto& [place, times] : places) {
    const double amount = times.total();
    if (amount <= 0) {
      continue;
    }
    const uint32_t package = program.packageOf(place.line);
    PackageAccount& account = byPackage.try_emplace(package, PackageAccount{package}).first->second;
    account.times += times;
    account.lines[place.line] += amount;
    inLibraries += package != Packages::kOwn ? amount : 0;
    if (!place.caller) {
      uncharged += amount;
      continue;
    }
    CallerAccount& caller =
        byCaller.try_emplace(*place.caller, CallerAccount{*place.caller}).first->second;
    caller.total += amount;
    if (package != Packages::kOwn) {
      account.callers[caller.line] += amount;
      caller.packages[package] += amount;
      caller.lines[place.line] += amount;
    }
  }
  if (inLibraries == 0) {
    return;
  }
  for (auto& [package, account] : byPackage) {
    packages.push_back(std::move(account));
  }
  for (auto& [line, account] : byCaller) {
    callers.push_back(std::move(account));
  }
  rankBy(packages, [](const PackageAccount& account) { return account.times.total(); });
  rankBy(callers, &CallerAccount::total);
}

}  // namespace tierup::server::explain
