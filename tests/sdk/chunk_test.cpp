// Chunks of code come and go through the dynamic loader, which is the program's too.

#include <dlfcn.h>

#include <catch2/catch.hpp>

#include "clients/sdk/code/chunk_object.h"
#include "tests/server/sandbox.h"

namespace tierup::test {
namespace {

using Catch::Contains;

constexpr size_t kSize = size_t{128} << 10U;

void failToLoad() { REQUIRE(dlopen("/missing.so", RTLD_NOW) == nullptr); }

std::string pendingError() {
  const char* text = dlerror();
  return text != nullptr ? text : "";
}

TEST_CASE_METHOD(Sandbox, "dlerror stays pending while a chunk is loaded and unloaded") {
  failToLoad();
  CHECK(sdk::ChunkObject(kSize, 0).code().size() == kSize);
  CHECK_THAT(pendingError(), Contains("/missing.so"));
  CHECK(pendingError().empty());
}

TEST_CASE_METHOD(Sandbox, "the text that dlerror gave outlives a chunk") {
  failToLoad();
  const char* text = dlerror();
  CHECK(sdk::ChunkObject(kSize, 0).code().size() == kSize);
  CHECK_THAT(text, Contains("/missing.so"));
}

TEST_CASE_METHOD(Sandbox, "a chunk that cannot be loaded leaves no dlerror of its own") {
  constexpr size_t kTooLarge = size_t{1} << 60U;
  failToLoad();
  CHECK_THROWS_WITH(sdk::ChunkObject(kTooLarge, 0), Contains("/code-"));
  CHECK_THAT(pendingError(), Contains("/missing.so"));
  CHECK(pendingError().empty());
}

}  // namespace
}  // namespace tierup::test
