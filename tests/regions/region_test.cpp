// The well-formedness check, the codec and the identity, on one selected region.
#include <catch2/catch.hpp>

#include "regions/check.h"
#include "regions/codec.h"
#include "regions/invalid_input.h"
#include "regions/select.h"
#include "tests/regions/profile_text.h"
#include "tests/support/test_vm.h"

namespace tierup::test {
namespace {

Region sample() {
  const Profile profile = parseProfile(R"(
function 1 caller 2
translation 0 9 guard 0 int
  address 5; inline_call 2 1 1 0 0 0 0 0; label 0; goto 1
translation 0 1
  goto 2
translation 1 9
  return (int 0)
function 2 callee 1
translation 0 9
  inline_return; return (int 0)
)");
  return selectRegion(testVm(), profile, {.function = 1}, {}).region;
}

/// `edit` is a statement on the region, `r`, and the blocks of its own frame, `b`.
#define EDITED(edit)                                     \
  [] {                                                   \
    Region r = sample();                                 \
    [[maybe_unused]] auto& b = r.instances.at(0).blocks; \
    edit;                                                \
    return r;                                            \
  }()
#define CHECK_ILL_FORMED(edit, text)                                 \
  CHECK_THAT(refusalOf([] { checkRegion(testVm(), EDITED(edit)); }), \
             Catch::Matchers::EndsWith(text))

TEST_CASE("An ill-formed region is refused") {
  CHECK_NOTHROW(checkRegion(testVm(), sample()));
  CHECK_ILL_FORMED(r.instances.clear(), "region.instances: there is none");
  CHECK_ILL_FORMED(b.clear(), "region.instances[0].blocks: there is none");
  CHECK_ILL_FORMED(r.instances[1].function = 2, "function: there is no function 2");
  CHECK_ILL_FORMED(r.functions[0].position = 9,
                   "functions[0] (\"caller\").position: there is no symbol 9");
  CHECK_ILL_FORMED(r.functions[0].points.pop_back(), "there is no point at offset 2");
  CHECK_ILL_FORMED(r.functions[0].points[0].liveLocals[0] = 1, "they are not ascending locals");
  CHECK_ILL_FORMED(imm::symbol.raw(b[0].body[0]) = 9, "there is no symbol 9");
  CHECK_ILL_FORMED(b[0].body[0].immediates.clear(), "immediates: `address` takes 1");
  CHECK_ILL_FORMED(b[0].body[0].operands.push_back(0), "operands: `address` takes 0");
  CHECK_ILL_FORMED(imm::callee.raw(b[0].body[1]) = 2, "the function is not 0");
  CHECK_ILL_FORMED(b[0].weight = NAN, "is not a number of runs");
  CHECK_ILL_FORMED(b[1].successors.clear(), "not one for each offset that a `goto` names");
  CHECK_ILL_FORMED(b[0].successors[0].block = 3, "successors[0].block: there is no block 3");
  CHECK_ILL_FORMED(b[0].successors[0].block = 1, "block 1 is not at offset 1");
  CHECK_ILL_FORMED(b[0].nextInChain = 2, "nextInChain: block 2 is not at offset 0");
  CHECK_ILL_FORMED(b[1].nextInChain = 0, "nextInChain: the chain does not end");
  CHECK_ILL_FORMED(b[0].nextInChain.reset(), "blocks[1]: nothing leads to it");
  CHECK_ILL_FORMED(b[0].calls[0].op = 0, "op 0 offers no call, or is listed twice");
  CHECK_ILL_FORMED(b[0].calls[0].instance = 0, "instance: 0 is not a later instance");
  CHECK_ILL_FORMED(b[1] = b[0]; b[1].nextInChain.reset(), "instance: 1 is called twice");
  CHECK_ILL_FORMED(b[0].calls.clear(), "instances[1]: nothing calls it");
}

TEST_CASE("Bytes that are not one whole region are refused") {
  const std::string bytes = encodeRegion(sample());
  for (size_t size = 0; size < bytes.size(); ++size) {
    CHECK_THROWS_AS(decodeRegion(bytes.substr(0, size)), InvalidInput);
  }
  CHECK_THROWS_AS(decodeRegion(bytes + '\0'), InvalidInput);
  CHECK_THROWS_AS(decodeRegion("\xff\xff\xff\xff\xff\xff\xff\x7f"), InvalidInput);
}

TEST_CASE("A region's identity has all but its names, weights and truncation") {
  const Region region = sample();
  for (const Region& same : {EDITED(r.functions[1].name = "other"), EDITED(b[0].weight = 77),
                             EDITED(b[0].successors[0].weight = 77), EDITED(r.truncated = true)}) {
    CHECK(regionIdentity(same) == regionIdentity(region));
    CHECK(encodeRegion(same) != encodeRegion(region));
  }
  for (const Region& other : {
           EDITED(++r.symbolCount),
           EDITED(++r.functions[0].locals),
           EDITED(++r.functions[0].frameSize),
           EDITED(++r.functions[0].position),
           EDITED(++r.functions[0].points[0].offset),
           EDITED(++r.functions[0].points[0].stackDepth),
           EDITED(r.functions[0].points[0].liveLocals.pop_back()),
           EDITED(r.instances[1].function = 0),
           EDITED(++b[0].offset),
           EDITED(++b[0].preconditions[0].slot),
           EDITED(++b[0].preconditions[0].type),
           EDITED(++b[0].preconditions[0].accepts),
           EDITED(b[1].nextInChain = 0),
           EDITED(++imm::symbol.raw(b[0].body[0])),
           EDITED(++b[0].successors[0].offset),
           EDITED(b[0].successors[0].block.reset()),
           EDITED(b[1].successors[0].isTranslated = true),
           EDITED(++b[0].calls[0].op),
           EDITED(++b[0].calls[0].instance),
       }) {
    CHECK(regionIdentity(other) != regionIdentity(region));
  }
}

}  // namespace
}  // namespace tierup::test
