#include "server/tool/explain/report.h"

#include <fmt/format.h>

#include "regions/print.h"
#include "server/tool/explain/causes.h"
#include "server/tool/explain/ranking.h"
#include "server/tool/explain/words.h"

namespace tierup::server::explain {
namespace {

using Fate = Compile::Fate;

/// With fewer, one sample would be a finding.
constexpr uint64_t kFewestSamples = 20;
constexpr size_t kMostExamples = 3;

class Builder {
 public:
  explicit Builder(Report& report)
      : report_(report), history_(report.history), program_(report.program) {}

  void run() {
    std::map<Spot, size_t> lastOfSite;
    for (size_t index = 0; index < history_.compiles.size(); ++index) {
      lastOfSite[history_.compiles[index].site] = index;
    }
    for (size_t index = 0; index < history_.compiles.size(); ++index) {
      addCompile(index, lastOfSite[history_.compiles[index].site] == index);
    }
    addObservations();
    addExits();
    addInvalidations();
    if (report_.isSampled) {
      addOtherSamples();
    }
    report_.accounts = Accounts(places_, program_);
  }

 private:
  void addTimes(const Place& place, const Times& times) {
    LineReport& line = report_.lines[place.line];
    line.times += times;
    if (place.caller && *place.caller != place.line) {
      line.callers[*place.caller] += times.total();
    }
    places_[place] += times;
    report_.times += times;
  }
  void addNote(Line line, Note::Kind kind, std::string text) {
    report_.lines[line].notes.insert({kind, sentence(std::move(text))});
  }

  void addCompile(size_t index, bool isLastOfSite) {
    const Compile& compile = history_.compiles[index];
    const RegionView view(compile);
    double& total = report_.regionTimes.emplace_back();
    if (report_.isSampled || (isLastOfSite && !compile.region.empty())) {
      for (const auto& [place, heat] :
           (report_.isSampled ? sampledHeat : profiledHeat)(view, program_)) {
        addTimes(place, heat.times);
        total += heat.times.total();
        for (const auto& [helper, seconds] : heat.helpers) {
          report_.lines[place.line].helpers[helper] += seconds;
        }
      }
    }
    // A region that took no time says nothing about the program's speed.
    if (total > 0) {
      addRefusedCalls(view);
    }
    for (const auto& [key, exit] : compile.exits) {
      if (exit.isHandover()) {
        handovers_ += static_cast<double>(exit.count);
      } else {
        addExit(view, index, exit);
      }
    }
    if (compile.fate == Fate::Invalidated) {
      InvalidationGroup& group = invalidations_[compile.cause];
      group.assumedAt.merge(linesThatAssumed(view, program_));
      group.compiles.insert(index);
      group.seconds += compile.secondsAfterInvalidation;
    }
  }

  void addExit(const RegionView& view, size_t index, const Exit& exit) {
    const Line line = program_.lineOf(exit.spot);
    ExitGroup& group = exits_[{line, causeOfExit(view, program_, exit)}];
    group.count += exit.count;
    group.compiles.insert(index);
    group.functions.insert({exit.spot.function, view.compile().site.function});
    if (exit.caller && *exit.caller != line) {
      group.callers.insert(*exit.caller);
    }
    exitsByPlace_[{line, exit.caller}] += static_cast<double>(exit.count);
  }

  void addRefusedCalls(const RegionView& view) {
    for (const InlineDecision& call : view.compile().selection.decisions) {
      if (call.verdict != InlineVerdict::Inlined) {
        addNote(program_.lineOf(view.spotOf(call)), Note::Kind::NotInlined,
                fmt::format("{} is not inlined: {}",
                            program_.functions().contains(call.callee) ? program_.title(call.callee)
                                                                       : "a callee",
                            reasonFor(call.verdict)));
      }
    }
  }

  void addObservations() {
    for (const auto& [id, function] : program_.functions()) {
      for (const auto& [offset, operation] : function.operations) {
        const Line line = program_.lineOf({id, offset});
        // The classes of operands say what their types do.
        for (const tierup_aspect aspect : {TIERUP_ASPECT_TARGET, TIERUP_ASPECT_OPERANDS}) {
          if (const std::vector<std::string> cases = operation.met(aspect); cases.size() > 1) {
            addNote(line, Note::Kind::Unstable, operation.name + " meets " + listed(cases));
            break;
          }
        }
        for (const Operation::Case& each : operation.cases) {
          if (each.isCurrent && each.aspect == TIERUP_ASPECT_COST) {
            addNote(line, Note::Kind::Cost, operation.name + " " + each.text);
          } else if (each.isCurrent && each.aspect == TIERUP_ASPECT_NOT_INLINED) {
            addNote(line, Note::Kind::NotInlined, each.text);
          }
        }
      }
    }
  }

  void addExits() {
    for (auto& [key, group] : exits_) {
      std::tie(group.line, group.cause) = key;
      addNote(group.line, Note::Kind::Exit, counted(group.count, "exit") + ": " + group.cause);
      report_.exits.push_back(std::move(group));
    }
    rankBy(report_.exits, &ExitGroup::count);
  }

