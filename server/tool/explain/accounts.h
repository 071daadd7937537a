// Whose time it is: by package, and by the user's own line that it was spent for.
#pragma once

#include <map>
#include <vector>

#include "server/tool/explain/history.h"

namespace tierup::server::explain {

struct PackageAccount {
  uint32_t package = 0;
  /// At its own lines, without what they call in other packages.
  Times times;
  std::map<Line, double> lines;
  /// The user's lines that the time was spent for.
  std::map<Line, double> callers;
};

/// A line of the user's own, with the libraries' time up to the next such line.
struct CallerAccount {
  Line line;
  double total = 0;
  /// The part that is in libraries, by package and by line.
  std::map<uint32_t, double> packages;
  std::map<Line, double> lines;
};

struct Accounts {
  Accounts() = default;
  Accounts(const std::map<Place, Times>& places, const Program& program);

  /// Both are largest first, and empty if no library took time.
  std::vector<PackageAccount> packages;
  std::vector<CallerAccount> callers;
  double inLibraries = 0;
  /// The part of that with no line of the user's on the stack.
  double uncharged = 0;
};

}  // namespace tierup::server::explain
