#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <csignal>

#include "hir/pipeline.h"
#include "regions/options.h"
#include "tests/server/client.h"
#include "tests/server/sandbox.h"

namespace tierup::test {
namespace {

using Catch::Contains;
namespace fs = std::filesystem;

TEST_CASE_METHOD(Sandbox, "the socket and the cache folder are private") {
  startDaemon({"--cache-dir", path("new/cache")});
  CHECK(fs::status(socket()).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(fs::status(path("new/cache")).permissions() == fs::perms::owner_all);
}

TEST_CASE_METHOD(Sandbox, "SIGTERM ends the daemon cleanly, even if a compile hangs") {
  const pid_t daemon = startDaemon({"--drain-timeout", "0.1"});
  kill(theProcess("tierup-worker"), SIGSTOP);
  Client client;
  client.ask();
  REQUIRE(eventually([&] { return status("requests") == "1"; }));
  kill(daemon, SIGTERM);
  CHECK(exitStatus(daemon) == 0);
  CHECK_FALSE(fs::exists(socket()));
  CHECK(processes("tierup-worker").empty());
  CHECK_FALSE(client.connection.wait());
  CHECK_THAT(client.connection.error(), Contains("lost the daemon"));
  CHECK(eventually([] { return processes().empty(); }));
}

TEST_CASE_METHOD(Sandbox, "a socket in use is an error, and a dead one is replaced") {
  const pid_t first = startDaemon();
  const Finished second = run({"tierupd"});
  CHECK(second.status == 1);
  CHECK_THAT(second.err, Contains(socket() + ": it is in use"));
  CHECK(status("pid") == std::to_string(first));

  killAndWait(first);
  REQUIRE(fs::exists(socket()));
  const pid_t third = startDaemon();
  CHECK(status("pid") == std::to_string(third));
}

TEST_CASE_METHOD(Sandbox, "a daemon leaves its successor's socket alone") {
  const pid_t first = startDaemon();
  REQUIRE(status("pid") == std::to_string(first));
  fs::remove(socket());
  const pid_t second = startDaemon();
  kill(first, SIGTERM);
  CHECK(exitStatus(first) == 0);
  CHECK(status("pid") == std::to_string(second));
}

TEST_CASE_METHOD(Sandbox, "what the daemon cannot use is an error in words") {
  const std::string file = write("file", "precious");
  const auto error = [&](const std::string& flag, const std::string& value) {
    const Finished daemon = run({"tierupd", flag, value});
    CHECK(daemon.status != 0);
    return daemon.err;
  };
  CHECK_THAT(error("--listen", "127.0.0.1:0"), Contains("TCP"));
  CHECK_THAT(error("--listen", file), Contains("not of the form unix:PATH"));
  CHECK_THAT(error("--listen", "unix:" + file), Contains("is not a socket"));
  CHECK_THAT(error("--listen", "unix:" + path("missing/socket")), Contains("No such file"));
  CHECK_THAT(error("--listen", "unix:" + path(std::string(120, 'n'))), Contains("too long"));
  CHECK_THAT(error("--cache-dir", file), Contains("cannot create the cache folder"));
  CHECK_THAT(error("--worker-program", file), Contains("cannot run " + file));
  CHECK_THAT(error("--region-mode", "warm"), Contains("hottrace"));
  CHECK_THAT(error("--workers", "0"), Contains("--workers"));
  CHECK_THAT(error("--region-budget", "-1"), Contains("--region-budget"));
  CHECK(readFile(file) == "precious");
}

TEST_CASE_METHOD(Sandbox, "the daemon and the tool have a flag for every tunable") {
  const std::string help = GENERATE(true, false) ? run({"tierupd", "--help"}).out
                                                 : run({"tierup", "compile", "--help"}).out;
  for (const RegionFlag& flag : regionFlags()) {
    CHECK_THAT(help, Contains("--" + std::string(flag.name)));
  }
  for (const hir::OptionFlag& flag : hir::optionFlags()) {
    CHECK_THAT(help, Contains("--" + std::string(flag.name)));
  }
  CHECK_THAT(run({"tierupd", "--version"}).out, Catch::Matches("tierupd [0-9.]+\n"));
}

TEST_CASE_METHOD(Sandbox, "an idle daemon exits, but not while it has a client") {
  const pid_t daemon = startDaemon({"--idle-exit", "1"});
  {
    Client client;
    REQUIRE(client.compile().has_blob());
    usleep(1'500'000);
    CHECK(client.compile().from_cache());
  }
  CHECK(exitStatus(daemon) == 0);
  CHECK_FALSE(fs::exists(socket()));
}

TEST_CASE_METHOD(Sandbox, "the daemon hangs up on another user, whatever the socket's mode") {
  if (geteuid() != 0) {
    WARN("skipped: only root can become another user");
    return;
  }
  startDaemon();
  chmod(path("").c_str(), ACCESSPERMS);
  chmod(socket().c_str(), ACCESSPERMS);
  const pid_t stranger = inChild([&] {
    sockaddr_un address{.sun_family = AF_UNIX};
    socket().copy(address.sun_path, sizeof(address.sun_path) - 1);
    const int fd = ::socket(AF_UNIX, SOCK_STREAM, 0);
    char byte = 0;
    return setuid(kOtherUser) == 0 &&
           connect(fd, reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0 &&
           read(fd, &byte, 1) == 0;
  });
  CHECK(exitStatus(stranger) == 0);
  CHECK(eventually([&] { return daemonLog().find("another user") != std::string::npos; }));
}

}  // namespace
}  // namespace tierup::test
