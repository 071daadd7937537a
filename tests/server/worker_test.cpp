#include <sys/resource.h>
#include <sys/stat.h>

#include <catch2/catch.hpp>
#include <csignal>

#include "tests/server/client.h"
#include "tests/server/sandbox.h"

namespace tierup::test {
namespace {

using Catch::Contains;

/// A worker that does something else on its first task, and is the real one when started again.
std::string faultyWorker(const Sandbox& sandbox, const std::string& fault) {
  std::string script =
      sandbox.write("worker.sh",
                    "#!/bin/sh\nmkdir \"$HOME/once\" 2>/dev/null || exec tierup-worker\n"
                    "ulimit -c 0\nhead -c 1 <&3\n" +
                        fault + '\n');
  chmod(script.c_str(), S_IRWXU);
  return script;
}

TEST_CASE_METHOD(Sandbox, "a worker's fault fails one request") {
  const auto [fault, reason] = GENERATE(table<std::string, std::string>({
      {"kill -SEGV $$", "died of signal 11"},
      {"exit 12", "ran out of memory"},
      {R"(printf '\001\000\000\000\001x' >&3; exec sleep 600)", "makes no sense"},
  }));
  startDaemon({"--worker-program", faultyWorker(*this, fault)});
  Client client;
  CHECK_THAT(client.compile().failure(), Contains(reason));
  CHECK(client.compile({.factor = 2}).has_blob());
  CHECK_THAT(client.compile().failure(), Contains(reason) && Contains("in an earlier request"));
  CHECK_THAT(daemonLog(), Contains(reason));
}

TEST_CASE_METHOD(Sandbox, "a worker that is killed from outside is not held against its task") {
  startDaemon({"--worker-program", faultyWorker(*this, GENERATE("kill -KILL $$", "kill -HUP $$"))});
  Client client;
  CHECK(client.compile().is_transient());
  CHECK(client.compile().has_blob());
}

TEST_CASE_METHOD(Sandbox, "a stalled worker is replaced, and not held against its task") {
  startDaemon({"--compile-timeout", "0.1"});
  const pid_t hung = theProcess("tierup-worker");
  kill(hung, SIGSTOP);
  const wire::Reply reply = Client().compile();
  CHECK_THAT(reply.failure(), Contains("took over 0.1 s"));
  CHECK(reply.is_transient());
  CHECK(theProcess("tierup-worker") != hung);
  CHECK_THAT(Client().compile().failure(), !Contains("in an earlier request"));
}

TEST_CASE_METHOD(Sandbox, "a worker that dies while idle fails nothing") {
  startDaemon();
  killAndWait(theProcess("tierup-worker"));
  CHECK(Client().compile().has_blob());
}

TEST_CASE_METHOD(Sandbox, "a worker has its limits, and ends with its daemon") {
  const pid_t daemon = startDaemon({"--worker-memory", "777"});
  REQUIRE(Client().compile().has_blob());
  const pid_t worker = theProcess("tierup-worker");
  rlimit memory{};
  prlimit(worker, RLIMIT_DATA, nullptr, &memory);
  CHECK(memory.rlim_max == rlim_t{777} << 20U);
  CHECK(getpriority(PRIO_PROCESS, worker) == std::min(getpriority(PRIO_PROCESS, daemon) + 5, 19));

  kill(worker, SIGSTOP);
  killAndWait(daemon);
  CHECK(eventually([] { return processes("tierup-worker").empty(); }));
}

TEST_CASE_METHOD(Sandbox, "one spare worker is kept ready") {
  startDaemon({"--workers", "8"});
  CHECK(status("workers") == "1 of at most 8");
  Client client;
  client.compile({.factor = 100});
  client.compile({.factor = 200});
  CHECK(status("workers") == "2 of at most 8");
}

TEST_CASE_METHOD(Sandbox, "a rebuilt worker does not join a running daemon") {
  std::filesystem::copy_file(faultyWorker(*this, ""), path("installed"));
  std::filesystem::create_directory(path("once"));
  startDaemon({"--worker-program", path("installed")});
  const pid_t worker = theProcess("tierup-worker");
  std::filesystem::rename(write("rebuilt", "not the same program"), path("installed"));
  killAndWait(worker);
  CHECK(Client().compile().has_blob());
}

TEST_CASE_METHOD(Sandbox, "LLVM is not in the daemon") {
  const pid_t daemon = startDaemon();
  REQUIRE(Client().compile().has_blob());
  const std::string proc = "/proc/" + std::to_string(daemon);
  CHECK_THAT(readFile(proc + "/maps"), Contains("tierupd") && !Contains("LLVM"));
  CHECK(readFile(proc + "/exe").find("_ZN4llvm") == std::string::npos);
}

}  // namespace
}  // namespace tierup::test
