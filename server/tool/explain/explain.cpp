#include "server/tool/explain/explain.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "server/private_file.h"
#include "server/tool/explain/page.h"
#include "server/tool/explain/terminal.h"
#include "server/tool/explain/words.h"

namespace tierup::server::explain {

int run(const ExplainOptions& options) {
  if (std::error_code absent;
      std::filesystem::equivalent(options.recording, options.page, absent)) {
    throw std::runtime_error("--html would overwrite the recording");
  }
  if (std::error_code fault; !std::filesystem::exists(options.recording, fault) && !fault) {
    throw std::runtime_error(
        options.recording +
        " does not exist. TIERUP_RECORD=FILE writes a recording only once some code is hot");
  }
  const History history = readHistory(options);
  const Report report(history);
  const std::string title =
      printable(options.recording) + (history.vmName.empty() ? "" : ": " + history.vmName);
  if (options.page == "-") {
    fmt::print("{}", printPage(report, title, options));
    return EXIT_SUCCESS;
  }
  if (!options.page.empty()) {
    writePrivateFile(options.page, printPage(report, title, options));
  }
  fmt::print("{}", printReport(report, title, options.top));
  return EXIT_SUCCESS;
}

}  // namespace tierup::server::explain