  void addInvalidations() {
    for (auto& [cause, group] : invalidations_) {
      group.cause = cause.empty() ? "an assumption of the code stopped holding" : cause;
      for (const Line line : group.assumedAt) {
        addNote(line, Note::Kind::Invalidation, "Its code was dropped when " + group.cause);
      }
      report_.invalidations.push_back(std::move(group));
    }
    rankBy(report_.invalidations,
           [](const auto& group) { return std::pair(group.seconds, group.compiles.size()); });
  }

  void addOtherSamples() {
    for (const auto& [place, times] : history_.placeTimes) {
      addTimes(place, times);
    }
    Times unplaced = history_.unplaced;
    double runs = handovers_;
    for (const auto& [place, count] : exitsByPlace_) {
      runs += count;
    }
    if (runs > 0) {
      // One exit costs about as much as another, or as a handover.
      const double each = std::exchange(unplaced[Activity::Exits], 0) / runs;
      unplaced[Activity::Jit] += each * handovers_;
      for (const auto& [place, count] : exitsByPlace_) {
        Times times;
        times[Activity::Exits] = each * count;
        addTimes(place, times);
      }
    }
    report_.times += unplaced;
  }

  Report& report_;
  const History& history_;
  const Program& program_;
  std::map<std::pair<Line, std::string>, ExitGroup> exits_;
  std::map<std::string, InvalidationGroup> invalidations_;
  std::map<Place, Times> places_;
  std::map<Place, double> exitsByPlace_;
  double handovers_ = 0;
};

}  // namespace

Report::Report(const History& recorded)
    : history(recorded), program(recorded.program), isSampled(recorded.samples >= kFewestSamples) {
  Builder(*this).run();
}

std::vector<Line> Report::linesByHeat() const {
  std::vector<Line> hot;
  for (const auto& [line, report] : lines) {
    if (report.times.total() > 0) {
      hot.push_back(line);
    }
  }
  rankBy(hot, [&](Line line) { return lines.at(line).times.total(); });
  return hot;
}

std::string Report::largest(const std::map<std::string, double>& amounts) const {
  std::vector<std::pair<std::string, double>> sorted(amounts.begin(), amounts.end());
  rankBy(sorted, [](auto& entry) { return entry.second; });
  std::vector<std::string> items;
  for (const auto& [name, amount] : sorted) {
    if (items.size() < kMostExamples && amount > 0) {
      items.push_back(fmt::format("{} ({})", name, percent(shareOf(amount))));
    }
  }
  return listed(items);
}

std::string Report::largest(const std::map<Line, double>& amounts) const {
  std::map<std::string, double> named;
  for (const auto& [line, amount] : amounts) {
    named[program.label(line)] += amount;
  }
  return largest(named);
}

std::string Report::largestPackages(const std::map<uint32_t, double>& amounts) const {
  std::map<std::string, double> named;
  for (const auto& [package, amount] : amounts) {
    named[program.packages().nameOf(package)] += amount;
  }
  return largest(named);
}

std::vector<std::string> Report::detailsOf(const CallerAccount& account) const {
  std::vector<std::string> details;
  addList(details, "In", largestPackages(account.packages));
  addList(details, "Most is at", largest(account.lines));
  return details;
}

std::vector<std::string> Report::detailsOf(const PackageAccount& account) const {
  std::map<std::string, double> activities;
  for (size_t activity = 0; isSampled && activity < kActivityNames.size(); ++activity) {
    activities[kActivityNames[activity]] = account.times.amounts[activity];
  }
  std::vector<std::string> details;
  addList(details, "In", largest(activities));
  addList(details, "Most is at", largest(account.lines));
  addList(details, "Called from", largest(account.callers));
  return details;
}

std::vector<std::string> Report::summary() const {
  std::set<Spot> sites;
  for (const Compile& compile : history.compiles) {
    sites.insert(compile.site);
  }
  const std::string requests = fmt::format("{} for {}", counted(history.compiles.size(), "request"),
                                           counted(sites.size(), "site"));
  if (!history.hasJournal) {
    return {sentence(requests),
            "This recording has no source, samples, exits or invalidations. Percentages are "
            "shares of the profiled work, not of time."};
  }
  uint64_t exitCount = 0;
  for (const ExitGroup& group : exits) {
    exitCount += group.count;
  }
  const auto installed =
      std::ranges::count_if(history.compiles, [](auto& c) { return c.bytes > 0; });
  const auto dropped = std::ranges::count(history.compiles, Fate::Invalidated, &Compile::fate);
  const std::string counts =
      fmt::format("{}, {} installed, {}, {}.", requests, counted(installed, "region"),
                  counted(exitCount, "exit"), counted(dropped, "invalidation"));
  if (!isSampled) {
    return {counts,
            fmt::format("With {}, percentages are shares of the profiled work, not of time.",
                        counted(history.samples, "sample"))};
  }
  return {
      fmt::format("{:.2f} s of CPU time in {}, after {:.2f} s in which nothing was hot.",
                  times.total(), counted(history.samples, "sample"), history.secondsBeforeSamples),
      counts};
}

}  // namespace tierup::server::explain
