#include <catch2/catch.hpp>

#include "regions/select.h"
#include "regions/wire.h"
#include "tests/regions/profile_text.h"
#include "tests/support/test_vm.h"

namespace tierup::test {
namespace {

constexpr std::string_view kRecursion = R"(
function 4 recursive 2
translation 0 100
  jump_if 0 0 (call is_truthy (get 0)); goto 1; label 0; goto 2
translation 1 99
  inline_call 4 1 1 0 0 0 0 0; call_vm observe 1 2 (context) (int 0); label 0; goto 2
translation 2 100
  inline_return; return (int 0)
)";

/// How many frames a region of the recursion has above its own.
size_t inlinedFrames(std::optional<uint32_t> limitOfVm, uint32_t limitOfDaemon) {
  wire::VmDescription description = describeVm(testVm());
  if (limitOfVm) {
    description.mutable_frames()->set_max_inlined(*limitOfVm);
  }
  RegionOptions options;
  options.inlineDepth = options.inlineRecursion = limitOfDaemon;
  options.inlineFrameCost = 0;
  const Selection selection =
      selectRegion(decodeVm(description), parseProfile(kRecursion), {.function = 4}, options);
  return selection.region.instances.size() - 1;
}

TEST_CASE("Inlining keeps to the lower of the VM's limit and the daemon's") {
  CHECK(inlinedFrames(std::nullopt, 9) == 9);
  CHECK(inlinedFrames(6, 9) == 6);
  CHECK(inlinedFrames(6, 2) == 2);
  CHECK(inlinedFrames(0, 9) == 0);
}

}  // namespace
}  // namespace tierup::test
