#include "regions/wire.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "proto/tierup.pb.h"
#include "regions/limits.h"
#include "regions/validate/errors.h"
#include "regions/validate/model.h"

namespace tierup {
namespace {

constexpr uint32_t kProtocol = 1;

template <typename Message>
using Repeated = google::protobuf::RepeatedPtrField<Message>;

/// Refuses an oversized list before it copies any of it.
template <typename Message, typename Decode, typename Describe = NameOfItem>
auto decodeEach(std::string_view field, const Repeated<Message>& messages, size_t limit,
                Decode decode, Describe describe = {}) {
  const auto size = static_cast<size_t>(messages.size());
  requireAtMost(field, size, limit);
  std::vector<decltype(decode(messages[0]))> items;
  items.reserve(size);
  withinEach(
      field, messages,
      [&](const Message& message, size_t /*position*/) { items.push_back(decode(message)); },
      describe);
  return items;
}

Rep decodeRep(std::string_view field, int rep) {
  require(wire::Rep_IsValid(rep), "{}: {} is not a Rep", field, rep);
  return static_cast<Rep>(rep);
}

LeafType decodeLeafType(const wire::LeafType& message) {
  return {message.name(), decodeRep("payload", message.payload()), message.tag(),
          message.is_reference()};
}

MemoryClass decodeMemoryClass(const wire::MemoryClass& message) {
  return {message.name(), message.is_constant(), message.is_volatile()};
}

Helper decodeHelper(const wire::Helper& message) {
  const int role = message.role();
  require(wire::Helper::Role_IsValid(role), "role: {} is not a Role", role);
  Helper helper{
      .name = message.name(),
      .result = decodeRep("result", message.result()),
      .role = static_cast<HelperRole>(role),
      .reads = message.reads(),
      .writes = message.writes(),
      .body = PackedBody({message.body().begin(), message.body().end()}, std::nullopt).unpack(),
      .isCold = message.is_cold()};
  for (const int rep : message.parameters()) {
    helper.parameters.push_back(decodeRep("parameters", rep));
  }
  if (message.has_fresh_part()) {
    helper.freshPart = message.fresh_part();
  }
  return helper;
}

NanPattern decodeNanPattern(const wire::NanBox::Pattern& message) {
  return {message.bits(), message.payload_bits(), message.is_signed()};
}

/// Validation fills in the tags.
ValueLayout decodeLayout(const wire::VmDescription& message) {
  if (message.has_pointer_slot()) {
    const wire::PointerSlot& slot = message.pointer_slot();
    return PointerSlot{slot.tag_mask(), slot.immortal_offset(), slot.immortal_mask()};
  }
  if (message.has_nan_box()) {
    return NanBox{message.nan_box().box_mask(),
                  decodeEach("nan_box.patterns", message.nan_box().patterns(), limits::kSetMembers,
                             decodeNanPattern)};
  }
  require(message.has_tagged_slot(), "value_layout: it is missing");
  const wire::TaggedSlot& slot = message.tagged_slot();
  return TaggedSlot{slot.size(), slot.payload_offset(), slot.tag_offset()};
}

FrameProtocol decodeFrames(const wire::FrameProtocol& message) {
  return {message.save_position(),
          message.push_frame(),
          message.restore_frame(),
          message.link(),
          message.has_pop_frame() ? std::optional(message.pop_frame()) : std::nullopt,
          message.has_max_inlined() ? message.max_inlined() : UINT32_MAX};
}

BoxKind decodeBox(const wire::Box& message) {
  return {.payload = decodeRep("payload", message.payload()),
          .open = message.open(),
          .test = message.test(),
          .make = message.make(),
          .makeAtExit = message.make_at_exit(),
          .sharedMin = message.shared_min(),
          .sharedMax = message.shared_max()};
}

ReferenceCounts decodeReferenceCounts(const std::vector<LeafType>& types,
                                      const wire::ReferenceCounts& message) {
  const auto& backward = message.backward_allocators();
  requireAtMost("backward_allocators", static_cast<size_t>(backward.size()), limits::kHelpers);
  const auto counted = std::ranges::find_if(types, &LeafType::isReference);
  return {.retain = message.retain(),
          .release = message.release(),
          .type = static_cast<uint32_t>(counted - types.begin()),
          .boxes = decodeEach("boxes", message.boxes(), limits::kBoxKinds, decodeBox),
          .owningClasses = message.owning_classes(),
          .backwardAllocators = {backward.begin(), backward.end()}};
}

PackedPoint decodePoint(const wire::Point& message) {
  return {message.offset(), message.live(), message.stack_depth()};
}

Precondition decodePrecondition(const wire::Precondition& message) {
  return {message.slot(), message.type(), message.accepts()};
}

Postcondition decodePostcondition(const wire::Postcondition& message) {
  return {message.slot(), message.type(), message.changed()};
}

/// For a Translation and a Counts.Delta, whose counts are the same fields.
template <typename Message>
CountsDelta decodeCounts(const Translation& translation, const Message& message) {
  CountsDelta delta{.count = message.count(),
                    .callCounts = {message.call_counts().begin(), message.call_counts().end()}};
  require(delta.callCounts.size() <= translation.callOps.size(),
          "call_counts: there are {}, but the body offers {} calls", delta.callCounts.size(),
          translation.callOps.size());
  const std::vector<Arc>& arcs = translation.arcs;
  withinEach("arcs", message.arcs(), [&](const wire::Arc& arc, size_t /*position*/) {
    const auto found = std::ranges::lower_bound(arcs, arc.target(), {}, &Arc::target);
    require(found != arcs.end() && found->target == arc.target(),
            "target: no `goto` of the body names offset {}", arc.target());
    require(delta.arcs.emplace(found - arcs.begin(), arc.count()).second,
            "target: offset {} is listed twice", arc.target());
  });
  return delta;
}

Translation decodeTranslation(const Vm& vm, const Function& function,
                              const wire::Translation& message) {
  Translation translation{
      .offset = message.offset(),
      .preconditions = decodeEach("preconditions", message.preconditions(), limits::kConditions,
                                  decodePrecondition),
      .postconditions = decodeEach("postconditions", message.postconditions(), limits::kConditions,
                                   decodePostcondition),
      .body = PackedBody({message.body().begin(), message.body().end()}, message.offset())};
  validateTranslation(vm, function, translation);
  translation.add(decodeCounts(translation, message));
  return translation;
}

const PackedFunction& findFunction(const Profile& profile, uint32_t id) {
  const PackedFunction* function = profile.find(id);
  require(function != nullptr, "function: {} was never sent, or is forgotten", id);
  return *function;
}

}  // namespace

Vm decodeVm(const wire::VmDescription& message) {
  if (message.protocol() != kProtocol) {
    throw Mismatch(fmt::format(
        "description.protocol: the client speaks version {}, and this daemon version {}",
        message.protocol(), kProtocol));
  }
  return within("description", [&] {
    require(message.has_tracing() || message.has_reference_counts(),
            "memory_policy: it is missing");
    Vm vm{
        .name = message.name(),
        .triple = message.triple(),
        .cpuFeatures = {message.cpu_features().begin(), message.cpu_features().end()},
        .types = decodeEach("types", message.types(), limits::kSetMembers, decodeLeafType),
        .layout = decodeLayout(message),
        .classes = decodeEach("classes", message.classes(), limits::kSetMembers, decodeMemoryClass),
        .helpers = decodeEach("helpers", message.helpers(), limits::kHelpers, decodeHelper),
        .frames = decodeFrames(message.frames()),
        .interruptOffset = message.interrupt().offset(),
        .interruptMask = message.interrupt().mask(),
        .missingType = message.missing_type(),
        .allowsReloads = message.allows_reloads()};
    if (message.has_tracing()) {
      vm.skippedAllocation = message.tracing().skipped_allocation();
    } else {
      vm.referenceCounts = within("reference_counts", [&] {
        return decodeReferenceCounts(vm.types, message.reference_counts());
      });
    }
    validateVm(vm);
    return vm;
  });
}

Function decodeFunction(const Vm& vm, const wire::Function& message) {
  return within("function", [&] {
    Function function{
        .id = message.id(),
        .name = message.name(),
        .locals = message.locals(),
        .frameSize = message.frame_size(),
        .position = message.position(),
        .entry = message.entry(),
        .points = decodeEach("points", message.points(), limits::kPoints, decodePoint)};
    validateShape(function);
    std::unordered_map<uint32_t, size_t> chainLengths;
    function.translations = decodeEach(
        "translations", message.translations(), limits::kTranslations,
        [&](const wire::Translation& translation) {
          requireAtMost("offset: translations of this offset", ++chainLengths[translation.offset()],
                        limits::kChainLength);
          return decodeTranslation(vm, function, translation);
        },
        [&](const wire::Translation& translation) {
          return fmt::format("{} at offset {}", quoteName(function.name), translation.offset());
        });
    return function;
  });
}

void apply(Profile& profile, const Vm& vm, const wire::Function& message) {
  profile.add(decodeFunction(vm, message));
}

void apply(Profile& profile, const Vm& /*vm*/, const wire::Counts& message) {
  within("counts", [&] {
    Function function = findFunction(profile, message.function()).unpack();
    std::vector<Translation>& translations = function.translations;
    requireAtMost("deltas", static_cast<size_t>(message.deltas_size()), limits::kTranslations);
    withinEach(
        "deltas", message.deltas(), [&](const wire::Counts::Delta& delta, size_t /*position*/) {
          const uint32_t index = delta.translation();
          require(index < translations.size(), "translation: there is no translation {}", index);
          translations[index].add(decodeCounts(translations[index], delta));
        });
    profile.add(function);
  });
}

Request decodeRequest(const Profile& profile, const Vm& vm, const wire::Request& message) {
  return within("request", [&] {
    const Function function = findFunction(profile, message.function()).unpackOutline();
    const auto& compiled = message.compiled_offsets();
    requireAtMost("compiled_offsets", static_cast<size_t>(compiled.size()), limits::kPoints);
    Request request{
        message.id(),
        message.function(),
        message.offset(),
        decodeEach("live_types", message.live_types(), limits::kConditions, decodePrecondition),
        {compiled.begin(), compiled.end()},
        message.accepts_first_tier()};
    const PackedPoint* point = function.pointAt(request.offset);
    const auto depth =
        point == nullptr ? static_cast<uint32_t>(limits::kStackDepth) : point->stackDepth;
    validatePreconditions(vm, "live_types", function.locals + depth, request.liveTypes);
    return request;
  });
}

}  // namespace tierup
