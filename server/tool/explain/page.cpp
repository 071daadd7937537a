#include "server/tool/explain/page.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "regions/print.h"
#include "server/tool/explain/balance.h"
#include "server/tool/explain/findings.h"
#include "server/tool/explain/picture.h"
#include "server/tool/explain/ranking.h"
#include "server/tool/explain/words.h"
#include "server/worker.pb.h"
#include "server/worker_process.h"

namespace tierup::server::explain {

using nlohmann::json;

// NOLINTNEXTLINE(readability-identifier-naming): the library finds it by this name
static void to_json(json& out, const Line& line) { out = {line.file, line.number}; }

namespace {

using Fate = Compile::Fate;

constexpr std::string_view kPage =
#include "server/page.inc"
    ;
constexpr std::string_view kDataMark = "REPORT_AS_JSON";
/// In one cell of a table.
constexpr size_t kMostLinks = 5;
constexpr std::array kNoteKinds{"unstable", "not inlined", "cost", "exit", "invalidation"};

std::string fateOf(const Compile& compile, bool isKnown) {
  switch (compile.fate) {
    case Fate::Unanswered:
      return isKnown ? "never arrived" : "requested";
    case Fate::Refused:
      return "not installed: " + compile.cause;
    case Fate::Failed:
      return "failed: " + compile.cause;
    case Fate::Live:
      return compile.isFromCache ? "installed from the cache" : "installed";
    case Fate::Replaced:
      return "replaced by a recompile";
    case Fate::Invalidated:
      return compile.cause.empty() ? "invalidated" : "invalidated: " + compile.cause;
    case Fate::Evicted:
      break;
  }
  return "evicted";
}

class PageData {
 public:
  PageData(const Report& report, const ExplainOptions& options)
      : report_(report), program_(report.program), options_(options) {}

  json run(const std::string& title) {
    json data{{"title", title},
              {"summary", report_.summary()},
              {"isSampled", report_.isSampled},
              {"activities", kActivityNames},
              {"shares", sharesOf(report_.times)},
              {"balance", balance()},
              {"callers", callers()},
              {"packages", packages()},
              {"files", files()},
              {"regions", regions()}};
    for (const char* list : {"findings", "lines", "exits", "invalidations"}) {
      data[list] = json::array();
    }
    for (const Finding& finding : findingsOf(report_)) {
      data["findings"].push_back({{"share", finding.share},
                                  {"headline", finding.headline},
                                  {"line", finding.line ? json(*finding.line) : json()},
                                  {"details", finding.details}});
    }
    for (const auto& [line, found] : report_.lines) {
      json notes = json::array();
      for (const Note& note : found.notes) {
        notes.push_back(json::array({kNoteKinds[static_cast<size_t>(note.kind)], note.text}));
      }
      data["lines"].push_back({{"line", line},
                               {"shares", sharesOf(found.times)},
                               {"notes", notes},
                               {"callers", largest(found.callers)}});
    }
    for (const ExitGroup& group : report_.exits) {
      data["exits"].push_back({{"line", group.line},
                               {"count", group.count},
                               {"cause", group.cause},
                               {"callers", group.callers},
                               {"regions", group.compiles}});
    }
    for (const InvalidationGroup& group : report_.invalidations) {
      data["invalidations"].push_back({{"cause", sentence(group.cause)},
                                       {"lines", group.assumedAt},
                                       {"regions", group.compiles}});
    }
    return data;
  }

 private:
  [[nodiscard]] json sharesOf(Times times) const {
    for (double& amount : times.amounts) {
      amount = report_.shareOf(amount);
    }
    return times.amounts;
  }

  /// Pairs of a line and its share, largest first.
  [[nodiscard]] json largest(const std::map<Line, double>& amounts) const {
    std::vector<std::pair<Line, double>> sorted;
    for (const auto& [line, amount] : amounts) {
      if (amount > 0) {
        sorted.emplace_back(line, report_.shareOf(amount));
      }
    }
    rankBy(sorted, [](auto& entry) { return entry.second; });
    sorted.resize(std::min(sorted.size(), kMostLinks));
    return sorted;
  }

  [[nodiscard]] json balance() const {
    const Balance found(report_.times);
    return report_.isSampled ? json{{"share", found.cost()},
                                    {"headline", found.headline()},
                                    {"details", found.details()}}
                             : json();
  }

