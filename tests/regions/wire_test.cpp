#include "regions/wire.h"

#include <catch2/catch.hpp>

#include "regions/limits.h"
#include "tests/regions/profile_text.h"
#include "tests/support/test_vm.h"

namespace tierup::test {
namespace {

using Catch::Matchers::EndsWith;
using Catch::Matchers::StartsWith;

constexpr std::string_view kFunction = R"(
function 7 f 2
point 5 stack 1
translation 0 10 guard 1 int guard 0 float accepts any changed 2 int arc 5 4 calls 3
  inline_call 8 0 0 0 0 0 0 0; inline_tail 9 0; label 0
  jump_if 1 0 (bool 1); goto 0; label 1; push (get 1); goto 5
translation 5 4 guard 2 int
  return (int 0)
)";

/// `edit` is a statement on the message, `m`.
#define REFUSAL(Message, start, use, edit) \
  refusalOf([&] {                          \
    wire::Message m = start;               \
    edit;                                  \
    use;                                   \
  })
#define CHECK_VM(edit, text) \
  CHECK_THAT(REFUSAL(VmDescription, describeVm(testVm()), decodeVm(m), edit), EndsWith(text))
#define CHECK_FUNCTION(edit, text)                                                            \
  CHECK(REFUSAL(Function, parseFunctions(kFunction)[0], apply(profile, testVm(), m), edit) == \
        (text))
#define CHECK_COUNTS(edit, text) \
  CHECK(REFUSAL(Counts, counts, apply(profile, testVm(), m), edit) == (text))
#define CHECK_REQUEST(edit, text) \
  CHECK(REFUSAL(Request, request, decodeRequest(profile, testVm(), m), edit) == (text))

wire::Helper& helper(wire::VmDescription& message, HelperId id) {
  return *message.mutable_helpers(static_cast<int>(id));
}

TEST_CASE("A description decodes to what it describes") {
  Vm vm = testVm();
  vm.cpuFeatures = {"sse4.1", "avx2"};
  const wire::VmDescription message = describeVm(vm);
  const Vm decoded = decodeVm(message);
  // Labels and variables may be renumbered once.
  for (size_t index = 0; index < vm.helpers.size(); ++index) {
    REQUIRE(decoded.helpers.at(index).body.size() == vm.helpers[index].body.size());
    vm.helpers[index].body = decoded.helpers[index].body;
  }
  CHECK(describeVm(decoded).DebugString() == describeVm(vm).DebugString());
}

TEST_CASE("A bad description is refused") {
  CHECK_VM(m.set_protocol(2),
           "description.protocol: the client speaks version 2, and this daemon version 1");
  CHECK_VM(m.clear_tagged_slot(), "value_layout: it is missing");
  CHECK_VM(m.clear_tracing(), "memory_policy: it is missing");
  CHECK_VM(m.clear_triple(), R"(triple: "" is not one or more letters, digits and `_.-`)");
  CHECK_VM(m.add_cpu_features("a,+b\n"),
           R"(cpu_features[0]: "a,+b\n" is not one or more letters, digits and `_.-`)");
  CHECK_VM(m.mutable_interrupt()->set_offset(UINT32_MAX), "the limit of 2147483647");

  CHECK_VM(m.clear_types(), "missing_type: there is no leaf type 0");
  CHECK_VM(m.set_missing_type(3), "missing_type: `int` has a payload");
  CHECK_VM(m.mutable_types(1)->set_name("nil"), "types[1] (\"nil\").name: `nil` is used twice");
  CHECK_VM(m.mutable_types(1)->set_name("1st"),
           "types[1] (\"1st\").name: `1st` starts with a digit");
  CHECK_VM(m.mutable_types(1)->set_name("any"), "types[1] (\"any\").name: `any` names a type set");
  CHECK_VM(m.mutable_types(1)->set_tag(256), ").tag: 256 does not fit in a byte");
  CHECK_VM(m.mutable_types(1)->set_tag(m.types(0).tag()), "is used twice");
  CHECK_VM(m.mutable_types(1)->set_payload(wire::REP_BOOL), "not REP_NONE, REP_INT or REP_FLOAT");
  CHECK_VM(m.mutable_types(1)->set_payload(static_cast<wire::Rep>(257)), "257 is not a Rep");
  CHECK_VM(m.mutable_types(1)->set_is_reference(true), "is_reference: the payload is not REP_INT");
  CHECK_VM(m.mutable_tagged_slot()->set_payload_offset(UINT32_MAX), "does not fit in the slot");
  CHECK_VM(m.mutable_tagged_slot()->set_tag_offset(16), "the tag does not fit in the slot");
  CHECK_VM(m.mutable_tagged_slot()->set_tag_offset(7), "the tag overlaps the payload");
  CHECK_VM(
      (m.mutable_tagged_slot()->set_tag_offset(7), m.mutable_tagged_slot()->set_payload_offset(8)),
      "accepted");
  CHECK_VM(m.mutable_classes(5)->set_is_volatile(true), "the class is also constant");
}

TEST_CASE("Helpers must fit their roles") {
  using enum HelperId;
  CHECK_VM(helper(m, Mix).add_parameters(wire::REP_NONE), "parameters: one is REP_NONE");
  CHECK_VM(helper(m, Mix).set_result(wire::REP_VALUE), "only a routine returns REP_VALUE");
  CHECK_VM(helper(m, Mix).set_role(static_cast<wire::Helper::Role>(9)), "role: 9 is not a Role");
  CHECK_VM(helper(m, Mix).set_reads(UINT64_MAX), "reads: a bit is no memory class");
  CHECK_VM(helper(m, Mix).set_writes(UINT64_MAX), "writes: a bit is no memory class");
  CHECK_VM(helper(m, Mix).set_fresh_part(0), "fresh_part: the helper is not ROLE_PROJECTS");
  CHECK_VM(helper(m, NewObject).add_parameters(wire::REP_FLOAT), "takes only integers");
  CHECK_VM(helper(m, NewObject).set_result(wire::REP_NONE), "returns an address");
  CHECK_VM(helper(m, FieldOf).clear_parameters(), "ROLE_PROJECTS takes an object");
  CHECK_VM(helper(m, FieldOf).set_writes(1), "ROLE_PROJECTS writes nothing");
  CHECK_VM(helper(m, FieldOf).set_fresh_part(3), "fresh_part: `int` has a payload");
  CHECK_VM(helper(m, Barrier).add_parameters(wire::REP_INT), "takes REP_INT and REP_VALUE");
  CHECK_VM(helper(m, Barrier).set_result(wire::REP_INT), "result: ROLE_BARRIER has none");

  CHECK_VM(m.mutable_frames()->set_link(999), "frames.link: there is no helper 999");
  CHECK_VM(helper(m, Link).clear_role(), "frames.link: `link` must be ROLE_NEEDS_FRAMES");
  CHECK_VM(helper(m, SavePosition).clear_parameters(), "`save_position` must take 3 integers");
  CHECK_VM(helper(m, PushFrame).clear_result(), "`push_frame` must return an integer");
  CHECK_VM(helper(m, PushFrame).add_parameters(wire::REP_VALUE), "accepted");
  CHECK_VM(helper(m, PushFrame).add_parameters(wire::REP_INT), "`push_frame` must take 5 integers");
  CHECK_VM(helper(m, RestoreFrame).set_role(wire::Helper::ROLE_NEEDS_FRAMES), "must be ROLE_PLAIN");
  CHECK_VM(m.mutable_tracing()->clear_skipped_allocation(), "must take 1 integers");
}

TEST_CASE("A bad function is refused, and the old one stays") {
  Profile profile = parseProfile(kFunction);
  const size_t bytes = profile.bytes();
  const std::string first = "function.translations[0] (\"f\" at offset 0).";
  const auto guard = [](wire::Function& m) {
    return m.mutable_translations(0)->mutable_preconditions(0);
  };
  CHECK_FUNCTION(m.set_locals(70000),
                 "limit: function.locals: 70000 is more than the limit of 65535");
  CHECK_FUNCTION(m.mutable_points(1)->set_offset(0),
                 "function.points[1].offset: 0 is not above the one before");
  CHECK_FUNCTION(m.mutable_points(0)->set_live("\x04"),
                 "function.points[0].live: there is no local 2");
  CHECK_FUNCTION(m.mutable_points(0)->set_stack_depth(5000),
                 "limit: function.points[0].stack_depth: 5000 is more than the limit of 4096");
  CHECK_FUNCTION(
      m.mutable_translations(0)->set_offset(1),
      "function.translations[0] (\"f\" at offset 1).offset: there is no point at offset 1");
  CHECK_FUNCTION(guard(m)->set_slot(2), first + "preconditions[0].slot: there is no slot 2");
  CHECK_FUNCTION(guard(m)->set_slot(0), first + "preconditions: slot 0 is listed twice");
  CHECK_FUNCTION(guard(m)->set_type(0), first + "preconditions[0].type: the type set is empty");
  CHECK_FUNCTION(guard(m)->set_type(0x100000),
                 first + "preconditions[0].type: 0x100000 has a bit that is no leaf type");
  CHECK_FUNCTION(guard(m)->set_accepts(1),
                 first + "preconditions[0].accepts: it does not include `type`");
  CHECK_FUNCTION(m.mutable_translations(0)->mutable_postconditions(0)->set_slot(3),
                 first + "postconditions[0].slot: there is no slot 3");
  CHECK_FUNCTION(m.mutable_translations(0)->add_arcs()->set_target(3),
                 first + "arcs[1].target: no `goto` of the body names offset 3");
  CHECK_FUNCTION(m.mutable_translations(0)->add_arcs()->set_target(5),
                 first + "arcs[1].target: offset 5 is listed twice");
  CHECK_FUNCTION(m.mutable_translations(1)->add_call_counts(1),
                 "function.translations[1] (\"f\" at offset 5).call_counts: there are 1, but the "
                 "body offers 0 calls");

  wire::Function crowded = parseFunctions(kFunction)[0];
  for (size_t copy = 0; copy < limits::kChainLength; ++copy) {
    *crowded.add_translations() = crowded.translations(1);
  }
  CHECK_THAT(refusalOf([&] { apply(profile, testVm(), crowded); }),
             StartsWith("limit: function.translations[65] (\"f\" at offset 5).offset: "));
  CHECK(profile.find(7)->unpack().translations.size() == 2);
  CHECK(profile.bytes() == bytes);
}

TEST_CASE("Functions are replaced and forgotten") {
  Profile profile = parseProfile(kFunction);
  const size_t bytes = profile.bytes();
  wire::Function renamed = parseFunctions(kFunction)[0];
  renamed.set_name("g");
  apply(profile, testVm(), renamed);
  CHECK(profile.find(7)->unpack().name == "g");
  CHECK(profile.bytes() == bytes);
  profile.forget(8);
  CHECK(profile.functionCount() == 1);
  profile.forget(7);
  CHECK(profile.find(7) == nullptr);
  CHECK(profile.bytes() == 0);
}

TEST_CASE("Counts add up, all or nothing") {
  Profile profile = parseProfile(kFunction);
  const auto translation = [&] { return profile.find(7)->unpack().translations[0]; };
  wire::Counts counts;
  counts.set_function(7);
  wire::Counts::Delta& delta = *counts.add_deltas();
  delta.set_count(5);
  delta.add_call_counts(1);
  delta.add_call_counts(2);
  wire::Arc& arc = *delta.add_arcs();
  arc.set_target(5);
  arc.set_count(3);

  CHECK_COUNTS(m.set_function(8), "counts.function: 8 was never sent, or is forgotten");
  CHECK_COUNTS(m.add_deltas()->set_translation(2),
               "counts.deltas[1].translation: there is no translation 2");
  CHECK_COUNTS(m.add_deltas()->add_arcs()->set_target(1),
               "counts.deltas[1].arcs[0].target: no `goto` of the body names offset 1");
  CHECK(translation().count == 10);

  apply(profile, testVm(), counts);
  CHECK(translation().count == 15);
  CHECK(!translation().arcs[0].count);
  CHECK(translation().arcs[1].count == 7);
  // The second call had the translation's count until now.
  CHECK(translation().callCounts == std::vector<uint64_t>{4, 12});

  delta.set_count(UINT64_MAX);
  apply(profile, testVm(), counts);
  CHECK(translation().count == UINT64_MAX);
}

TEST_CASE("Requests are checked against the profile") {
  const Profile profile = parseProfile(kFunction);
  wire::Request request;
  request.set_id(99);
  request.set_function(7);
  request.set_offset(5);
  request.add_compiled_offsets(3);
  wire::Precondition& live = *request.add_live_types();
  live.set_slot(2);
  live.set_type(1);

  const Request decoded = decodeRequest(profile, testVm(), request);
  CHECK(decoded.id == 99);
  CHECK(decoded.offset == 5);
  CHECK(decoded.liveTypes == std::vector<Precondition>{{2, 1, 1}});
  CHECK(decoded.compiledOffsets == std::set<uint32_t>{3});
  CHECK_REQUEST(m.set_function(8), "request.function: 8 was never sent, or is forgotten");
  CHECK_REQUEST(m.set_offset(0), "request.live_types[0].slot: there is no slot 2");
  CHECK_REQUEST(m.set_offset(1), "accepted");
}

}  // namespace
}  // namespace tierup::test
