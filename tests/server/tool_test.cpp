#include <catch2/catch.hpp>

#include "clients/sdk/transport/recording.h"
#include "tests/server/client.h"
#include "tests/server/sandbox.h"

namespace tierup::test {
namespace {

using Catch::Contains;
using namespace std::string_literals;

/// Two sessions, with the requests "first", "second" and, in the later one, "third".
class Recorded : public Sandbox {
 public:
  Recorded() {
    record({descriptionMessage(), functionMessage({.factor = 11111, .id = 1, .name = "first"}),
            requestMessage(1), functionMessage({.factor = 22222, .id = 2, .name = "second"}),
            requestMessage(2), descriptionMessage(),
            functionMessage({.factor = 33333, .id = 1, .name = "third"}), requestMessage(1)});
  }

  void record(const std::vector<wire::ClientMessage>& messages) const {
    sdk::Recording recording(file);
    for (const wire::ClientMessage& message : messages) {
      recording.write(message.SerializeAsString());
    }
  }

  [[nodiscard]] Finished compile(std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {"tierup", "compile", file});
    return run(flags);
  }

  /// What the tool says about a file with these bytes.
  [[nodiscard]] std::string complaint(const std::string& bytes) const {
    const Finished tool = run({"tierup", "compile", write("odd", bytes), "--emit", "region"});
    CHECK(tool.status == 1);
    return tool.err;
  }

