// The conclusions from a history, which the terminal and the page both show.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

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
};

/// The exits of all regions with one line and cause.
struct ExitGroup {
  Line line;
  std::string cause;
  /// It is for the VM's own work, and no guess was wrong.
  bool isInterrupt = false;
  uint64_t count = 0;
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
  /// Sentences on what was recorded, and how far it can be trusted.
  [[nodiscard]] std::vector<std::string> summary() const;

  const History& history;
  const Program& program;
  /// Otherwise times are the profile's estimate of work, in no unit.
  bool isSampled;
  Times times;
  std::map<Line, LineReport> lines;
  /// For each compile, its time and that of the C code that it called.
  std::vector<double> regionTimes;
  /// Most frequent first.
  std::vector<ExitGroup> exits;
  std::vector<InvalidationGroup> invalidations;
};

}  // namespace tierup::server::explain
