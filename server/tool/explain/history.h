// All that a recording says happened, before any conclusion is drawn.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "regions/select.h"
#include "server/tool/explain/program.h"
#include "server/tool/options.h"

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
  Tally& operator+=(const Tally& other) {
    std::ranges::transform(amounts, other.amounts, amounts.begin(), std::plus());
    return *this;
  }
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

/// The runs of an exit that the VM gave one cause for.
struct Exit {
  using Key = std::tuple<uint32_t, int, std::string>;

  ExitKind kind{};
  Spot spot;
  /// The leaf type in each slot, at its first run.
  std::vector<uint32_t> types;
  tierup_reason reason{};
  std::string cause;
  /// These are as of its first run too.
  Caller caller;
  bool wasInvalidated = false;
  uint64_t count = 0;

  /// It is how the frame normally ends, so no report calls it an exit.
  [[nodiscard]] bool isHandover() const { return reason == TIERUP_REASON_HANDOVER; }
};

/// Samples in C code that a region had called.
struct Callout {
  /// Those with the address of the function that was called; none if it is no helper's.
  std::vector<uint32_t> helpers;
  /// The VM's position, which is stale unless the call was a `call_vm`.
  std::optional<Line> line;
  bool isInLibrary = false;
  Caller caller;

  bool operator<(const Callout& other) const {
    return std::tie(helpers, line, isInLibrary, caller) <
           std::tie(other.helpers, other.line, other.isInLibrary, other.caller);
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
  std::map<Exit::Key, Exit> exits;
  std::map<Caller, double> nativeSeconds;
  std::map<Callout, double> callouts;
  /// What its function spent in the interpreter between its invalidation and the site's next code.
  double secondsAfterInvalidation = 0;
};

/// What the samples say, besides what each Compile has.
struct Samples {
  uint64_t samples = 0;
  double secondsBeforeSamples = 0;
  /// The time outside regions and what they call: by place, and with no known line.
  std::map<Place, Times> placeTimes;
  Times unplaced;
  /// The interpreter's time in functions that were not warm: in all, and by package where known.
  double coldSeconds = 0;
  std::map<uint32_t, double> coldPackages;
  /// And in each function that was.
  std::map<uint32_t, PhaseTimes> interpreted;
};

struct History : Samples {
  Program program;
  std::string vmName;
  /// False for a recording of messages alone.
  bool hasJournal = false;
  /// In the order of `tierup compile --request`.
  std::vector<Compile> compiles;
  /// Why the VM last lost its daemon.
  std::string disconnection;
};

/// Selects each request's region again, as a daemon with these options did. Errors are thrown, and
/// name the file.
History readHistory(const ExplainOptions& options);

}  // namespace tierup::server::explain
