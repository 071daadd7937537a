// Each file in findings/ once broke the target that its name starts with.
#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>

#include "tests/decoders/targets.h"

namespace tierup::test {
namespace {

TEST_CASE("what the fuzzer found is handled") {
  size_t count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(TIERUP_FINDINGS)) {
    const std::string name = entry.path().filename();
    INFO(name);
    std::ifstream file(entry.path(), std::ios::binary);
    const std::string bytes(std::istreambuf_iterator<char>(file), {});
    CHECK_NOTHROW(feed(name.substr(0, name.find('-')), bytes));
    ++count;
  }
  CHECK(count > 0);
}

}  // namespace
}  // namespace tierup::test
