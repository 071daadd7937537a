#include "server/tool/explain/findings.h"

#include <fmt/format.h>

#include "server/tool/explain/balance.h"
#include "server/tool/explain/ranking.h"
#include "server/tool/explain/words.h"

namespace tierup::server::explain {
namespace {

using Fate = Compile::Fate;

/// The share at which one line or function is a finding, and at which scattered costs are.
constexpr double kNotable = 0.03;
constexpr double kNotableInAll = 0.08;
/// An exit that ran less often was cured by the next compile, or is rare.
constexpr uint64_t kFrequentExit = 1000;
constexpr size_t kMostExamples = 3;

class Finder {
 public:
  explicit Finder(const Report& report)
      : report_(report), history_(report.history), program_(report.program) {}

  std::vector<Finding> run() {
    if (report_.isSampled) {
      findInterpretedFunctions();
      findInvalidations();
    }
    for (const Line line : report_.linesByHeat()) {
      findSlowLine(line, report_.lines.at(line));
    }
    findScattered(Activity::Library, "Library functions run as they do without the JIT");
    findScattered(Activity::Runtime, "Native code calls the VM's runtime in many places");
    findScattered(Activity::Exits, "Native code keeps exiting, in many places");
    findLibraries();
    findCollections();
    findPlainNativeCode();
    rankBy(findings_, &Finding::share);
    findLoss();
    findFailures();
    if (findings_.empty()) {
      findings_.push_back(
          {0, history_.compiles.empty() ? "Nothing got hot" : "Nothing stands out"});
    }
    return std::move(findings_);
  }

 private:
  [[nodiscard]] double shareOf(double amount) const { return report_.shareOf(amount); }

  template <typename Key>
  void addLargest(Finding& finding, std::string_view lead,
                  const std::map<Key, double>& amounts) const {
    addList(finding.details, lead, report_.largest(amounts));
  }

  [[nodiscard]] std::vector<std::string> whyInterpreted(uint32_t id, Phase phase) const {
    const std::set<std::string>& remarks = program_.function(id).remarks;
    std::vector<std::string> reasons(remarks.begin(), remarks.end());
    for (const ExitGroup& group : report_.exits) {
      if (group.count >= kFrequentExit && group.functions.contains(id) &&
          reasons.size() < kMostExamples) {
        reasons.push_back(fmt::format("{} at {}: {}", counted(group.count, "exit"),
                                      program_.label(group.line), group.cause));
      }
    }
    if (reasons.empty()) {
      reasons.emplace_back(
          phase == Phase::Compiled
              ? "It has native code, but not for this part, or not yet for all its loops."
          : phase == Phase::Waiting
              ? "It was waiting for its code."
              : "It had not yet run often enough to ask for code, or was waiting for its turn.");
    }
    return reasons;
  }

  [[nodiscard]] std::map<Line, double> interpretedLines(uint32_t id) const {
    const SourceFunction& function = program_.function(id);
    std::map<Line, double> lines;
    for (const SourceFunction::Instruction& instruction : function.instructions) {
      const Line line{function.start.file, instruction.line};
      if (const auto found = report_.lines.find(line); found != report_.lines.end()) {
        lines[line] = found->second.times[Activity::Interpreter];
      }
    }
    return lines;
  }

