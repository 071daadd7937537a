#include "server/tool/programs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "clients/sdk/transport/ipc/address.h"
#include "server/admin_methods.h"
#include "server/tool/admin_client.h"
#include "server/tool/own_services.h"

namespace tierup::server {
namespace {

using Row = std::array<std::string, 11>;

std::string formatAge(double seconds) {
  const auto whole = static_cast<uint64_t>(seconds);
  const std::string time =
      fmt::format("{:02}:{:02}:{:02}", whole / 3600 % 24, whole / 60 % 60, whole % 60);
  const uint64_t days = whole / 3600 / 24;
  return days > 0 ? fmt::format("{}-{}", days, time) : time;
}

/// A program chooses these words, and they must not steer the terminal.
std::string printable(const std::string& text) {
  const std::string quoted = fmt::format("{:?}", text);
  return text.empty() ? "-" : quoted.substr(1, quoted.size() - 2);
}

Row rowOf(const admin::Program& program) {
  return {std::to_string(program.id()),
          printable(program.tenant()),
          printable(program.address()),
          program.pid() != 0 ? std::to_string(program.pid()) : "-",
          formatAge(program.age_seconds()),
          std::to_string(program.regions()),
          std::to_string(program.cache_hits()),
          std::to_string(program.exits()),
          std::to_string(program.waiting()),
          printable(program.vm()),
          printable(program.first_function())};
}

void printTable(const admin::Programs& programs) {
  std::vector<Row> rows{{"ID", "TENANT", "HOST", "PID", "AGE", "REGIONS", "HITS", "EXITS",
                         "WAITING", "VM", "FIRST HOT"}};
  std::ranges::transform(programs.programs(), std::back_inserter(rows), rowOf);
  std::array<size_t, std::tuple_size_v<Row>> widths{};
  for (const Row& row : rows) {
    for (size_t column = 0; column + 1 < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size() + 2);
    }
  }
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      fmt::print("{:<{}}", row[column], widths[column]);
    }
    fmt::print("\n");
  }
}

}  // namespace

int listPrograms(const std::vector<std::string>& sockets) {
  forEachDaemon(sockets, [&](const std::string& socket) {
    admin::Programs programs;
    if (!callDaemon(socket, kListProgramsMethod, programs)) {
      throw std::runtime_error("no daemon is running at unix:" + socket);
    }
    if (sockets.size() > 1) {
      fmt::print("{}{}\n", socket == sockets.front() ? "" : "\n", ipc::addressOf(socket));
    }
    printTable(programs);
  });
  return EXIT_SUCCESS;
}

}  // namespace tierup::server
