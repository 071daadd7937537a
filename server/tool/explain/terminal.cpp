#include "server/tool/explain/terminal.h"

#include <fmt/format.h>

#include <span>

#include "server/tool/explain/balance.h"
#include "server/tool/explain/findings.h"
#include "server/tool/explain/words.h"

namespace tierup::server::explain {
namespace {

constexpr size_t kLongestSource = 80;
constexpr size_t kMostPlaces = 3;

class Printer {
 public:
  Printer(const Report& report, size_t top)
      : report_(report), program_(report.program), top_(top) {}

  std::string run(const std::string& title) {
    text_ = title + '\n';
    for (const std::string& line : report_.summary()) {
      text_ += line + '\n';
    }
    printFindings();
    printActivities();
    printBalance();
    printAccounts();
    printLines();
    printRefusedCalls();
    printExits();
    printInvalidations();
    return std::move(text_);
  }

 private:
  /// A heading and the first items, unless there are none.
  template <typename Item, typename Print>
  void printList(std::string_view heading, const std::vector<Item>& items, const Print& print) {
    if (items.empty()) {
      return;
    }
    text_ += fmt::format("\n{}{}\n", heading,
                         items.size() > top_ ? fmt::format(" ({} of {})", top_, items.size()) : "");
    for (const Item& item : std::span(items).first(std::min(top_, items.size()))) {
      print(item);
    }
  }
  void printRow(const std::string& figure, const std::string& words) {
    text_ += fmt::format("{:>9}  {}\n", figure, words);
  }
  void printDetails(const std::vector<std::string>& details) {
    for (const std::string& detail : details) {
      printRow("", "  " + detail);
    }
  }
  void printPlaces(const std::string& lead, const std::set<Line>& lines) {
    size_t shown = 0;
    for (const Line line : lines) {
      if (shown++ < kMostPlaces) {
        printRow("", "  " + lead + " " + quote(line));
      }
    }
  }
  [[nodiscard]] std::string quote(Line line) const {
    const std::string source = program_.text(line);
    return program_.label(line) +
           (source.empty() ? "" : "  | " + shortened(source, kLongestSource));
  }
  [[nodiscard]] std::string heatOf(Line line) const {
    return percent(report_.shareOf(report_.lines.at(line).times.total()));
  }

  void printFindings() {
    printList("Findings", findingsOf(report_), [&](const Finding& finding) {
      printRow(finding.share > 0 ? percent(finding.share) : "", finding.headline);
      if (const std::string source = finding.line ? program_.text(*finding.line) : "";
          !source.empty()) {
        printRow("", "  | " + shortened(source, kLongestSource));
      }
      printDetails(finding.details);
    });
  }

  void printActivities() {
    text_ += report_.isSampled ? "\nTime\n" : "";
    for (size_t activity = 0; report_.isSampled && activity < kActivityNames.size(); ++activity) {
      if (const double amount = report_.times.amounts[activity]; amount > 0) {
        printRow(percent(report_.shareOf(amount)), kActivityNames[activity]);
      }
    }
  }

  void printBalance() {
    if (report_.isSampled) {
      const Balance balance(report_.times);
      text_ += "\nCost and gain\n";
      printRow(percent(balance.cost()), balance.headline());
      printDetails(balance.details());
    }
  }

  void printAccounts() {
    printList("Your lines, with the packages that they call", report_.accounts.callers,
              [&](const CallerAccount& account) {
                printRow(percent(report_.shareOf(account.total)), quote(account.line));
                printDetails(report_.detailsOf(account));
              });
    printList("Packages", report_.accounts.packages, [&](const PackageAccount& account) {
      printRow(percent(report_.shareOf(account.times.total())),
               program_.packages().nameOf(account.package));
      printDetails(report_.detailsOf(account));
    });
  }

  void printLines() {
    printList("Hottest lines", report_.linesByHeat(),
              [&](Line line) { printRow(heatOf(line), quote(line)); });
  }

  void printRefusedCalls() {
    std::vector<Line> lines = report_.linesByHeat();
    std::erase_if(lines, [&](Line line) {
      return std::ranges::count(report_.lines.at(line).notes, Note::Kind::NotInlined,
                                &Note::kind) == 0;
    });
    printList("Lines with calls that are not inlined", lines, [&](Line line) {
      printRow(heatOf(line), quote(line));
      for (const Note& note : report_.lines.at(line).notes) {
        if (note.kind == Note::Kind::NotInlined) {
          printRow("", "  " + note.text);
        }
      }
    });
  }

  void printExits() {
    printList("Exits", report_.exits, [&](const ExitGroup& group) {
      printRow(number(group.count), quote(group.line));
      printRow("", "  " + group.cause);
      printPlaces("Reached from", group.callers);
    });
  }

  void printInvalidations() {
    printList("Invalidations", report_.invalidations, [&](const InvalidationGroup& group) {
      printRow(number(group.compiles.size()), sentence(group.cause));
      printPlaces("Assumed at", group.assumedAt);
    });
  }

  const Report& report_;
  const Program& program_;
  size_t top_;
  std::string text_;
};

}  // namespace

std::string printReport(const Report& report, const std::string& title, size_t top) {
  return Printer(report, top).run(title);
}

}  // namespace tierup::server::explain
