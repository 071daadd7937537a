// The conclusions from a history, which the terminal and the page both show.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "server/tool/explain/accounts.h"
#include "server/tool/explain/heat.h"
#include "server/tool/explain/history.h"

namespace tierup::server::explain {

/// Something that makes a line slower than it could be.
struct Note {
  enum class Kind : uint8_t { Unstable, NotInlined, Cost, Exit, Invalidation };
  Kind kind{};
  std::string text;

  bool operator<(const Note& other) const {
    return std::tie(kind, text) < std::tie(other.kind, other.text);
  }
};

struct LineReport : Heat {
  std::set<Note> notes;
  /// For a library's line, the user's lines that its time was spent for.
  std::map<Line, double> callers;
};

/// The exits of all regions with one line and cause.
struct ExitGroup {
  Line line;
  std::string cause;
  uint64_t count = 0;
  /// In a library, the user's lines that were running when each exit was first taken.
  std::set<Line> callers;
  std::set<size_t> compiles;
  /// The functions whose frames it leaves to the interpreter.
  std::set<uint32_t> functions;
};

/// The invalidations with one cause.
struct InvalidationGroup {
  std::string cause;
  std::set<Line> assumedAt;
  std::set<size_t> compiles;
  double seconds = 0;
};

struct Report {
  explicit Report(const History& recorded);

  [[nodiscard]] double shareOf(double amount) const {
    return amount > 0 ? amount / times.total() : 0;
  }
  /// Hottest first.
  [[nodiscard]] std::vector<Line> linesByHeat() const;
  /// "a (12%), b (3%) and c (1%)", for the largest amounts.
  [[nodiscard]] std::string largest(const std::map<std::string, double>& amounts) const;
  [[nodiscard]] std::string largest(const std::map<Line, double>& amounts) const;
  [[nodiscard]] std::string largestPackages(const std::map<uint32_t, double>& amounts) const;
  /// Sentences on where the time went.
  [[nodiscard]] std::vector<std::string> detailsOf(const CallerAccount& account) const;
  [[nodiscard]] std::vector<std::string> detailsOf(const PackageAccount& account) const;
  /// Sentences on what was recorded, and how far it can be trusted.
  [[nodiscard]] std::vector<std::string> summary() const;

  const History& history;
  const Program& program;
  /// Otherwise times are the profile's estimate of work, in no unit.
  bool isSampled;
  Times times;
  std::map<Line, LineReport> lines;
  Accounts accounts;
  /// For each compile, its time and that of the C code that it called.
  std::vector<double> regionTimes;
  /// Most frequent first.
  std::vector<ExitGroup> exits;
  std::vector<InvalidationGroup> invalidations;
};

}  // namespace tierup::server::explain
