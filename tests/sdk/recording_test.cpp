#include "clients/sdk/transport/recording.h"

#include <catch2/catch.hpp>

#include "tests/server/sandbox.h"

namespace tierup::test {
namespace {

using Catch::Contains;
using namespace std::string_literals;

TEST_CASE_METHOD(Sandbox, "a recording has the documented bytes") {
  setenv("TIERUP_RECORD", write("file", "an older and much longer recording").c_str(), 1);
  sdk::Recording recording;
  recording.write("abc");
  recording.write("");
  CHECK(readFile(path("file")) == "tierup recording 1\n\3\0\0\0\1abc\0\0\0\0\1"s);
  CHECK(recording.error().empty());
}

TEST_CASE_METHOD(Sandbox, "nothing is recorded unless asked for") {
  sdk::Recording recording;
  recording.write("abc");
  CHECK_FALSE(recording.isOpen());
  CHECK(recording.error().empty());
}

TEST_CASE_METHOD(Sandbox, "neither a forked child nor another VM spoils a recording") {
  sdk::Recording recording(path("file"));
  recording.write("abc");
  const std::string before = readFile(path("file"));
  exitStatus(inChild([&] {
    recording.write("child");
    return true;
  }));
  CHECK_THAT(sdk::Recording(path("file")).error(), Contains("another VM"));
  CHECK(readFile(path("file")) == before);
}

TEST_CASE_METHOD(Sandbox, "a file that cannot take a recording gives an error") {
  const std::string missing = path("missing/file");
  errno = EDOM;
  const sdk::Recording recording(missing);
  const int after = errno;
  CHECK(after == EDOM);
  CHECK_THAT(recording.error(), Contains("cannot record to " + missing + ": No such file"));
  CHECK_THAT(sdk::Recording("/dev/null").error(), Contains("not a regular file"));
}

}  // namespace
}  // namespace tierup::test
