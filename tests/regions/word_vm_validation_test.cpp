// What is refused of pointer slots, NaN boxes, kept frames and boxes.
#include <catch2/catch.hpp>

#include "regions/body_text.h"
#include "regions/wire.h"
#include "tests/regions/profile_text.h"
#include "tests/support/test_vm.h"
#include "tests/support/word_vm.h"

namespace tierup::test {
namespace {

using Catch::Matchers::EndsWith;
using wire::REP_BOOL;
using wire::REP_FLOAT;
using wire::REP_INT;

/// `edit` is a statement on the description, `m`.
#define CHECK_EDIT(start, edit, text)         \
  CHECK_THAT(refusalOf([&] {                  \
               wire::VmDescription m = start; \
               edit;                          \
               decodeVm(m);                   \
             }),                              \
             EndsWith(text))

uint32_t addHelper(wire::VmDescription& message, const std::string& name,
                   const std::vector<wire::Rep>& parameters, wire::Rep result) {
  wire::Helper& helper = *message.add_helpers();
  helper.set_name(name);
  helper.mutable_parameters()->Assign(parameters.begin(), parameters.end());
  helper.set_result(result);
  return message.helpers_size() - 1;
}

/// The pointer VM, with a box for doubles.
wire::VmDescription boxingVm() {
  wire::VmDescription message = describeVm(pointerVm());
  wire::Box& box = *message.mutable_reference_counts()->add_boxes();
  box.set_payload(REP_FLOAT);
  box.set_open(addHelper(message, "open", {REP_INT, REP_BOOL}, REP_FLOAT));
  box.set_test(addHelper(message, "test", {REP_INT, REP_BOOL, REP_FLOAT}, REP_BOOL));
  box.set_make(addHelper(message, "make", {REP_INT, REP_FLOAT, REP_INT, REP_INT}, REP_INT));
  message.mutable_helpers(static_cast<int>(box.make()))->set_writes(1);
  box.set_make_at_exit(addHelper(message, "remake", {REP_INT, REP_INT, REP_INT}, REP_INT));
  return message;
}

/// In a function with a frame of two slots, and two spare locals.
std::string refusalOfBody(const Vm& vm, const std::string& text) {
  wire::Function function = parseFunctions("function 1 f 4\ntranslation 0 1")[0];
  function.set_frame_size(2);
  const std::vector<int64_t> words = encodeBody(parseBody(vm, text + "; exit unseen"));
  function.mutable_translations(0)->mutable_body()->Assign(words.begin(), words.end());
  Profile profile;
  return refusalOf([&] { apply(profile, vm, function); });
}

TEST_CASE("A layout of one word decodes to what it describes") {
  const wire::VmDescription message = describeVm(*GENERATE(&pointerVm(), &nanVm()));
  CHECK(describeVm(decodeVm(message)).DebugString() == message.DebugString());
}

TEST_CASE("Bad pointer slots are refused") {
  const wire::VmDescription good = describeVm(pointerVm());
  CHECK_EDIT(good, m.mutable_pointer_slot()->set_tag_mask(0x103), "it does not fit in a byte");
  CHECK_EDIT(good, m.mutable_pointer_slot()->set_tag_mask(1),
             "pointer_slot.tag_mask: it lacks a bit of the tag of `missing`");
  CHECK_EDIT(good, m.mutable_types(3)->set_payload(REP_FLOAT), "has no bits to spare");
  CHECK_EDIT(good, m.mutable_pointer_slot()->set_immortal_mask(2), "that of another REP_INT type");
  CHECK_EDIT(good, m.mutable_pointer_slot()->set_immortal_mask(4), "that of another REP_INT type");
  CHECK_EDIT(good, m.mutable_pointer_slot()->set_immortal_offset(UINT32_MAX),
             "limit of 2147483647");
  CHECK_EDIT(good, *m.mutable_tracing() = describeVm(nanVm()).tracing(),
             "immortal_mask: the VM does not count references");
  CHECK_EDIT(good, m.mutable_pointer_slot()->clear_immortal_mask(), "accepted");
}

TEST_CASE("Bad NaN boxes are refused") {
  const wire::VmDescription good = describeVm(nanVm());
  const auto pattern = [](wire::VmDescription& m, int leaf) {
    return m.mutable_nan_box()->mutable_patterns(leaf);
  };
  CHECK_EDIT(good, m.mutable_nan_box()->set_box_mask(1),
             "box_mask: it lacks a bit of the exponent");
  CHECK_EDIT(good, m.mutable_nan_box()->set_box_mask(0xfff8'0000'0000'0000),
             "the CPU's own NaN has all its bits");
  CHECK_EDIT(good, m.mutable_types(3)->set_payload(REP_FLOAT), "one leaf type must be REP_FLOAT");
  CHECK_EDIT(good, m.mutable_nan_box()->add_patterns(), "patterns: there are 7, for 6 leaf types");
  CHECK_EDIT(good, pattern(m, 4)->set_bits(1), "patterns[4].bits: a double's pattern is empty");
  CHECK_EDIT(good, pattern(m, 5)->set_payload_bits(64), "a NaN has room for 51");
  CHECK_EDIT(good, pattern(m, 0)->set_payload_bits(1), "no payload, and for no other");
  CHECK_EDIT(good, pattern(m, 3)->set_payload_bits(0), "no payload, and for no other");
  CHECK_EDIT(good, pattern(m, 0)->set_bits(1), "it lacks a bit of box_mask");
  CHECK_EDIT(good, pattern(m, 3)->set_payload_bits(49), "it overlaps the payload");
  CHECK_EDIT(good, pattern(m, 3)->set_bits(0x7ffc'0000'0000'0000), "could also match pattern 0");
}

TEST_CASE("Kept frames need `pop_frame`, and no `restore_frame`") {
  const wire::VmDescription good = describeVm(pointerVm());
  CHECK_EDIT(good, m.mutable_frames()->set_restore_frame(999), "accepted");
  CHECK_EDIT(good, m.mutable_helpers(1)->clear_result(), "accepted");
  CHECK_EDIT(good, m.mutable_helpers(2)->clear_result(), "`pop_frame` must return a boolean");
  CHECK_EDIT(good, m.mutable_frames()->set_pop_frame(999), "pop_frame: there is no helper 999");

  CHECK(refusalOfBody(pointerVm(), "pop_frame; inline_call 1 2 0 1 0 0 0 0; label 0") ==
        "accepted");
  CHECK_THAT(refusalOfBody(pointerVm(), "inline_call 1 1 0 1 0 0 0 0; label 0"),
             EndsWith("the callee's base cannot be below the frame's size"));
  CHECK_THAT(refusalOfBody(pointerVm(), "inline_tail 1 0"), EndsWith("cannot use this op"));
  CHECK_THAT(refusalOfBody(pointerVm(), "frame_left 0 1"), EndsWith("exists only in HIR"));
  CHECK_THAT(refusalOfBody(testVm(), "pop_frame"), EndsWith("the VM has no `pop_frame`"));
}

TEST_CASE("Bad boxes are refused") {
  const wire::VmDescription good = boxingVm();
  const auto box = [](wire::VmDescription& m) {
    return m.mutable_reference_counts()->mutable_boxes(0);
  };
  const auto open = static_cast<int>(good.reference_counts().boxes(0).open());
  CHECK_EDIT(good, box(m)->set_payload(REP_BOOL),
             "boxes[0].payload: it is not REP_INT or REP_FLOAT");
  CHECK_EDIT(good, box(m)->set_payload(REP_INT),
             "take an integer and a boolean and return an integer");
  CHECK_EDIT(good, box(m)->set_test(open), "a boolean and the payload and return a boolean");
  CHECK_EDIT(good, box(m)->set_make(999), "make: there is no helper 999");
  CHECK_EDIT(good, m.mutable_helpers(open + 2)->set_writes(0), "`make` must write a class");
  CHECK_EDIT(good, m.mutable_pointer_slot()->set_tag_mask(15), "a box that is not made yet");
  CHECK_EDIT(good, box(m)->set_make_at_exit(open), "make_at_exit: `open` must take 3 integers");
  CHECK_EDIT(good, m.mutable_helpers(open)->set_reads(1), "`open` must read and write no class");
  CHECK_EDIT(good, m.mutable_reference_counts()->set_owning_classes(8), "a bit is no memory class");
  CHECK_EDIT(good, m.mutable_reference_counts()->add_backward_allocators(open),
             "backward_allocators: `open` must be ROLE_ALLOCATES");

  const Vm vm = decodeVm(good);
  CHECK(refusalOfBody(vm, "fneg (open_box 0 (new_box 0 (float 1))); is_box 0 (extern table)") ==
        "accepted");
  CHECK_THAT(refusalOfBody(vm, "new_box 0 (int 1)"), EndsWith("operand 0 is int, not float"));
  CHECK_THAT(refusalOfBody(vm, "is_box 1 (int 1)"), EndsWith("there is no kind of box 1"));
  for (const char* text : {"drop (get 0)", "x = int 0; reuse_box x x x"}) {
    CHECK(refusalOfBody(vm, text) == "accepted");
    CHECK_THAT(refusalOfBody(nanVm(), text), EndsWith("policy is not reference counts"));
  }
}

}  // namespace
}  // namespace tierup::test
