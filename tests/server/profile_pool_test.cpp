#include "server/daemon/profile_pool.h"

#include <catch2/catch.hpp>

#include "regions/wire.h"
#include "tests/server/client.h"

namespace tierup::test {
namespace {

struct Pool : server::ProfilePool {
  Pool() : ProfilePool(descriptionMessage().description(), "") {}

  Profile profileOf(const Sample& sample, uint64_t count) {
    wire::Function message = functionMessage(sample).function();
    message.mutable_translations(0)->set_count(count);
    Profile profile = newProfile();
    apply(profile, *vm(), message);
    return profile;
  }
};

TEST_CASE_METHOD(Pool, "profiles that differ in ids and counts are held once, and stay apart") {
  const Sample other{.id = 2, .symbol = 70'000, .position = 3};
  Profile mine = profileOf({}, 1);
  const Profile theirs = profileOf(other, 2);
  wire::Counts counts;
  counts.set_function(1);
  counts.add_deltas()->set_count(10);
  apply(mine, *vm(), counts);
  // The outline, and the one translation.
  CHECK(pieceCount() == 2);
  CHECK(mine.find(1)->unpack().translations[0].count == 11);
  const Function function = theirs.find(2)->unpack();
  CHECK(function.position == 3);
  CHECK(function.translations[0].count == 2);
  CHECK(std::ranges::equal(function.translations[0].body.words(),
                           functionMessage(other).function().translations(0).body()));
}

TEST_CASE_METHOD(Pool, "another translation is held for as long as a profile has it") {
  const Profile first = profileOf({}, 1);
  Profile second = profileOf({.factor = 7}, 1);
  CHECK(pieceCount() == 3);
  second.forget(1);
  CHECK(pieceCount() == 2);
}

}  // namespace
}  // namespace tierup::test
