// What a VM sees when the relay or the daemon is absent, stuck, dead or not to be trusted.

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <csignal>

#include "clients/sdk/transport/ipc/frames.h"
#include "clients/sdk/transport/ipc/socket.h"
#include "tests/server/client.h"
#include "tests/server/sandbox.h"

namespace tierup::test {
namespace {

using Catch::Contains;
using Loss = sdk::Connection::Loss;

std::string misconfiguration() {
  Client client;
  std::string error = client.awaitLoss();
  CHECK(client.connection.loss() != Loss::Failed);
  return error;
}

/// Valid, harmless and large.
wire::ClientMessage filler() { return functionMessage({.name = std::string(4000, 'x')}); }

TEST_CASE_METHOD(Sandbox, "a connection that sends nothing does nothing") {
  sdk::Connection connection;
  CHECK_FALSE(connection.receive());
  CHECK_FALSE(connection.isLost());
  CHECK(processes().empty());
  CHECK(std::filesystem::is_empty(path("")));
}

TEST_CASE_METHOD(Sandbox, "polling gives the reply") {
  Client client;
  client.ask();
  CHECK(eventually([&] { return client.connection.receive().has_value(); }));
  CHECK_FALSE(client.connection.receive());
  CHECK_FALSE(client.connection.isLost());
}

TEST_CASE_METHOD(Sandbox, "an absent daemon is no misconfiguration") {
  setenv("TIERUP_SERVER", ("unix:" + socket()).c_str(), 1);
  if (GENERATE(false, true)) {
    killAndWait(startDaemon());
  }
  Client client;
  CHECK_THAT(client.awaitLoss(), Contains("no daemon listens on unix:" + socket()));
  CHECK(client.connection.loss() == Loss::Failed);

  startDaemon();
  client.ask();
  CHECK(client.connection.isLost());
  CHECK(Client().compile().has_blob());
}

TEST_CASE_METHOD(Sandbox, "a killed daemon or relay loses the session, and the next one works") {
  const std::string victim = GENERATE("tierupd", "tierup-relay");
  Client client;
  REQUIRE(client.compile().has_blob());
  killAndWait(theProcess(victim));
  client.ask();
  CHECK_THAT(client.awaitLoss(), Contains(victim == "tierupd" ? "lost the daemon" : "the relay"));
  CHECK(client.connection.loss() == Loss::Failed);

  const wire::Reply reply = Client().compile();
  CHECK(reply.has_blob());
  CHECK(reply.from_cache());
}

TEST_CASE_METHOD(Sandbox, "a frozen daemon or relay neither blocks the VM nor fills its memory") {
  Client client;
  REQUIRE(client.compile().has_blob());
  kill(theProcess(GENERATE("tierupd", "tierup-relay")), SIGSTOP);
  const std::string message = filler().SerializeAsString();
  for (int i = 0; i < 25'000 && !client.connection.isLost(); ++i) {
    client.connection.send(message);
    client.connection.receive();
  }
  CHECK_THAT(client.connection.error(), Contains("too many messages are queued"));
}

TEST_CASE_METHOD(Sandbox, "a message larger than every buffer arrives whole") {
  Client client;
  wire::ClientMessage large = functionMessage({});
  large.GetReflection()->MutableUnknownFields(&large)->AddLengthDelimited(
      99, std::string(ipc::kMaxMessageSize - 1000, 'x'));
  client.send(large);
  client.send(requestMessage(1));
  CHECK(client.reply().has_blob());

  client.connection.send(std::string(ipc::kMaxMessageSize + 1, 'x'));
  CHECK_THAT(client.connection.error(), Contains("over the limit"));
}

TEST_CASE_METHOD(Sandbox, "a forked child leaves its parent's session alone") {
  Client client;
  client.ask();
  const pid_t child = inChild([&] {
    client.ask({.factor = 777, .id = 2});
    const bool isLost = client.connection.isLost() && !client.connection.wait();
    client.connection = {};
    return isLost && Client().compile({.factor = 888}).has_blob();
  });
  CHECK(exitStatus(child) == 0);
  CHECK(client.reply().request() == 1);
  CHECK(client.compile({.id = 3}).request() == 3);
}

TEST_CASE_METHOD(Sandbox, "TCP without TLS is refused before any connection is made") {
  const ipc::Fd listener(::socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof(address);
  REQUIRE(bind(listener.get(), generic, size) == 0);
  REQUIRE(listen(listener.get(), 1) == 0);
  REQUIRE(getsockname(listener.get(), generic, &size) == 0);
  setenv("TIERUP_SERVER", ("127.0.0.1:" + std::to_string(ntohs(address.sin_port))).c_str(), 1);

  CHECK_THAT(misconfiguration(), Contains("TCP"));
  CHECK_THAT(run({"tierup", "status"}).err, Contains("TCP"));
  CHECK_FALSE(ipc::waitFor(listener.get(), POLLIN, ipc::Clock::now()));
  CHECK(processes().empty());
}

TEST_CASE_METHOD(Sandbox, "a malformed address is a misconfiguration") {
  setenv("TIERUP_SERVER", GENERATE("nonsense", "unix:", "unix:/"), 1);
  CHECK_THAT(misconfiguration(), Contains("unix:PATH"));
}

TEST_CASE_METHOD(Sandbox, "a socket folder that is not private is refused") {
  std::filesystem::create_directory(path("real"));
  chmod(path("real").c_str(), S_IRWXU);
  SECTION("others may enter it") {
    std::filesystem::rename(path("real"), path("tierup"));
    chmod(path("tierup").c_str(), S_IRWXU | S_IXOTH);
  }
  SECTION("it is a link") { std::filesystem::create_symlink(path("real"), path("tierup")); }
  CHECK_THAT(misconfiguration(), Contains(path("tierup") + " is not private"));
  CHECK(processes().empty());
}

TEST_CASE_METHOD(Sandbox, "another user's daemon is refused") {
  if (geteuid() != 0) {
    WARN("skipped: only root can become another user");
    return;
  }
  chmod(path("").c_str(), ACCESSPERMS);
  inChild([&] {
    const ipc::Fd listener = setuid(kOtherUser) == 0 ? ipc::claimSocket(socket()) : ipc::Fd();
    return pause() == 0;
  });
  REQUIRE(eventually([&] { return std::filesystem::exists(socket()); }));
  setenv("TIERUP_SERVER", ("unix:" + socket()).c_str(), 1);
  CHECK_THAT(misconfiguration(), Contains("belongs to user 65534"));
}

}  // namespace
}  // namespace tierup::test
