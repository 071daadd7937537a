#include "server/daemon/profile_pool.h"

#include <catch2/catch.hpp>

#include "tests/server/client.h"

namespace tierup::test {
namespace {

struct Pool : server::ProfilePool {
  Pool() : ProfilePool(descriptionMessage().description(), "") {}

  std::shared_ptr<const Function> get(const Sample& sample, uint64_t count) {
    wire::ClientMessage message = functionMessage(sample);
    message.mutable_function()->mutable_translations(0)->set_count(count);
    return function(message.function(), message.SerializeAsString());
  }
};

const PackedBody::Ops* opsOf(const Function& function) {
  return &function.translations[0].body.ops();
}

TEST_CASE_METHOD(Pool, "equal profiles are held once, and so are bodies under other counts") {
  const auto first = get({}, 1);
  CHECK(get({}, 1) == first);
  const auto hotter = get({}, 2);
  CHECK(hotter->translations[0].count == 2);
  CHECK(opsOf(*hotter) == opsOf(*first));
  CHECK(opsOf(*get({.factor = 7}, 1)) != opsOf(*first));
}

TEST_CASE_METHOD(Pool, "one session's counts do not reach another's profile") {
  Profile mine;
  Profile theirs;
  mine.add(get({}, 1));
  theirs.add(get({}, 1));
  mine.addCounts(1, 0, {.count = 10});
  const Profile copy = mine;
  mine.addCounts(1, 0, {.count = 100});
  CHECK(mine.find(1)->translations[0].count == 111);
  CHECK(copy.find(1)->translations[0].count == 11);
  CHECK(theirs.find(1)->translations[0].count == 1);
  CHECK(opsOf(*mine.find(1)) == opsOf(*theirs.find(1)));
}

}  // namespace
}  // namespace tierup::test
