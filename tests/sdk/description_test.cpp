// What a VM adds to its description, read back with libprotobuf.
#include <array>
#include <catch2/catch.hpp>
#include <memory>

#include "clients/sdk/vm.h"
#include "proto/tierup.pb.h"

namespace tierup::test {
namespace {

constexpr std::array kTypes{tierup_type{"float", TIERUP_REP_FLOAT, 0},
                            tierup_type{"int", TIERUP_REP_INT, 1}};
constexpr std::array kClasses{tierup_memory_class{"first"}, tierup_memory_class{"second"}};
constexpr tierup_description kDescription{.name = "vm",
                                          .types = kTypes.data(),
                                          .type_count = kTypes.size(),
                                          .classes = kClasses.data(),
                                          .class_count = kClasses.size(),
                                          .counts_references = true,
                                          .retain = 5,
                                          .release = 6};
constexpr tierup_callbacks kCallbacks{
    .translate = [](void*) { return false; },
    .slots = [](void*, void* frame) { return frame; },
    .resume = [](void*, void*, const tierup_exit*) -> int64_t { return 0; }};

struct Fixture {
  std::unique_ptr<tierup_vm, decltype(&tierup_vm_free)> vm{
      tierup_vm_new(&kDescription, &kCallbacks, nullptr), tierup_vm_free};

  [[nodiscard]] wire::VmDescription sent() const {
    wire::ClientMessage message;
    REQUIRE(message.ParseFromString(sdk::encodeDescription(kDescription, vm->additions)));
    return message.description();
  }
};

TEST_CASE_METHOD(Fixture, "a layout of one word takes the place of tagged slots") {
  CHECK(sent().has_tagged_slot());
  tierup_use_pointer_slots(vm.get(), 3, 6, 1);
  CHECK(sent().pointer_slot().ShortDebugString() ==
        "tag_mask: 3 immortal_offset: 6 immortal_mask: 1");
  const std::array patterns{tierup_nan_pattern{}, tierup_nan_pattern{UINT64_MAX, 32, true}};
  tierup_use_nan_boxes(vm.get(), 7, patterns.data());
  CHECK(sent().nan_box().ShortDebugString() ==
        "box_mask: 7 patterns { } "
        "patterns { bits: 18446744073709551615 payload_bits: 32 is_signed: true }");
}

TEST_CASE_METHOD(Fixture, "inlined frames are kept only on request, even with helper 0") {
  CHECK(!sent().frames().has_pop_frame());
  tierup_keep_inlined_frames(vm.get(), 0);
  CHECK(sent().frames().has_pop_frame());
}

TEST_CASE_METHOD(Fixture, "reloads are allowed only on request") {
  CHECK(!sent().allows_reloads());
  tierup_allow_reloads(vm.get());
  CHECK(sent().allows_reloads());
}

TEST_CASE_METHOD(Fixture, "inlining is limited only on request, even to no frames") {
  CHECK(!sent().frames().has_max_inlined());
  tierup_limit_inlining(vm.get(), 0);
  CHECK(sent().frames().has_max_inlined());
  tierup_limit_inlining(vm.get(), 6);
  CHECK(sent().frames().max_inlined() == 6);
}

TEST_CASE_METHOD(Fixture, "boxes and owning classes go with the reference counts") {
  const tierup_box box{TIERUP_REP_INT, 1, 2, 3, 4, -5, 256};
  tierup_add_box(vm.get(), &box);
  tierup_own_class(vm.get(), 1);
  tierup_releases_backwards(vm.get(), 9);
  CHECK(sent().reference_counts().ShortDebugString() ==
        "retain: 5 release: 6 boxes { payload: REP_INT open: 1 test: 2 make: 3 make_at_exit: 4 "
        "shared_min: -5 shared_max: 256 } owning_classes: 2 backward_allocators: 9");
  CHECK(vm->mistake.empty());
  tierup_own_class(vm.get(), 2);
  CHECK(vm->mistake == "a mistake in tierup_own_class: there is no memory class 2");
}

}  // namespace
}  // namespace tierup::test