  [[nodiscard]] json callers() const {
    json list = json::array();
    for (const CallerAccount& account : report_.accounts.callers) {
      list.push_back({{"line", account.line},
                      {"share", report_.shareOf(account.total)},
                      {"packages", report_.largestPackages(account.packages)},
                      {"lines", largest(account.lines)}});
    }
    return list;
  }

  [[nodiscard]] json packages() const {
    json list = json::array();
    for (const PackageAccount& account : report_.accounts.packages) {
      list.push_back({{"name", program_.packages().nameOf(account.package)},
                      {"shares", sharesOf(account.times)},
                      {"lines", largest(account.lines)},
                      {"callers", largest(account.callers)}});
    }
    return list;
  }

  [[nodiscard]] json files() const {
    json list = json::array();
    for (const File& file : program_.files()) {
      list.push_back({{"name", file.name},
                      {"path", file.path},
                      {"isOwn", file.membership.package == Packages::kOwn},
                      {"isBytecode", file.isBytecode},
                      {"lines", file.lines}});
    }
    return list;
  }

  /// Hottest first.
  json regions() {
    std::vector<size_t> order(report_.history.compiles.size());
    std::iota(order.begin(), order.end(), 0);
    rankBy(order, [&](size_t index) { return report_.regionTimes[index]; });
    json list = json::array();
    for (const size_t index : order) {
      list.push_back(region(index, list.size() < options_.drawnRegions));
    }
    return list;
  }

  json region(size_t index, bool isDrawn) {
    const Compile& compile = report_.history.compiles[index];
    const RegionView view(compile);
    json calls = json::array();
    for (const InlineDecision& call : compile.selection.decisions) {
      calls.push_back(
          {{"line", program_.lineOf(view.spotOf(call))},
           {"callee", program_.functions().contains(call.callee) ? program_.title(call.callee)
                                                                 : "a function with no profile"},
           {"isInlined", call.verdict == InlineVerdict::Inlined},
           {"verdict", reasonFor(call.verdict)},
           {"weight", call.weight},
           {"size", call.size}});
    }
    uint64_t exits = 0;
    for (const auto& [key, exit] : compile.exits) {
      exits += exit.isHandover() ? 0 : exit.count;
    }
    json entry{{"request", index},
               {"function", program_.title(compile.site.function)},
               {"line", program_.lineOf(compile.site)},
               {"share", report_.shareOf(report_.regionTimes[index])},
               {"fate", fateOf(compile, report_.history.hasJournal)},
               {"size", compile.selection.size},
               {"bytes", compile.bytes},
               {"isTruncated", view.region().truncated},
               {"exits", exits},
               {"calls", calls}};
    if (isDrawn && !compile.region.empty()) {
      entry["picture"] = pictureOf(view, program_);
      entry["hir"] = listing(compile, worker::OUTPUT_HIR);
      entry["assembly"] = listing(compile, worker::OUTPUT_ASM);
    }
    return entry;
  }

  std::string listing(const Compile& compile, worker::Output output) {
    if (!worker_) {
      worker_.emplace(workerProgram_.emplace(WorkerOptions{.memoryMiB = 0, .nice = 0}));
    }
    worker::Task task;
    task.set_description(*compile.description);
    task.set_region(compile.region);
    *task.mutable_settings() = encodeOptions(options_.compile);
    task.set_output(output);
    const worker::Result result = worker_->run(task);
    return result.has_failure() ? "The compile failed: " + result.failure() : result.output();
  }

  const Report& report_;
  const Program& program_;
  const ExplainOptions& options_;
  std::optional<WorkerProgram> workerProgram_;
  std::optional<WorkerProcess> worker_;
};

}  // namespace

std::string printPage(const Report& report, const std::string& title,
                      const ExplainOptions& options) {
  const size_t mark = kPage.find(kDataMark);
  std::string page(kPage.substr(0, mark));
  // With no '<' in it, no text can end the script element that holds it.
  for (const char c :
       PageData(report, options).run(title).dump(-1, ' ', false, json::error_handler_t::replace)) {
    page += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  }
  return page.append(kPage.substr(mark + kDataMark.size()));
}

}  // namespace tierup::server::explain
