#include "clients/sdk/messages.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <utility>

#include "proto/ops.h"
#include "proto/processor.h"

// Field numbers are those of tierup.proto; a test reads these messages back with libprotobuf.
namespace tierup::sdk {
namespace {

using protozero::pbf_wire_type;
using protozero::pbf_writer;
using protozero::tag_and_type;

constexpr uint32_t kProtocol = 1;

enum ClientField : uint8_t {
  kDescription = 1,
  kFunction,
  kCounts,
  kRequest,
  kForget,
  kRecall,
  kNote,
  kPromote
};

std::string clientMessage(ClientField field, const std::string& content) {
  std::string message;
  pbf_writer(message).add_message(field, content);
  return message;
}

int32_t repOfLetter(char letter) {
  constexpr std::string_view kLetters = "-ifbv";
  return static_cast<int32_t>(kLetters.find(letter));
}

/// AArch64's baseline has all that the compiler uses.
void addCpuFeatures([[maybe_unused]] pbf_writer& out, [[maybe_unused]] uint32_t field) {
#ifdef __x86_64__
  const auto add = [&](bool isSupported, const char* name) {
    if (isSupported) {
      out.add_string(field, name);
    }
  };
#define TIERUP_FEATURE(name) add(__builtin_cpu_supports(name), name)
  TIERUP_FEATURE("sse3");
  TIERUP_FEATURE("ssse3");
  TIERUP_FEATURE("sse4.1");
  TIERUP_FEATURE("sse4.2");
  TIERUP_FEATURE("popcnt");
  TIERUP_FEATURE("avx");
  TIERUP_FEATURE("avx2");
  TIERUP_FEATURE("bmi");
  TIERUP_FEATURE("bmi2");
#undef TIERUP_FEATURE
#endif
}

/// As `add_packed_sint64`, which appends a byte at a time. Bodies are most of what is sent.
void addBody(pbf_writer& out, uint32_t field, std::span<const int64_t> words) {
  if (words.empty()) {
    return;
  }
  const auto bytes =
      std::make_unique_for_overwrite<char[]>(words.size() * protozero::max_varint_length);
  char* end = bytes.get();
  for (const int64_t word : words) {
    end += protozero::add_varint_to_buffer(end, protozero::encode_zigzag64(word));
  }
  out.add_bytes(field, bytes.get(), end - bytes.get());
}

/// As the fields from 1 on. Gives the message back, for more.
pbf_writer addNumbers(pbf_writer message, std::initializer_list<uint64_t> numbers) {
  uint32_t next = 1;
  for (const uint64_t number : numbers) {
    message.add_uint64(next++, number);
  }
  return message;
}

void addLayout(pbf_writer& out, const tierup_description& description, const ValueLayout& layout) {
  if (const auto* slot = std::get_if<PointerSlot>(&layout)) {
    addNumbers({out, 14}, {slot->tagMask, slot->immortalOffset, slot->immortalMask});
  } else if (const auto* box = std::get_if<NanBox>(&layout)) {
    pbf_writer message = addNumbers({out, 15}, {box->boxMask});
    for (const NanPattern& pattern : box->patterns) {
      addNumbers({message, 2}, {pattern.bits, pattern.payloadBits}).add_bool(3, pattern.isSigned);
    }
  } else {
    addNumbers({out, 6},
               {description.slot_size, description.payload_offset, description.tag_offset});
  }
}

void addFrames(pbf_writer& out, const tierup_description& description, const Additions& additions) {
  pbf_writer frames =
      addNumbers({out, 9}, {description.save_position, description.push_frame,
                            description.restore_frame, additions.link.value_or(description.link)});
  if (additions.popFrame) {
    frames.add_uint32(5, *additions.popFrame);
  }
  if (additions.maxInlined) {
    frames.add_uint32(6, *additions.maxInlined);
  }
}

void addReferenceCounts(pbf_writer& out, const tierup_description& description,
                        const Additions& additions) {
  pbf_writer policy = addNumbers({out, 13}, {description.retain, description.release});
  for (const tierup_box& box : additions.boxes) {
    pbf_writer entry =
        addNumbers({policy, 3}, {box.payload, box.open, box.test, box.make, box.make_at_exit});
    entry.add_sint64(6, box.shared_min);
    entry.add_sint64(7, box.shared_max);
  }
  policy.add_uint64(4, additions.owningClasses);
  policy.add_packed_uint32(5, additions.backwardAllocators.begin(),
                           additions.backwardAllocators.end());
}

/// Translation and Counts.Delta have the same three fields, in the same order.
void addCounts(pbf_writer& out, uint32_t firstField, const TranslationCounts& counts) {
  out.add_uint64(firstField, counts.count);
  for (const tierup_arc& arc : counts.arcs) {
    pbf_writer entry(out, firstField + 1);
    entry.add_uint32(1, arc.target);
    entry.add_uint64(2, arc.count);
  }
  out.add_packed_uint64(firstField + 2, counts.calls.begin(), counts.calls.end());
}

TranslationCounts growth(const TranslationCounts& before, TranslationCounts now) {
  const auto subtract = [](uint64_t& from, uint64_t amount) { from -= std::min(from, amount); };
  subtract(now.count, before.count);
  for (tierup_arc& arc : now.arcs) {
    const auto old = std::ranges::find(before.arcs, arc.target, &tierup_arc::target);
    subtract(arc.count, old == before.arcs.end() ? 0 : old->count);
  }
  for (size_t i = 0; i < std::min(now.calls.size(), before.calls.size()); ++i) {
    subtract(now.calls[i], before.calls[i]);
  }
  return now;
}

std::string_view viewOf(protozero::pbf_reader& in) {
  const protozero::data_view bytes = in.get_view();
  return {bytes.data(), bytes.size()};
}

void decodeNotes(protozero::pbf_reader notes, Reply& reply) {
  while (notes.next(1, pbf_wire_type::length_delimited)) {
    protozero::pbf_reader note = notes.get_message();
    const auto field = [&](uint32_t number) {
      return note.next(number, pbf_wire_type::length_delimited) ? viewOf(note) : "";
    };
    const std::string_view name = field(1);
    reply.notes.emplace_back(name, field(2));
  }
}

}  // namespace

void encodeHelper(std::string& helpers, const tierup_helper& helper,
                  std::span<const int64_t> body) {
  pbf_writer description(helpers);
  pbf_writer out(description, 8);
  out.add_string(1, helper.name);
  for (const char letter : std::string_view(helper.parameters)) {
    out.add_enum(2, repOfLetter(letter));
  }
  out.add_enum(3, repOfLetter(helper.result));
  out.add_enum(4, static_cast<int32_t>(helper.role));
  out.add_uint64(5, helper.reads);
  out.add_uint64(6, helper.writes);
  addBody(out, 7, body);
  out.add_bool(8, helper.is_cold);
  if (helper.has_fresh_part) {
    out.add_uint32(9, helper.fresh_part);
  }
}

std::string encodeDescription(const tierup_description& description, const Additions& additions) {
  std::string content = additions.helpers;
  pbf_writer out(content);
  out.add_uint32(1, kProtocol);
  out.add_string(2, description.name);
  out.add_string(3, info(kThisProcessor).triple.data(), info(kThisProcessor).triple.size());
  addCpuFeatures(out, 4);
  for (const tierup_type& type : std::span(description.types, description.type_count)) {
    pbf_writer entry(out, 5);
    entry.add_string(1, type.name);
    entry.add_enum(2, static_cast<int32_t>(type.payload));
    entry.add_uint64(3, type.tag);
    entry.add_bool(4, type.is_reference);
  }
  addLayout(out, description, additions.layout);
  for (const tierup_memory_class& kind : std::span(description.classes, description.class_count)) {
    pbf_writer entry(out, 7);
    entry.add_string(1, kind.name);
    entry.add_bool(2, kind.is_constant);
    entry.add_bool(3, kind.is_volatile);
  }
  addFrames(out, description, additions);
  addNumbers({out, 10}, {description.interrupt_offset, description.interrupt_mask});
  out.add_uint32(11, description.missing_type);
  if (description.counts_references) {
    addReferenceCounts(out, description, additions);
  } else {
    addNumbers({out, 12}, {description.skipped_allocation});
  }
  out.add_bool(16, additions.allowsReloads);
  return clientMessage(kDescription, content);
}

void FunctionEncoder::addTranslation(const tierup_translation& translation,
                                     std::span<const int64_t> body) {
  pbf_writer out(translations_.emplace_back());
  out.add_uint32(1, translation.offset);
  for (const auto& guard : std::span(translation.preconditions, translation.precondition_count)) {
    pbf_writer entry(out, 2);
    entry.add_uint32(1, guard.slot);
    entry.add_uint64(2, guard.type);
    entry.add_uint64(3, guard.accepts);
  }
  for (const auto& fact : std::span(translation.postconditions, translation.postcondition_count)) {
    pbf_writer entry(out, 3);
    entry.add_uint32(1, fact.slot);
    entry.add_uint64(2, fact.type);
    entry.add_bool(3, fact.changed);
  }
  addBody(out, 4, body);
  counts_.push_back({translation.count,
                     {translation.arcs, translation.arcs + translation.arc_count},
                     {translation.call_counts, translation.call_counts + translation.call_count}});
}

void FunctionEncoder::addPoint(uint32_t offset, std::span<const uint8_t> live,
                               uint32_t stackDepth) {
  pbf_writer function(fields_);
  pbf_writer out(function, 7);
  out.add_uint32(1, offset);
  out.add_bytes(2, reinterpret_cast<const char*>(live.data()), live.size());
  if (stackDepth != 0) {
    out.add_uint32(3, stackDepth);
  }
}

void FunctionEncoder::setShape(const tierup_shape& shape) {
  hasShape_ = true;
  // A proto3 string must be valid UTF-8, and a VM's names need not be.
  name_ = shape.name;
  std::ranges::replace_if(name_, [](char c) { return c < ' ' || c > '~'; }, '?');
  pbf_writer out(fields_);
  out.add_string(2, name_);
  out.add_uint32(3, shape.locals);
  out.add_uint32(4, shape.frame_size);
  out.add_uint32(5, shape.position);
  out.add_uint32(6, shape.entry);
}

std::string FunctionEncoder::finish(uint32_t id, SentFunction& sent) {
  const std::hash<std::string> hash;
  uint64_t structure = hash(fields_);
  for (const std::string& translation : translations_) {
    structure = (structure * 31) + hash(translation);
  }
  const bool isSame = structure == sent.structure && counts_.size() == sent.counts.size();
  std::string content = isSame ? std::string() : std::move(fields_);
  pbf_writer out(content);
  out.add_uint32(1, id);
  for (size_t i = 0; i < counts_.size(); ++i) {
    if (isSame) {
      pbf_writer delta(out, 2);
      delta.add_uint32(1, i);
      addCounts(delta, 2, growth(sent.counts[i], counts_[i]));
    } else {
      pbf_writer translation(translations_[i]);
      addCounts(translation, 5, counts_[i]);
      out.add_message(8, translations_[i]);
    }
  }
  sent = {structure, std::move(counts_)};
  *this = {};
  return clientMessage(isSame ? kCounts : kFunction, content);
}

std::string encodeRequest(uint64_t id, uint32_t function, uint32_t offset,
                          std::span<const uint32_t> compiledOffsets, bool acceptsFirstTier) {
  std::string content;
  pbf_writer out(content);
  out.add_uint64(1, id);
  out.add_uint32(2, function);
  out.add_uint32(3, offset);
  out.add_packed_uint32(5, compiledOffsets.begin(), compiledOffsets.end());
  if (acceptsFirstTier) {
    out.add_bool(6, true);
  }
  return clientMessage(kRequest, content);
}

std::string encodePromote(uint64_t id, uint64_t request) {
  std::string content;
  addNumbers(pbf_writer(content), {id, request});
  return clientMessage(kPromote, content);
}

std::string encodeForget(uint32_t function) {
  std::string message;
  pbf_writer(message).add_uint32(kForget, function);
  return message;
}

std::string encodeRecall(uint64_t id, uint64_t book) {
  std::string content;
  pbf_writer out(content);
  out.add_uint64(1, id);
  out.add_bytes(2, bytesOf(book));
  return clientMessage(kRecall, content);
}

std::string encodeNote(uint64_t book, const std::string& name, const std::string& content,
                       bool yields) {
  std::string note;
  pbf_writer out(note);
  out.add_bytes(1, name);
  out.add_bytes(2, content);
  out.add_bytes(3, bytesOf(book));
  out.add_bool(4, yields);
  return clientMessage(kNote, note);
}

Reply decodeReply(std::string_view message) {
  Reply reply;
  protozero::pbf_reader in(message.data(), message.size());
  const auto append = [&](std::vector<uint32_t>& ids) {
    for (const uint32_t id : in.get_packed_uint32()) {
      ids.push_back(id);
    }
  };
  while (in.next()) {
    switch (in.tag_and_type()) {
      case tag_and_type(1, pbf_wire_type::varint):
        reply.request = in.get_uint64();
        break;
      case tag_and_type(2, pbf_wire_type::length_delimited):
        reply.blob = viewOf(in);
        break;
      case tag_and_type(3, pbf_wire_type::length_delimited):
        reply.failure = viewOf(in);
        break;
      case tag_and_type(4, pbf_wire_type::length_delimited):
        append(reply.functions);
        break;
      case tag_and_type(5, pbf_wire_type::length_delimited):
        append(reply.symbols);
        break;
      case tag_and_type(6, pbf_wire_type::varint):
        reply.fromCache = in.get_uint64() != 0;
        break;
      case tag_and_type(7, pbf_wire_type::varint):
        reply.isTransient = in.get_uint64() != 0;
        break;
      case tag_and_type(8, pbf_wire_type::length_delimited):
        decodeNotes(in.get_message(), reply);
        break;
      case tag_and_type(9, pbf_wire_type::varint):
        reply.isFirstTier = in.get_uint64() != 0;
        break;
      default:
        in.skip();
    }
  }
  return reply;
}

}  // namespace tierup::sdk
