#include "lir/tag_test.h"

#include <fmt/format.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <random>
#include <set>

#include "regions/body_text.h"
#include "tests/llvm_backend/native_region.h"

namespace tierup::test {
namespace {

using Kind = lir::TagTest::Kind;

lir::TagSet tags(const std::vector<int>& members) {
  lir::TagSet set;
  for (const int member : members) {
    set.set(member);
  }
  return set;
}

TEST_CASE("the cheapest test for a set of tags is chosen") {
  using Tags = std::vector<int>;
  const auto [accepted, rejected, kind, isNegated] = GENERATE(table<Tags, Tags, Kind, bool>({
      {{}, {1, 2}, Kind::Never, false},
      {{1, 2}, {}, Kind::Never, true},
      {{3}, {0, 19}, Kind::Equal, false},
      {{0, 19}, {3}, Kind::Equal, true},
      {{0, 1}, {3, 19}, Kind::AtMost, false},
      {{68, 69}, {3, 19}, Kind::AtMost, true},
      {{0, 16, 32}, {1, 3, 17}, Kind::NoBits, false},
      {{3, 19}, {0, 1, 17, 22, 71}, Kind::MaskedEqual, false},
      {{7, 8}, {0, 6, 9, 15}, Kind::Range, false},
      {{1, 6, 12}, {0, 5, 7, 15}, Kind::Bit, false},
      {{1, 6, 76}, {0, 5, 65, 79}, Kind::Table, false},
  }));
  const lir::TagTest test = lir::chooseTagTest(tags(accepted), tags(rejected));
  CHECK(test.kind == kind);
  CHECK(test.isNegated == isNegated);
}

TEST_CASE("is_type is right for random tags, known types and tested sets") {
  constexpr int kSets = 60;
  std::mt19937_64 random(1);
  std::set<std::pair<Kind, bool>> forms;
  // Tags 16 apart collide modulo 64, which rules out a bit test.
  for (const int spacing : {1, 1, 3, 15, 16}) {
    Vm vm = testVm();
    std::vector<uint8_t> pool(16);
    std::ranges::generate(pool, [&, next = 0]() mutable { return spacing * next++; });
    std::ranges::shuffle(pool, random);
    vm.types.resize(14);
    for (size_t leaf = 0; leaf < vm.types.size(); ++leaf) {
      vm.types[leaf] = {fmt::format("t{}", leaf), Rep::None, pool[leaf]};
    }

    std::vector<std::pair<TypeSet, TypeSet>> cases;
    std::string text = "entry:\nzero = int 0\none = int 1\n";
    for (int i = 0; i < kSets; ++i) {
      const TypeSet known = (i % 2 == 0 ? random() | 1 : UINT64_MAX) & vm.anyType();
      const TypeSet sparse = random();
      const TypeSet tested = (i % 3 == 0 ? ~(sparse & random()) : sparse) & vm.anyType();
      cases.emplace_back(known, tested);
      const lir::TagTest test =
          lir::chooseTagTest(lir::tagsOf(vm, known & tested), lir::tagsOf(vm, known & ~tested));
      forms.emplace(test.kind, test.isNegated);
      text += fmt::format(
          "v{0} = load_slot {0}\nk{0} = refine {1} v{0}\nis{0} = is_type {2} k{0}\n"
          "n{0} = select is{0} one zero\nto{0} = slot_address {0}\nstore i64 cell 0 to{0} n{0}\n",
          i, printImmediate(vm, 't', static_cast<int64_t>(known)),
          printImmediate(vm, 't', static_cast<int64_t>(tested)));
    }
    NativeRegion region(Backend(vm).compile(parseGraph(text + "return zero", vm)));

    for (size_t leaf = 0; leaf < vm.types.size(); ++leaf) {
      const auto leafFor = [&](int i) { return ((cases[i].first >> leaf) & 1U) != 0 ? leaf : 0; };
      Thread thread;
      for (int i = 0; i < kSets; ++i) {
        thread.stack[i].tag = pool[leafFor(i)];
      }
      region.run(thread);
      for (int i = 0; i < kSets; ++i) {
        CAPTURE(spacing, i, leaf);
        REQUIRE(thread.stack[i].payload ==
                static_cast<int64_t>((cases[i].second >> leafFor(i)) & 1U));
      }
    }
  }
  for (const Kind kind :
       {Kind::Equal, Kind::AtMost, Kind::NoBits, Kind::MaskedEqual, Kind::Range}) {
    CAPTURE(kind);
    CHECK(forms.contains({kind, false}));
    CHECK(forms.contains({kind, true}));
  }
  CHECK(forms.contains({Kind::Bit, false}));
  CHECK(forms.contains({Kind::Table, false}));
}

}  // namespace
}  // namespace tierup::test
