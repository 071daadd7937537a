#include "clients/sdk/stats.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <set>
#include <string>

#include "clients/sdk/settings.h"
#include "clients/sdk/transport/guest_file.h"
#include "clients/sdk/transport/ipc/environment.h"
#include "clients/sdk/transport/ipc/error.h"
#include "clients/sdk/transport/ipc/fd.h"
#include "clients/sdk/transport/own_descriptors.h"
#include "clients/sdk/transport/process_lock.h"
#include "clients/sdk/transport/thread_state.h"

namespace tierup::sdk {
namespace {

constexpr std::array kNames{
    "regions_installed", "cache_hits",    "native_entries",   "side_exits",
    "interrupts",        "invalidations", "compile_failures", "requests",
    "recompiles",        "evictions",     "code_bytes",       "warm_starts",
    "first_tier",        "promotions",    "suspensions",      "jit_nanoseconds"};
static_assert(kNames.size() == static_cast<size_t>(Stat::Count));

struct Totals {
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

std::string totalsAsJson() {
  const std::scoped_lock lock(processLock());
  std::string json;
  for (size_t stat = 0; stat < kNames.size(); ++stat) {
    uint64_t sum = totals().departed[stat];
    for (const Stats* stats : totals().living) {
      sum += stats->get(stat);
    }
    json.append(stat == 0 ? "{\"" : ", \"")
        .append(kNames[stat])
        .append("\": " + std::to_string(sum));
  }
  return json + "}\n";
}

void writeStats() {
  Totals& all = totals();
  const std::string path = withProcessId(all.path);
  if (path == all.path && getpid() != all.owner) {
    return;
  }
  const std::string json = totalsAsJson();
  bool isWritten = false;
  callWithOwnDescriptors([&] {
    // No signal could end a wait for a pipe's reader.
    constexpr int kFlags = O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_CLOEXEC;
    const ipc::Fd file(open(path.c_str(), kFlags, DEFFILEMODE));
    isWritten = file && writeQuietly(file.get(), json);
  });
  if (!isWritten) {
    warn("cannot write TIERUP_STATS to " + path + ": " + ipc::describeError(errno));
  }
}

}  // namespace

Stats::Stats() {
  const std::scoped_lock lock(processLock());
  totals().living.insert(this);
}

Stats::~Stats() {
  Totals& all = totals();
  const std::scoped_lock lock(processLock());
  all.living.erase(this);
  for (size_t stat = 0; stat < kNames.size(); ++stat) {
    all.departed[stat] += get(stat);
  }
}

void writeStatsAtExit() {
  const std::string path = ipc::environmentValue("TIERUP_STATS");
  if (!path.empty()) {
    totals().path = ipc::absolutePath(path);
    totals().owner = getpid();
    std::atexit([] { runGuarded(writeStats); });
  }
}

}  // namespace tierup::sdk
