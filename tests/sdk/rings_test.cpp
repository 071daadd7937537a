// The shared memory between a VM and the relay: what it holds, when it ends, and who may misuse it.

#include "clients/sdk/transport/ipc/rings.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <csignal>
#include <list>
#include <random>

#include "clients/sdk/transport/ipc/address.h"
#include "clients/sdk/transport/ipc/greeting.h"
#include "clients/sdk/transport/ipc/socket.h"
#include "clients/sdk/transport/ipc/standing.h"
#include "tests/server/client.h"
#include "tests/server/sandbox.h"

namespace tierup::test {
namespace {

using Catch::Contains;
using ipc::RingStream;
using Side = RingStream::Side;

ipc::Fd memoryOf(size_t size) {
  ipc::Fd file(memfd_create("test", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  REQUIRE(ftruncate(file.get(), size) == 0);
  return file;
}

ipc::Mapping map(const ipc::Fd& file, size_t size) {
  return {size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get()};
}

/// Both ends, in one process.
struct Rings {
  explicit Rings(size_t size) : file(memoryOf(size)) {
    vm.attach(Side::Vm, map(file, RingStream::idleSize(size)), size);
    relay.attach(Side::Relay, map(file, size), size);
  }

  [[nodiscard]] size_t residentBytes() const {
    struct stat status{};
    fstat(file.get(), &status);
    return status.st_blocks * S_BLKSIZE;
  }

  ipc::Fd file;
  RingStream vm;
  RingStream relay;
};

ipc::Fd callRelay() {
  const std::string plain = ipc::relaySocket(ipc::daemonSocket(getenv("TIERUP_SERVER")));
  return ipc::connectTo(ipc::suitableSockets(plain).back());
}

/// Valid, and about this large.
wire::ClientMessage padded(size_t size) {
  wire::ClientMessage message = functionMessage({});
  message.GetReflection()->MutableUnknownFields(&message)->AddLengthDelimited(
      99, std::string(size, 'x'));
  return message;
}

TEST_CASE("frames of any size arrive in order, through rings of any size") {
  const size_t size =
      GENERATE(values<size_t>({RingStream::kSmallest, 5'000, 100'001, RingStream::kLargest}));
  Rings rings(size);
  std::minstd_rand random(size);
  std::array<std::list<std::string>, 2> expected;
  const std::array ends = {&rings.vm, &rings.relay};
  for (int step = 0; step < 300 || !expected[0].empty() || !expected[1].empty(); ++step) {
    const size_t from = random() % 2;
    if (step < 300 && random() % 2 == 0) {
      std::string payload(random() % (size >> (random() % 8)), static_cast<char>(step));
      payload.append(std::to_string(step));
      ends[from]->queue(ipc::FrameKind::Message, expected[from].emplace_back(std::move(payload)));
    } else if (const std::optional<ipc::Frame> frame = ends[1 - from]->next()) {
      REQUIRE((frame->payload == expected[from].front()));
      expected[from].pop_front();
    }
    REQUIRE(ends[from]->flush());
  }
}

TEST_CASE("rings give back the pages of a burst") {
  Rings rings(RingStream::kLargest);
  rings.vm.queue(ipc::FrameKind::Message, std::string(2'000'000, 'x'));
  rings.relay.queue(ipc::FrameKind::Message, std::string(200'000, 'x'));
  REQUIRE((rings.vm.flush() && rings.relay.flush()));
  CHECK(rings.residentBytes() > 2'200'000);
  REQUIRE((rings.vm.next() && rings.relay.next()));
  REQUIRE((rings.vm.flush() && rings.relay.flush()));
  CHECK(rings.residentBytes() <= 64 << 10);
}

TEST_CASE("an impossible position ends the stream") {
  Rings rings(RingStream::kLargest);
  SECTION("of the writer") { rings.vm.own().written = RingStream::kLargest; }
  SECTION("of the reader") { rings.vm.own().read = 1; }
  rings.relay.flush();
  CHECK_FALSE(rings.relay.next());
  CHECK(rings.relay.hasEnded());
}

TEST_CASE_METHOD(Sandbox, "2 MB that a VM sent reach the daemon after it is killed") {
  startDaemon();
  REQUIRE(Client().compile({.factor = 1}).has_blob());
  const pid_t relay = theProcess("tierup-relay");
  kill(relay, SIGSTOP);
  const pid_t vm = inChild([] {
    Client client;
    client.send(padded(2'000'000));
    client.send(requestMessage(1));
    return raise(SIGKILL) == 0;
  });
  CHECK(exitStatus(vm) == 128 + SIGKILL);
  kill(relay, SIGCONT);
  CHECK(eventually([&] { return status("cache entries") == "2"; }));
}

TEST_CASE_METHOD(Sandbox, "a session ends with its VM, even if a forked child lives on") {
  startDaemon();
  const bool execs = GENERATE(false, true);
  inChild([&] {
    Client client;
    client.compile();
    if (fork() == 0) {
      pause();
    }
    return execs ? execlp("sleep", "sleep", "100", nullptr) == 0 : raise(SIGKILL) == 0;
  });
  CHECK(eventually([&] { return status("clients").starts_with("0 now, 1 in all"); }));
}

TEST_CASE_METHOD(Sandbox, "a relay that is killed before it answers loses the session") {
  REQUIRE(Client().compile().has_blob());
  const pid_t relay = theProcess("tierup-relay");
  kill(relay, SIGSTOP);
  Client client;
  killAndWait(relay);
  if (GENERATE(false, true)) {
    REQUIRE(Client().compile().has_blob());
  }
  CHECK_THAT(client.awaitLoss(), Contains("the relay did not answer"));
}

TEST_CASE_METHOD(Sandbox, "each of many VMs is served, and learns of the relay's death") {
  std::list<Client> clients(300);
  size_t served = 0;
  for (Client& client : clients) {
    served += client.compile().has_blob() ? 1 : 0;
  }
  CHECK(served == clients.size());
  clients.remove_if([&](const Client&) { return --served % 3 == 0; });
  REQUIRE(eventually([&] { return status("clients").starts_with("200 now"); }));
  killAndWait(theProcess("tierup-relay"));
  CHECK(std::ranges::all_of(clients, [](Client& client) {
    return !client.connection.receive() && client.connection.isLost();
  }));
}

TEST_CASE_METHOD(Sandbox, "a low limit on files makes the rings small") {
  startDaemon();
  const pid_t vm = inChild([] {
    const rlimit limit{1000, RLIM_INFINITY};
    setrlimit(RLIMIT_FSIZE, &limit);
    Client client;
    client.send(padded(100'000));
    client.send(requestMessage(1));
    return client.reply().has_blob();
  });
  CHECK(exitStatus(vm) == 0);
}

TEST_CASE_METHOD(Sandbox, "the relay hangs up on memory that it cannot use") {
  startDaemon();
  Client bystander;
  ipc::Greeting greeting{ipc::FrameKind::Session};
  SECTION("too small") { greeting.memory = memoryOf(RingStream::kSmallest - 1); }
  SECTION("too large") { greeting.memory = memoryOf(RingStream::kLargest + 1); }
  SECTION("a file that could shrink") {
    greeting.memory = ipc::Fd(open(write("file", std::string(9000, '\0')).c_str(), O_RDWR));
  }
  const ipc::Fd relay = callRelay();
  REQUIRE(ipc::sendGreeting(relay, greeting));
  CHECK(eventually([&] { return ipc::waitFor(relay.get(), POLLRDHUP, ipc::Clock::now()); }));
  CHECK(bystander.compile().has_blob());
}

TEST_CASE_METHOD(Sandbox, "a VM that damages its rings harms no other") {
  startDaemon();
  Client bystander;
  std::minstd_rand random(1);
  for (int round = 0; round < 50; ++round) {
    constexpr size_t kSize = 8192;
    const ipc::Greeting greeting{ipc::FrameKind::Session, memoryOf(kSize)};
    const ipc::Mapping memory = map(greeting.memory, kSize);
    auto& header = *reinterpret_cast<ipc::RingHeader*>(memory.data());
    REQUIRE(ipc::sendGreeting(callRelay(), greeting));
    REQUIRE(eventually([&] { return header.relay.life != 0; }));
    CHECK(ftruncate(greeting.memory.get(), 0) != 0);
    std::generate_n(memory.data(), kSize, random);
    if (round % 2 == 0) {
      header.vm.written = random() % (kSize / 2);
      header.vm.read = header.vm.life = 0;
    }
    header.vm.bell.ring();
  }
  CHECK(bystander.compile().has_blob());
  CHECK(eventually([&] { return status("clients").starts_with("1 now"); }));
}

TEST_CASE_METHOD(Sandbox, "a VM of release 081fb76 starts the relay, and is served on the socket") {
  startDaemon();
  const std::string path = this->path("relay.sock");
  ipc::FrameSocket relay(ipc::connectOrStart({path}, [&] {
                           const std::string program = ipc::requireProgram(ipc::kRelayProgram);
                           return ipc::Launch{.program = program,
                                              .arguments = {program, path, socket()}};
                         }).socket);
  for (const auto& message : {descriptionMessage(), padded(1'000'000), requestMessage(1)}) {
    relay.queue(ipc::FrameKind::Message, message.SerializeAsString());
  }
  const std::optional<ipc::Frame> frame = relay.await(ipc::kNever);
  wire::Reply reply;
  CHECK((frame && reply.ParseFromString(frame->payload) && reply.has_blob()));
  relay = {};
  CHECK(eventually([&] { return status("clients").starts_with("0 now"); }));
}

}  // namespace
}  // namespace tierup::test
