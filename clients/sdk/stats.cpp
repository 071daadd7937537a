#include "clients/sdk/stats.h"

#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>
#include <string>

#include "clients/sdk/settings.h"

namespace tierup::sdk {
namespace {

constexpr std::array kNames{"regions_installed", "cache_hits", "native_entries",
                            "side_exits",        "interrupts", "invalidations",
                            "compile_failures",  "requests",   "recompiles",
                            "evictions",         "code_bytes", "warm_starts"};
static_assert(kNames.size() == static_cast<size_t>(Stat::Count));

struct Totals {
  std::mutex mutex;
  std::set<const Stats*> living;
  std::array<uint64_t, kNames.size()> departed{};
  std::string path;
  pid_t owner = 0;
};

/// Never destroyed: a VM may be closed by another exit handler.
Totals& totals() {
  static auto* instance = new Totals;
  return *instance;
}

void writeStats() {
  Totals& all = totals();
  std::string path = all.path;
  if (const size_t mark = path.rfind("%p"); mark != std::string::npos) {
    path.replace(mark, 2, std::to_string(getpid()));
  } else if (getpid() != all.owner) {
    return;
  }
  const std::scoped_lock lock(all.mutex);
  std::FILE* file = std::fopen(path.c_str(), "we");
  if (file != nullptr) {
    for (size_t stat = 0; stat < kNames.size(); ++stat) {
      uint64_t sum = all.departed[stat];
      for (const Stats* stats : all.living) {
        sum += stats->get(stat);
      }
      std::fprintf(file, "%s\"%s\": %" PRIu64, stat == 0 ? "{" : ", ", kNames[stat], sum);
    }
    std::fputs("}\n", file);
  }
  if (file == nullptr || std::fclose(file) != 0) {
    warn("cannot write TIERUP_STATS to " + path + ": " + std::strerror(errno));
  }
}

}  // namespace

Stats::Stats() {
  const std::scoped_lock lock(totals().mutex);
  totals().living.insert(this);
}

Stats::~Stats() {
  Totals& all = totals();
  const std::scoped_lock lock(all.mutex);
  all.living.erase(this);
  for (size_t stat = 0; stat < kNames.size(); ++stat) {
    all.departed[stat] += get(stat);
  }
}

void writeStatsAtExit() {
  const char* path = std::getenv("TIERUP_STATS");
  if (path == nullptr || *path == '\0') {
    return;
  }
  Totals& all = totals();
  all.path = path;
  // The program may change its directory before it exits.
  if (char* directory = *path == '/' ? nullptr : getcwd(nullptr, 0)) {
    all.path = std::string(directory) + "/" + path;
    std::free(directory);
  }
  all.owner = getpid();
  std::atexit(writeStats);
}

}  // namespace tierup::sdk
