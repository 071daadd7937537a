// All that a recording says happened, before any conclusion is drawn.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "regions/select.h"
#include "server/tool/explain/program.h"

namespace tierup::server::explain {

enum class Activity : uint8_t { Native, Runtime, Library, Collector, Interpreter, Exits, Jit };
inline constexpr std::array kActivityNames{"native code",       "the VM's runtime",
                                           "library functions", "garbage collection",
                                           "the interpreter",   "exits",
                                           "the JIT's own work"};

/// An amount for each value of an enumeration.
template <typename Key, size_t Size>
struct Tally {
  std::array<double, Size> amounts{};

  double& operator[](Key key) { return amounts[static_cast<size_t>(key)]; }
  double operator[](Key key) const { return amounts[static_cast<size_t>(key)]; }
  [[nodiscard]] double total() const { return std::reduce(amounts.begin(), amounts.end()); }
  [[nodiscard]] Key largest() const {
    return static_cast<Key>(std::ranges::max_element(amounts) - amounts.begin());
  }
};
/// In seconds.
using Times = Tally<Activity, kActivityNames.size()>;

/// How a function stood when the interpreter ran it.
enum class Phase : uint8_t { Profiling, Waiting, Invalidated, Compiled };
using PhaseTimes = Tally<Phase, 4>;

struct Exit {
  ExitKind kind{};
  Spot spot;
  /// The leaf type in each slot, at its first run.
  std::vector<uint32_t> types;
  uint64_t count = 0;
};

/// Samples in C code that a region had called.
struct Callout {
  /// Those with the address of the function that was called; none if it is no helper's.
  std::vector<uint32_t> helpers;
  /// The VM's position, which is stale unless the call was a `call_vm`.
  std::optional<Line> line;
  bool isInLibrary = false;

  bool operator<(const Callout& other) const {
    return std::tie(helpers, line, isInLibrary) <
           std::tie(other.helpers, other.line, other.isInLibrary);
  }
};

/// A request, and what became of it.
struct Compile {
  enum class Fate : uint8_t { Unanswered, Refused, Failed, Live, Replaced, Invalidated, Evicted };

  std::shared_ptr<const Vm> vm;
  std::shared_ptr<const std::string> description;
  Spot site;
  uint64_t moment = 0;
  /// Its region is empty: thousands of them fit in memory only as encodeRegion's bytes.
  Selection selection;
  /// Empty if none could be selected.
  std::string region;

  Fate fate = Fate::Unanswered;
  /// Why it was refused, failed or was invalidated.
  std::string cause;
  uint32_t deadSymbol = 0;
  uint64_t bytes = 0;
  bool isFromCache = false;
  std::map<uint32_t, Exit> exits;
  double nativeSeconds = 0;
  std::map<Callout, double> callouts;
  /// What its function spent in the interpreter between its invalidation and the site's next code.
  double secondsAfterInvalidation = 0;
};

struct History {
  std::string vmName;
  /// False for a recording of messages alone.
  bool hasJournal = false;
  Program program;
  /// In the order of `tierup compile --request`.
  std::vector<Compile> compiles;
  /// Why the VM last lost its daemon.
  std::string disconnection;

  uint64_t samples = 0;
  double secondsBeforeSamples = 0;
  /// The time outside regions and what they call: by line, and with no known line.
  std::map<Line, Times> lineTimes;
  Times unplaced;
  std::map<uint32_t, PhaseTimes> interpreted;
};

/// Selects each request's region again, as a daemon with these options did. Errors are thrown, and
/// name the file.
History readHistory(const std::string& path, const RegionOptions& options);

}  // namespace tierup::server::explain