  void findInterpretedFunctions() {
    double warming = 0;
    std::map<std::string, double> warmingFunctions;
    std::map<std::string, double> otherFunctions;
    double others = 0;
    for (auto [id, phases] : history_.interpreted) {
      // findInvalidations has this time.
      phases[Phase::Invalidated] = 0;
      if (shareOf(phases.total()) >= kNotable) {
        findings_.push_back({shareOf(phases.total()),
                             sentenceStart(program_.title(id)) + " runs in the interpreter",
                             program_.function(id).start, whyInterpreted(id, phases.largest())});
        addLargest(findings_.back(), "Most is at", interpretedLines(id));
        continue;
      }
      warming += warmingFunctions[program_.title(id)] = phases.total() - phases[Phase::Compiled];
      others += otherFunctions[program_.title(id)] = phases[Phase::Compiled];
    }
    const double jit = report_.times[Activity::Jit];
    if (shareOf(warming + jit) >= kNotableInAll) {
      Finding& finding = findings_.emplace_back(
          Finding{shareOf(warming + jit),
                  "Much of the run is warm-up",
                  std::nullopt,
                  {fmt::format("{} is interpreted before its code arrives, and {} is the JIT's own "
                               "work. A later run on the same daemon starts warm.",
                               percent(shareOf(warming)), percent(shareOf(jit)))}});
      addLargest(finding, "Most is in", warmingFunctions);
    }
    if (shareOf(others) >= kNotableInAll) {
      addLargest(findings_.emplace_back(Finding{
                     shareOf(others), "Many functions with native code still run interpreted"}),
                 "Most is in", otherFunctions);
    }
    if (const double cold = shareOf(history_.coldSeconds); cold >= kNotableInAll) {
      findings_.push_back({cold,
                           "Code that never got warm runs in the interpreter",
                           std::nullopt,
                           {"None of it runs often enough to be profiled."}});
      if (!report_.accounts.packages.empty()) {
        addList(findings_.back().details, "Most is in",
                report_.largestPackages(history_.coldPackages));
      }
    }
  }

  static std::string sentenceStart(const std::string& title) {
    return title.starts_with("the function at ") ? "T" + title.substr(1) : title;
  }

  void findInvalidations() {
    for (const InvalidationGroup& group : report_.invalidations) {
      if (shareOf(group.seconds) >= kNotable) {
        findings_.push_back(
            {shareOf(group.seconds),
             "Code was dropped when " + group.cause,
             group.assumedAt.empty() ? std::nullopt : std::optional(*group.assumedAt.begin()),
             {fmt::format("The interpreter took over from {} until new code arrived.",
                          counted(group.compiles.size(), "region"))}});
      }
    }
  }

  /// Empty if the line is plain native code.
  static std::string faultOf(const LineReport& line, const Times& compiled) {
    const auto has = [&](Note::Kind kind) {
      return std::ranges::count(line.notes, kind, &Note::kind) != 0;
    };
    const Activity most = compiled.largest();
    if (most == Activity::Library) {
      return "spends its time in a library function";
    }
    if (most == Activity::Exits) {
      return "keeps leaving native code";
    }
    if (has(Note::Kind::NotInlined)) {
      return "makes a call that is not inlined";
    }
    if (most == Activity::Runtime) {
      return "spends its time in the VM's runtime";
    }
    if (has(Note::Kind::Unstable)) {
      return "meets more than one type or callee";
    }
    return has(Note::Kind::Invalidation) ? "assumed something that then changed" : "";
  }

  void findSlowLine(Line line, const LineReport& found) {
    // Other findings have these.
    Times compiled = found.times;
    compiled[Activity::Interpreter] = compiled[Activity::Collector] = 0;
    const std::string fault = faultOf(found, compiled);
    if (shareOf(compiled.total()) < kNotable || fault.empty()) {
      return;
    }
    explained_.insert(line);
    Finding finding{shareOf(compiled.total()), program_.label(line) + " " + fault, line};
    for (const Note& note : found.notes) {
      if (note.kind != Note::Kind::Exit) {
        finding.details.push_back(note.text);
      }
    }
    for (const ExitGroup& group : report_.exits) {
      if (group.line == line && group.count >= kFrequentExit) {
        finding.details.push_back(counted(group.count, "exit") + ": " + group.cause);
      }
    }
    if (shareOf(compiled[Activity::Runtime]) >= kNotable) {
      addLargest(finding, "Time in helpers:", found.helpers);
    }
    addLargest(finding, "Called from", found.callers);
    findings_.push_back(std::move(finding));
  }

