#include "clients/sdk/transport/ipc/control_groups.h"

#include <sys/stat.h>

#include <catch2/catch.hpp>

#include "tests/server/sandbox.h"

namespace tierup::test {
namespace {

using Groups = std::vector<std::vector<ino_t>>;

struct Hierarchy : Sandbox {
  /// Gives the group.
  ino_t set(const std::string& group, const std::string& file, const std::string& value) const {
    std::filesystem::create_directories(path(group));
    static_cast<void>(write(group + '/' + file, value + '\n'));
    struct stat folder{};
    stat(path(group).c_str(), &folder);
    return folder.st_ino;
  }

  [[nodiscard]] Groups limiting(const std::string& membership) const {
    return ipc::limitingGroups(write("membership", membership), path(""));
  }
};

TEST_CASE_METHOD(Hierarchy, "a control group counts once it has a limit") {
  const auto [file, ample, tight] = GENERATE(
      table<std::string, std::string, std::string>({{"memory.max", "max", "1073741824"},
                                                    {"memory.high", "max", "1073741824"},
                                                    {"cpu.max", "max 100000", "50000 100000"},
                                                    {"cpu.weight", "100", "30"},
                                                    {"cpuset.cpus", "", "0-1"},
                                                    {"pids.max", "4915", "64"}}));
  set("job", file, ample);
  CHECK(limiting("0::/job\n").empty());
  const ino_t job = set("job", file, tight);
  CHECK(limiting("0::/job\n") == Groups{{job}});
  CHECK(limiting("0::/other\n").empty());
}

TEST_CASE_METHOD(Hierarchy, "the limits of the groups above count too, the outermost first") {
  const ino_t outer = set("a", "memory.max", "4096");
  const ino_t inner = set("a/b/c:d", "cpu.max", "1 2");
  CHECK(limiting("0::/a/b/c:d/e\n") == Groups{{outer, inner}});
}

TEST_CASE_METHOD(Hierarchy, "version 1 has a hierarchy for each controller") {
  set("memory", "memory.limit_in_bytes", "9223372036854771712");
  set("cpu,cpuacct/job", "cpu.cfs_quota_us", "-1");
  const ino_t memory = set("memory/job", "memory.limit_in_bytes", "4096");
  const ino_t cpu = set("cpu,cpuacct", "cpu.cfs_quota_us", "50000");
  CHECK(limiting("4:memory:/job\n2:cpu,cpuacct:/job\n0::/\n") == Groups{{memory}, {cpu}});
}

}  // namespace
}  // namespace tierup::test
