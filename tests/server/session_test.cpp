#include <catch2/catch.hpp>

#include <algorithm>
#include <csignal>
#include <set>

#include "tests/server/client.h"
#include "tests/server/sandbox.h"

namespace tierup::test {
namespace {

using Catch::Contains;

std::set<uint32_t> symbolsOf(const wire::Reply& reply) {
  return {reply.symbols().begin(), reply.symbols().end()};
}

TEST_CASE_METHOD(Sandbox, "the same code from another session comes from the cache") {
  startDaemon();
  const wire::Reply first = Client().compile({.id = 1, .symbol = 7, .position = 8});
  REQUIRE(first.failure().empty());
  CHECK_FALSE(first.blob().empty());
  CHECK_FALSE(first.from_cache());
  CHECK(symbolsOf(first) == std::set<uint32_t>{7, 8});

  const wire::Reply second =
      Client().compile({.id = 50, .symbol = 91, .position = 90, .name = "renamed"});
  CHECK(second.from_cache());
  CHECK(second.blob() == first.blob());
  CHECK(second.request() == 50);
  CHECK(second.functions(0) == 50);
  CHECK(symbolsOf(second) == std::set<uint32_t>{90, 91});
  CHECK((first.symbols(0) == 7) == (second.symbols(0) == 91));
  CHECK(status("cache hits") == "1");
}

TEST_CASE_METHOD(Sandbox, "other code, or another VM, does not come from the cache") {
  startDaemon();
  const wire::Reply first = Client().compile();
  const wire::Reply otherCode = Client().compile({.factor = 777});
  CHECK_FALSE(otherCode.from_cache());
  CHECK(otherCode.blob() != first.blob());

  wire::ClientMessage description = descriptionMessage();
  description.mutable_description()->add_cpu_features("avx2");
  const wire::Reply otherVm = Client(description).compile();
  CHECK(otherVm.has_blob());
  CHECK_FALSE(otherVm.from_cache());
}

TEST_CASE_METHOD(Sandbox, "a cache of no size keeps nothing") {
  startDaemon({"--cache-size", "0"});
  Client client;
  CHECK(client.compile().has_blob());
  CHECK_FALSE(client.compile().from_cache());
}

TEST_CASE_METHOD(Sandbox, "equal requests in flight compile once") {
  startDaemon();
  const pid_t worker = theProcess("tierup-worker");
  kill(worker, SIGSTOP);
  Client first;
  Client second;
  first.ask({.id = 1});
  second.ask({.id = 2});
  REQUIRE(eventually([&] { return status("requests") == "2"; }));
  kill(worker, SIGCONT);
  CHECK(first.reply().from_cache() != second.reply().from_cache());
  CHECK(status("compiles") == "1 done, 0 waiting or running");
}

TEST_CASE_METHOD(Sandbox, "a departed client's requests fill the cache") {
  startDaemon();
  const pid_t worker = theProcess("tierup-worker");
  kill(worker, SIGSTOP);
  {
    Client leaving;
    leaving.ask({.factor = 100, .id = 1});
    leaving.ask({.factor = 200, .id = 2});
  }
  REQUIRE(eventually([&] { return status("clients") == "0 now, 1 in all, 0 refused"; }));
  kill(worker, SIGCONT);
  REQUIRE(eventually([&] { return status("cache entries") == "2"; }));
  CHECK(Client().compile({.factor = 200}).from_cache());
}

TEST_CASE_METHOD(Sandbox, "every request of a burst gets its reply") {
  constexpr uint32_t kRequests = 1000;
  startDaemon({"--workers", "3"});
  Client client;
  for (uint32_t id = 0; id < kRequests; ++id) {
    client.ask({.factor = 100 + (id % 7), .id = id});
  }
  std::set<uint64_t> compiled;
  for (uint32_t i = 0; i < kRequests; ++i) {
    if (const wire::Reply reply = client.reply(); reply.has_blob()) {
      compiled.insert(reply.request());
    }
  }
  CHECK(compiled.size() == kRequests);
  CHECK(status("compiles") == "7 done, 0 waiting or running");
}

TEST_CASE_METHOD(Sandbox, "a bad message ends its own session, and the status names the field") {
  startDaemon();
  Client bystander;
  const auto refusal = [](const std::vector<std::string>& messages) {
    sdk::Connection connection;
    for (const std::string& message : messages) {
      connection.send(message);
    }
    CHECK_FALSE(connection.wait());
    CHECK(connection.isLost());
    // A smaller message may pass a limit, but a mistake stays one.
    CHECK((connection.loss() == sdk::Connection::Loss::Refused) ==
          (connection.error().find("INVALID_ARGUMENT") != std::string::npos));
    return connection.error();
  };
  const std::string description = descriptionMessage().SerializeAsString();
  const std::string request = requestMessage(9).SerializeAsString();

  CHECK_THAT(refusal({"\xff\xff"}), Contains("(INVALID_ARGUMENT): ClientMessage: "));
  CHECK_THAT(refusal({request}), Contains("(INVALID_ARGUMENT): description: must be"));
  CHECK_THAT(refusal({description, description}), Contains("description: a session has only one"));
  CHECK_THAT(refusal({description, ""}), Contains("(INVALID_ARGUMENT): kind: "));
  CHECK_THAT(refusal({description, request}), Contains("request.function: "));

  wire::ClientMessage function = functionMessage({});
  function.mutable_function()->mutable_translations(0)->mutable_preconditions(0)->set_slot(5);
  CHECK_THAT(refusal({description, function.SerializeAsString()}),
             Contains(" at offset 0).preconditions[0].slot: "));

  function = functionMessage({});
  function.mutable_function()->set_locals(1U << 30U);
  CHECK_THAT(refusal({description, function.SerializeAsString()}),
             Contains("(RESOURCE_EXHAUSTED): function.locals: "));

  CHECK(bystander.compile().has_blob());
  CHECK(status("clients") == "1 now, 8 in all, 7 refused");
}

TEST_CASE_METHOD(Sandbox, "a program's notes go to its later sessions, the newest of each site") {
  startDaemon();
  const auto visit = [&](const std::string& program, const std::string& site, const char* content) {
    wire::Notes notes;
    {
      Client client;
      wire::ClientMessage message;
      message.mutable_recall()->set_program(program);
      client.send(message);
      REQUIRE(notes.ParseFromString(client.reply().notes()));
      message.mutable_note()->set_site(site);
      message.mutable_note()->set_content(content);
      client.send(message);
    }
    REQUIRE(eventually([&] { return status("clients").starts_with("0 now"); }));
    std::string contents;
    for (const wire::Note& note : notes.notes()) {
      contents += note.content();
    }
    return contents;
  };
  CHECK(visit("one", "a", "1").empty());
  CHECK(visit("one", "b", "2") == "1");
  CHECK(visit("one", "a", "3") == "21");
  CHECK(visit("other", "a", "4").empty());
  CHECK(visit("one", "c", "5") == "32");
}

TEST_CASE_METHOD(Sandbox, "a session has many books, and a note that yields replaces no other") {
  startDaemon();
  Client client;
  const auto leave = [&](const char* book, const char* content, bool yields) {
    wire::ClientMessage message;
    message.mutable_note()->set_program(book);
    message.mutable_note()->set_content(content);
    message.mutable_note()->set_yields(yields);
    client.send(message);
  };
  const auto onlyNoteIn = [&](const char* book) {
    wire::ClientMessage message;
    message.mutable_recall()->set_program(book);
    client.send(message);
    wire::Notes notes;
    REQUIRE(notes.ParseFromString(client.reply().notes()));
    REQUIRE(notes.notes_size() == 1);
    return notes.notes(0).content();
  };
  leave("one", "firm", false);
  leave("two", "first", true);
  CHECK(onlyNoteIn("one") == "firm");
  CHECK(onlyNoteIn("two") == "first");
  leave("one", "second", true);
  leave("two", "second", true);
  CHECK(onlyNoteIn("one") == "firm");
  CHECK(onlyNoteIn("two") == "second");
}

TEST_CASE_METHOD(Sandbox, "a forgotten function cannot be asked for") {
  startDaemon();
  Client client;
  client.send(functionMessage({.id = 3}));
  wire::ClientMessage forget;
  forget.set_forget(3);
  client.send(forget);
  client.send(requestMessage(3));
  CHECK_THAT(client.awaitLoss(), Contains("request.function: "));
}

TEST_CASE_METHOD(Sandbox, "a request that cannot be compiled fails alone") {
  startDaemon();
  Client client;
  wire::ClientMessage empty = functionMessage({.id = 2});
  empty.mutable_function()->clear_translations();
  client.send(empty);
  client.send(requestMessage(2));
  CHECK_FALSE(client.reply().failure().empty());
  CHECK(client.compile().has_blob());

  wire::ClientMessage foreign = descriptionMessage();
  foreign.mutable_description()->add_cpu_features("warp-drive");
  CHECK_THAT(Client(foreign).compile().failure(), Contains("warp-drive"));
  CHECK(status("failures") == "2");
}

TEST_CASE_METHOD(Sandbox, "another version or CPU is refused in words, on both sides") {
  startDaemon();
  wire::ClientMessage description = descriptionMessage();
  const std::string words = GENERATE("version 2", "sparc-sun-solaris");
  words == "version 2" ? description.mutable_description()->set_protocol(2)
                       : description.mutable_description()->set_triple(words);
  Client client(description);
  CHECK_THAT(client.awaitLoss(), Contains(words));
  CHECK(client.connection.loss() == sdk::Connection::Loss::Refused);
  CHECK_THAT(daemonLog(), Contains(words));
}

TEST_CASE_METHOD(Sandbox, "the debug log has each request, with its name escaped") {
  startDaemon({"--log-level", "debug"});
  Client().compile({.name = "two\nlines"});
  REQUIRE(eventually([&] { return daemonLog().find("llvm") != std::string::npos; }));
  CHECK_THAT(daemonLog(), Contains(R"("two\nlines" at 0: )") && Contains(" bytes, ") &&
                              Contains("(select ") && Contains(", optimize "));
}

}  // namespace
}  // namespace tierup::test
