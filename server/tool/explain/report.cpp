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
  }

 private:
  void addTimes(Line line, const Times& times) {
    for (size_t activity = 0; activity < times.amounts.size(); ++activity) {
      report_.lines[line].times.amounts[activity] += times.amounts[activity];
      report_.times.amounts[activity] += times.amounts[activity];
    }
  }
  void addNote(Line line, Note::Kind kind, std::string text) {
    report_.lines[line].notes.insert({kind, sentence(std::move(text))});
  }

  void addCompile(size_t index, bool isLastOfSite) {
    const Compile& compile = history_.compiles[index];
    const RegionView view(compile);
    double& total = report_.regionTimes.emplace_back();
    if (report_.isSampled || (isLastOfSite && !compile.region.empty())) {
      for (const auto& [line, heat] :
           (report_.isSampled ? sampledHeat : profiledHeat)(view, program_)) {
        addTimes(line, heat.times);
        total += heat.times.total();
        for (const auto& [helper, seconds] : heat.helpers) {
          report_.lines[line].helpers[helper] += seconds;
        }
      }
    }
    // A region that took no time says nothing about the program's speed.
    if (total > 0) {
      addRefusedCalls(view);
    }
    for (const auto& [number, exit] : compile.exits) {
      const Line line = program_.lineOf(exit.spot);
      ExitGroup& group = exits_[{line, causeOfExit(view, program_, exit)}];
      group.isInterrupt = exit.kind == ExitKind::Interrupt;
      group.count += exit.count;
      group.compiles.insert(index);
      group.functions.insert({exit.spot.function, compile.site.function});
    }
    if (compile.fate == Fate::Invalidated) {
      InvalidationGroup& group = invalidations_[compile.cause];
      group.assumedAt.merge(linesThatAssumed(view, program_));
      group.compiles.insert(index);
      group.seconds += compile.secondsAfterInvalidation;
    }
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
    for (const auto& [line, times] : history_.lineTimes) {
      addTimes(line, times);
    }
    Times unplaced = history_.unplaced;
    double exits = 0;
    for (const ExitGroup& group : report_.exits) {
      exits += static_cast<double>(group.count);
    }
    // One exit costs about as much as another.
    const double exitSeconds = exits > 0 ? std::exchange(unplaced[Activity::Exits], 0) : 0;
    for (const ExitGroup& group : report_.exits) {
      Times times;
      times[Activity::Exits] =
          exitSeconds * static_cast<double>(group.count) / std::max(exits, 1.0);
      addTimes(group.line, times);
    }
    for (size_t activity = 0; activity < unplaced.amounts.size(); ++activity) {
      report_.times.amounts[activity] += unplaced.amounts[activity];
    }
  }

  Report& report_;
  const History& history_;
  const Program& program_;
  std::map<std::pair<Line, std::string>, ExitGroup> exits_;
  std::map<std::string, InvalidationGroup> invalidations_;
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