  std::string file = path("recording");
};

TEST_CASE_METHOD(Recorded, "a recording replays into every form, with no daemon") {
  const auto [form, expected] = GENERATE(table<std::string, std::string>({
      {"region", "xor"},
      {"hir", "int 33333"},
      {"dot", "digraph"},
      {"llvm", "mul i64"},
      {"asm", "imul"},
      {"size", " bytes"},
  }));
  const Finished tool = compile({"--emit", form});
  CHECK(tool.err.empty());
  CHECK(tool.status == 0);
  CHECK_THAT(tool.out, Contains(expected) && Contains(R"(request 0: "first" at 0)") &&
                           Contains(R"(request 2: "third" at 0)"));
  CHECK(processes().empty());
}

TEST_CASE_METHOD(Recorded, "requests are picked by index or by name") {
  CHECK_THAT(compile({"--request", "0,2"}).out,
             Contains("11111") && !Contains("22222") && Contains("33333"));
  CHECK_THAT(compile({"--function", "econ"}).out,
             !Contains("11111") && Contains("22222") && !Contains("33333"));
  CHECK_THAT(compile({"--request", "3"}).err, Contains("there is no request 3"));
  CHECK_THAT(compile({"--function", "fourth"}).err, Contains(R"(contains "fourth")"));
}

TEST_CASE_METHOD(Recorded, "HIR is shown before, during and after optimization") {
  CHECK_THAT(compile({}).out, Contains("mul") && !Contains("xor"));
  CHECK_THAT(compile({"--unoptimized"}).out, Contains("mul") && Contains("xor"));
  CHECK_THAT(compile({"--each-pass"}).out,
             Contains("# after build") && Contains("xor") && Contains("# after peel-loops"));
  CHECK(compile({"--unoptimized", "--emit", "asm"}).status == 2);
}

TEST_CASE_METHOD(Recorded, "flags reach selection and the worker") {
  CHECK_THAT(compile({"--emit", "region", "--region-mode", "hottrace"}).out, Contains("hottrace"));
  const std::string times = compile({"--emit", "size", "--times"}).out;
  CHECK_THAT(times,
             Contains("stages (ms): select ") && Contains(", llvm ") && Contains("peel-loops"));
  CHECK_THAT(compile({"--times", "--no-peel-loops"}).out, !Contains("peel-loops"));
  CHECK_THAT(compile({"--times", "--peel-loops=false"}).out, !Contains("peel-loops"));
}

TEST_CASE_METHOD(Recorded, "a failed request is reported, and the others are shown") {
  wire::ClientMessage empty = functionMessage({.id = 2, .name = "empty"});
  empty.mutable_function()->clear_translations();
  record({descriptionMessage(), empty, requestMessage(2), functionMessage({}), requestMessage(1)});
  const Finished tool = compile({});
  CHECK(tool.status == 1);
  CHECK_THAT(tool.err, Contains(R"(request 0: "empty" at 0: )"));
  CHECK_THAT(tool.out, Contains("request 1"));
}

TEST_CASE_METHOD(Recorded, "a new description forgets the session before it") {
  record({descriptionMessage(), functionMessage({}), descriptionMessage(), requestMessage(1)});
  CHECK_THAT(compile({}).err, Contains("message 4: request.function: "));
}

TEST_CASE_METHOD(Recorded, "a file that cannot be replayed gets a clear error") {
  const std::string whole = readFile(file);
  CHECK_THAT(complaint(""), Contains("is not a recording"));
  CHECK_THAT(complaint("print('a script, not its recording')\n"), Contains("is not a recording"));
  CHECK_THAT(complaint("tierup recording x\n"), Contains("is not a recording"));
  CHECK_THAT(complaint("tierup recording 12\n"), Contains("version 12") && Contains("version 1\n"));
  CHECK_THAT(complaint("tierup recording 1"), Contains("truncated"));
  CHECK_THAT(complaint(whole.substr(0, whole.size() - 1)),
             Contains("message 8: the file is trunc"));
  CHECK_THAT(complaint(whole + "\x01"), Contains("message 9: the file is truncated"));
  CHECK_THAT(complaint(whole + "\xff\xff\xff\xff\x01"), Contains("message 9: the file is damaged"));
  CHECK_THAT(run({"tierup", "compile", path("absent")}).err, Contains("No such file"));
  CHECK_THAT(run({"tierup", "compile", path("")}).err, Contains("Is a directory"));
}

TEST_CASE_METHOD(Recorded, "frames of an unknown kind are skipped") {
  const Finished tool =
      run({"tierup", "compile", write("more", readFile(file) + "\2\0\0\0\x63hi"s)});
  CHECK(tool.status == 0);
  CHECK(tool.out == compile({}).out);
}

// The file must never be regenerated: it stands for the recordings that users have kept.
TEST_CASE_METHOD(Sandbox, "a recording of version 1 still replays") {
  const Finished tool = run({"tierup", "compile", TIERUP_VERSION_1_RECORDING});
  CHECK(tool.status == 0);
  CHECK_THAT(tool.out, Contains(R"(request 2: "third" at 0)") && Contains("int 33333"));
}

TEST_CASE_METHOD(Sandbox, "the tool starts no daemon") {
  const Finished status = run({"tierup", "status"});
  CHECK(status.status == 1);
  CHECK_THAT(status.out, Contains("No daemon is running"));
  CHECK(run({"tierup", "stop"}).status == 0);
  CHECK(run({"tierup", "cache", "clear"}).status == 0);
  CHECK(run({"tierup"}).status == 2);
  CHECK(processes().empty());
}

TEST_CASE_METHOD(Sandbox, "the tool shows and clears the cache, and stops everything") {
  Client client;
  REQUIRE(client.compile().has_blob());
  CHECK(status("pid") == std::to_string(theProcess("tierupd")));
  CHECK(status("cache folder") == path(".cache/tierup"));
  CHECK_THAT(run({"tierup", "cache"}).out, Contains("cache entries 1\n"));
  CHECK(client.compile().from_cache());
  CHECK_THAT(run({"tierup", "cache", "clear"}).out, Contains("entries: 1"));
  CHECK_FALSE(client.compile().from_cache());

  CHECK_THAT(run({"tierup", "stop"}).out, Contains("the relay") && Contains("the daemon"));
  CHECK(processes("tierupd").empty());
  CHECK(eventually([] { return processes().empty(); }));
  CHECK_FALSE(client.awaitLoss().empty());
}

}  // namespace
}  // namespace tierup::test