  void findScattered(Activity activity, const std::string& headline) {
    double rest = report_.times[activity];
    std::map<Line, double> lines;
    std::map<std::string, double> helpers;
    for (const auto& [line, found] : report_.lines) {
      if (explained_.contains(line)) {
        rest -= found.times[activity];
        continue;
      }
      lines[line] = found.times[activity];
      for (const auto& [helper, seconds] : found.helpers) {
        helpers[helper] += activity == Activity::Runtime ? seconds : 0;
      }
    }
    if (shareOf(rest) >= kNotableInAll) {
      Finding& finding = findings_.emplace_back(Finding{shareOf(rest), headline});
      addLargest(finding, "Time in helpers:", helpers);
      addLargest(finding, "Most is at", lines);
    }
  }

  void findLibraries() {
    const Accounts& accounts = report_.accounts;
    if (shareOf(accounts.inLibraries) < 0.5) {
      return;
    }
    std::map<uint32_t, double> packages;
    std::map<Line, double> callers;
    for (const PackageAccount& account : accounts.packages) {
      packages[account.package] = account.package != Packages::kOwn ? account.times.total() : 0;
      for (const auto& [line, amount] : account.callers) {
        callers[line] += amount;
      }
    }
    Finding& finding = findings_.emplace_back(
        Finding{shareOf(accounts.inLibraries), "Most of the run is in packages, not in your code"});
    addList(finding.details, "Most is in", report_.largestPackages(packages));
    addLargest(finding, "Called from", callers);
    if (report_.isSampled && shareOf(accounts.uncharged) >= kNotable) {
      finding.details.push_back(
          fmt::format("For {}, no line of yours was on the stack. If your code is installed, name "
                      "it with --own.",
                      percent(shareOf(accounts.uncharged))));
    }
  }

  void findCollections() {
    const double share = shareOf(report_.times[Activity::Collector]);
    if (share < kNotableInAll) {
      return;
    }
    std::map<Line, double> lines;
    for (const auto& [line, found] : report_.lines) {
      lines[line] = found.times[Activity::Collector];
    }
    Finding& finding = findings_.emplace_back(
        Finding{share,
                "The garbage collector is busy",
                std::nullopt,
                {"Native code does not make it faster: only fewer allocations do."}});
    addLargest(finding, "Most collections start at", lines);
  }

  /// Says so when there is little left to gain.
  void findPlainNativeCode() {
    double plain = 0;
    std::map<Line, double> lines;
    for (const auto& [line, found] : report_.lines) {
      if (!explained_.contains(line)) {
        plain += lines[line] = found.times[Activity::Native];
      }
    }
    if (report_.isSampled && shareOf(plain) >= 2.0 / 3) {
      addLargest(findings_.emplace_back(Finding{
                     shareOf(plain), "Most of the time is in native code with no known fault"}),
                 "Most is at", lines);
    }
  }

  /// It goes before larger shares, since it says whether to use the JIT at all.
  void findLoss() {
    if (const Balance balance(report_.times);
        report_.isSampled && balance.verdict() == Balance::Verdict::Loses) {
      findings_.insert(findings_.begin(),
                       {balance.cost(), balance.headline(), std::nullopt, balance.details()});
    }
  }

  /// These come first whatever their share, since they cause the rest.
  void findFailures() {
    const double share = report_.isSampled ? shareOf(report_.times[Activity::Interpreter]) : 0;
    std::set<std::string> failures;
    for (const Compile& compile : history_.compiles) {
      if (compile.fate == Fate::Failed && failures.size() < kMostExamples) {
        failures.insert(sentence(program_.title(compile.site.function) + ": " + compile.cause));
      }
    }
    if (!failures.empty()) {
      findings_.insert(findings_.begin(), {share,
                                           "Some code could not be compiled",
                                           std::nullopt,
                                           {failures.begin(), failures.end()}});
    }
    if (!history_.disconnection.empty()) {
      findings_.insert(findings_.begin(), {share,
                                           "The VM had no daemon for some or all of the run",
                                           std::nullopt,
                                           {sentence(history_.disconnection)}});
    }
  }

  const Report& report_;
  const History& history_;
  const Program& program_;
  std::vector<Finding> findings_;
  /// Lines with a finding of their own.
  std::set<Line> explained_;
};

}  // namespace

std::vector<Finding> findingsOf(const Report& report) { return Finder(report).run(); }

}  // namespace tierup::server::explain
