// Starting the relay and the daemon on demand.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <catch2/catch.hpp>
#include <csignal>

#include "tests/server/client.h"
#include "tests/server/sandbox.h"

namespace tierup::test {
namespace {

using Catch::Contains;
namespace fs = std::filesystem;

/// A relay's socket has a second name, without the extension.
size_t socketsIn(const std::string& folder) {
  size_t count = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    count += entry.is_socket() && entry.path().extension() == ".sock" ? 1 : 0;
  }
  return count;
}

/// A child has its parent's name until it has called exec, so one look may count too many.
bool servicesSettleAt(size_t count) {
  return eventually([&] {
    return processes("tierup-relay").size() == count && processes("tierupd").size() == count;
  });
}

/// Has many VMs ask for code at the same moment.
void stampede() {
  std::array<int, 2> gate{};
  REQUIRE(pipe(gate.data()) == 0);
  std::array<pid_t, 24> vms{};
  for (pid_t& vm : vms) {
    vm = inChild([&] {
      close(gate[1]);
      char byte = 0;
      return read(gate[0], &byte, 1) == 0 && Client().compile().has_blob();
    });
  }
  close(gate[0]);
  close(gate[1]);
  for (const pid_t vm : vms) {
    CHECK(exitStatus(vm) == 0);
  }
}

TEST_CASE_METHOD(Sandbox, "VMs that start at once share one relay and one daemon") {
  // Each later round finds the sockets of dead processes.
  for (int round = 0; round < 3; ++round) {
    stampede();
    REQUIRE(servicesSettleAt(1));
    CHECK(status("requests") == "24");
    CHECK(status("cache hits") == (round == 0 ? "23" : "24"));
    CHECK(socketsIn(path("tierup")) == 2);
    killAndWait(theProcess("tierup-relay"));
    killAndWait(theProcess("tierupd"));
  }
}

TEST_CASE_METHOD(Sandbox, "messages arrive without another call from the VM") {
  Client client;
  client.ask();
  CHECK(eventually([&] { return status("cache entries") == "1"; }));
}

TEST_CASE_METHOD(Sandbox, "messages arrive even if the VM exits before the relay is up") {
  const pid_t vm = inChild([] {
    Client().ask();
    return true;
  });
  CHECK(exitStatus(vm) == 0);
  CHECK(eventually([&] { return status("cache entries") == "1"; }));
}

volatile sig_atomic_t gotSignal = 0;

TEST_CASE_METHOD(Sandbox, "the VM gets no child, no signal, no errno and no low descriptor") {
  const pid_t vm = inChild([] {
    signal(SIGCHLD, [](int) { gotSignal = 1; });
    close(STDIN_FILENO);
    const wire::ClientMessage description = descriptionMessage();
    errno = EDOM;
    Client client(description);
    const bool keptErrno = client.compile().has_blob() && errno == EDOM;
    const bool hasNoChild = waitpid(-1, nullptr, WNOHANG | __WALL) < 0 && errno == ECHILD;
    return keptErrno && hasNoChild && gotSignal == 0 && open("/dev/null", O_RDONLY) == 0;
  });
  CHECK(exitStatus(vm) == 0);
}

TEST_CASE_METHOD(Sandbox, "the services keep nothing of the VM's") {
  std::array<int, 2> output{};
  REQUIRE(pipe(output.data()) == 0);
  const pid_t vm = inChild([&] {
    dup2(output[1], STDOUT_FILENO);
    dup2(output[1], STDERR_FILENO);
    setenv("ONLY_FOR_THE_VM", "1", 1);
    return chdir(path("").c_str()) == 0 && Client().compile().has_blob();
  });
  close(output[1]);
  REQUIRE(exitStatus(vm) == 0);

  fcntl(output[0], F_SETFL, O_NONBLOCK);
  char byte = 0;
  CHECK(read(output[0], &byte, 1) == 0);
  close(output[0]);
  for (const pid_t service : {theProcess("tierup-relay"), theProcess("tierupd")}) {
    const std::string proc = "/proc/" + std::to_string(service);
    CHECK(fs::read_symlink(proc + "/cwd") == "/");
    CHECK(readFile(proc + "/environ").find("ONLY_FOR_THE_VM") == std::string::npos);
    CHECK(getsid(service) == service);
  }
}

TEST_CASE_METHOD(Sandbox, "the services exit when idle, and remove their sockets") {
  setenv("TIERUP_IDLE_EXIT", "1", 1);
  REQUIRE(Client().compile().has_blob());
  CHECK(eventually([] { return processes().empty(); }));
  CHECK(std::ranges::none_of(fs::directory_iterator(path("tierup")),
                             [](const fs::directory_entry& entry) { return entry.is_socket(); }));
  CHECK(Client().compile().has_blob());
}

TEST_CASE_METHOD(Sandbox, "without usable XDG folders there is a private fallback") {
  SECTION("unset") { unsetenv("XDG_RUNTIME_DIR"); }
  SECTION("missing") { setenv("XDG_RUNTIME_DIR", path("missing").c_str(), 1); }
  setenv("HOME", write("not a folder", "").c_str(), 1);
  REQUIRE(Client().compile().has_blob());
  const std::string folder = path("tierup-" + std::to_string(geteuid()));
  CHECK(fs::status(folder).permissions() == fs::perms::owner_all);
  CHECK(socketsIn(folder) == 2);
  CHECK(status("cache folder") == folder + "/cache");
}

TEST_CASE_METHOD(Sandbox, "the socket folder's path may be longer than a socket address") {
  const std::string folder = path(std::string(200, 'd'));
  fs::create_directory(folder);
  setenv("XDG_RUNTIME_DIR", folder.c_str(), 1);
  CHECK(Client().compile().has_blob());
  CHECK(socketsIn(folder + "/tierup") == 2);
}

TEST_CASE_METHOD(Sandbox, "a relative address is taken from the VM's folder") {
  startDaemon();
  setenv("TIERUP_SERVER", "unix:daemon.sock", 1);
  CHECK(exitStatus(inChild(
            [&] { return chdir(path("").c_str()) == 0 && Client().compile().has_blob(); })) == 0);
}

TEST_CASE_METHOD(Sandbox, "another installation gets its own relay and daemon") {
  REQUIRE(Client().compile().has_blob());
  fs::create_directory(path("bin"));
  fs::copy_file(TIERUP_BIN_DIR "/tierupd", path("bin/tierupd"));
  setenv("PATH", (path("bin") + ":" TIERUP_BIN_DIR).c_str(), 1);
  // It is the same compiler, so they share the cache file.
  CHECK(Client().compile().from_cache());
  CHECK(servicesSettleAt(2));
}

TEST_CASE_METHOD(Sandbox, "a missing or broken program loses the session, and says so") {
  setenv("PATH", path("").c_str(), 1);
  CHECK_THAT(Client().awaitLoss(), Contains("cannot find tierup-relay"));

  fs::create_symlink(TIERUP_BIN_DIR "/tierup-relay", path("tierup-relay"));
  CHECK_THAT(Client().awaitLoss(), Contains("cannot find tierupd"));

  chmod(write("tierupd", "not a program").c_str(), S_IRWXU);
  CHECK_THAT(Client().awaitLoss(), Contains("cannot start " + path("tierupd")));

  chmod(write("tierupd", "#!/bin/sh\necho out of order >&2\n").c_str(), S_IRWXU);
  CHECK_THAT(Client().awaitLoss(), Contains("its log is " + path("tierup/daemon.log")));
  CHECK(readFile(path("tierup/daemon.log")) == "out of order\n");
}

}  // namespace
}  // namespace tierup::test
