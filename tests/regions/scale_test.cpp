// Large functions. `regions_test "[timing]"` prints how time grows with size.
#include <catch2/catch.hpp>
#include <cstdio>
#include <sstream>

#include "regions/check.h"
#include "regions/select.h"
#include "regions/wire.h"
#include "tests/regions/profile_text.h"
#include "tests/support/test_vm.h"
#include "tests/support/timing.h"

namespace tierup::test {
namespace {

/// A run of loops in an outer loop. Each has a polymorphic header, and a branch with a call.
std::vector<wire::Function> makeLoops(uint32_t loops) {
  std::ostringstream text;
  text << "function 0 loops 8\n";
  for (uint32_t loop = 0; loop < loops; ++loop) {
    const uint32_t at = loop * 10;
    const uint32_t x = loop % 6;
    const std::string branch = "jump_if 0 0 (call is_truthy (load value field 0 (context))); ";
    for (const std::string type : {"int", "float"}) {
      text << "translation " << at << ' ' << 100 + (loop * 37 % 900) << " guard " << x << ' '
           << type << "\n  x = unbox " << type << " (get " << x << "); at " << at + 1
           << "; set 7 (box " << type << " x); " << branch << "goto " << at + 2
           << "; label 0; goto " << at + 4 << '\n';
    }
    text << "translation " << at + 2 << " 50\n  inline_call 1 6 6 1 0 0 0 0; "
         << "call_vm observe 6 8 (context) (int 0); label 0; at " << at + 3 << "; set " << x
         << " (box float (float 1)); goto " << at + 4 << '\n'
         << "translation " << at + 4 << " 200\n  " << branch << "goto " << at << "; label 0; goto "
         << (at + 10) % (loops * 10) << '\n';
  }
  text << "function 1 callee 2\ntranslation 0 9\n  inline_return (get 1); return (int 0)\n";
  return parseFunctions(text.str());
}

Profile decode(const std::vector<wire::Function>& functions) {
  Profile profile;
  for (const wire::Function& function : functions) {
    apply(profile, testVm(), function);
  }
  return profile;
}

constexpr RegionOptions kNoBudgets{
    .budget = UINT32_MAX, .inlineBudget = UINT32_MAX, .inlineMaxSites = UINT32_MAX};

TEST_CASE("A function with 20,000 points is taken, whole or truncated") {
  constexpr uint32_t kLoops = 4000;
  const Profile profile = decode(makeLoops(kLoops));
  REQUIRE(profile.find(0)->unpack().points.size() == 20000);

  const Selection part = selectRegion(testVm(), profile, {}, {});
  CHECK(part.region.truncated);
  checkRegion(testVm(), part.region);

  const Selection whole = selectRegion(testVm(), profile, {}, kNoBudgets);
  CHECK(!whole.region.truncated);
  CHECK(whole.region.instances[0].blocks.size() == 4 * kLoops);
  CHECK(whole.region.instances.size() == 1 + kLoops);
}

TEST_CASE("Time against size", "[.][timing]") {
  std::puts("micro-ops  decode ms  select all ms  select with budgets ms");
  for (const uint32_t loops : {40U, 400U, 4000U}) {
    const std::vector<wire::Function> functions = makeLoops(loops);
    const Profile profile = decode(functions);
    uint32_t ops = 0;
    for (const Translation& translation : profile.find(0)->unpack().translations) {
      ops += translation.body.size();
    }
    std::printf("%9u %10.2f %14.2f %23.2f\n", ops, bestMilliseconds([&] { decode(functions); }),
                bestMilliseconds([&] { selectRegion(testVm(), profile, {}, kNoBudgets); }),
                bestMilliseconds([&] { selectRegion(testVm(), profile, {}, {}); }));
  }
}

}  // namespace
}  // namespace tierup::test
