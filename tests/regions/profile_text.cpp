#include "tests/regions/profile_text.h"

#include <map>
#include <sstream>
#include <stdexcept>

#include "regions/body_text.h"
#include "regions/wire.h"
#include "tests/support/test_vm.h"

namespace tierup::test {
namespace {

template <typename Value>
Value next(std::istream& words) {
  Value value{};
  if (!(words >> value)) {
    throw std::runtime_error("a line of a profile ends too soon");
  }
  return value;
}

void describeHelper(const Helper& helper, wire::Helper& message) {
  message.set_name(helper.name);
  for (const Rep rep : helper.parameters) {
    message.add_parameters(static_cast<wire::Rep>(rep));
  }
  message.set_result(static_cast<wire::Rep>(helper.result));
  message.set_role(static_cast<wire::Helper::Role>(helper.role));
  message.set_reads(helper.reads);
  message.set_writes(helper.writes);
  const std::vector<int64_t> words = encodeBody(helper.body);
  message.mutable_body()->Assign(words.begin(), words.end());
  message.set_is_cold(helper.isCold);
  if (helper.freshPart) {
    message.set_fresh_part(*helper.freshPart);
  }
}

class FunctionParser {
 public:
  std::vector<wire::Function> parse(std::string_view text) {
    std::istringstream lines{std::string(text)};
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with(' ')) {
        body_ += line + '\n';
        continue;
      }
      finishBody();
      std::istringstream words(line);
      std::string keyword;
      words >> keyword;
      if (keyword == "function") {
        startFunction(words);
      } else if (keyword == "point") {
        parsePoint(words);
      } else if (keyword == "translation") {
        parseTranslation(words);
      }
    }
    finishBody();
    finishFunction();
    return std::move(functions_);
  }

 private:
  Point& pointAt(uint32_t offset) {
    const auto [entry, isNew] = points_.try_emplace(offset, Point{offset});
    for (uint32_t local = 0; isNew && local < functions_.back().locals(); ++local) {
      entry->second.liveLocals.push_back(local);
    }
    return entry->second;
  }

  void startFunction(std::istream& words) {
    finishFunction();
    wire::Function& function = functions_.emplace_back();
    function.set_id(next<uint32_t>(words));
    function.set_name(next<std::string>(words));
    function.set_locals(next<uint32_t>(words));
    function.set_frame_size(function.locals());
    function.set_position(function.id());
    for (std::string word; words >> word;) {
      (function.*(word == "entry" ? &wire::Function::set_entry : &wire::Function::set_position))(
          next<uint32_t>(words));
    }
  }

  void finishFunction() {
    for (const auto& [offset, point] : points_) {
      wire::Point& message = *functions_.back().add_points();
      message.set_offset(offset);
      message.set_live(PackedPoint::pack(point).live);
      message.set_stack_depth(point.stackDepth);
    }
    points_.clear();
  }

  void parsePoint(std::istream& words) {
    Point& point = pointAt(next<uint32_t>(words));
    for (std::string word; words >> word;) {
      if (word == "stack") {
        point.stackDepth = next<uint32_t>(words);
      } else {
        std::erase(point.liveLocals, next<uint32_t>(words));
      }
    }
  }

  void parseTranslation(std::istream& words) {
    wire::Translation& translation = *functions_.back().add_translations();
    translation.set_offset(pointAt(next<uint32_t>(words)).offset);
    translation.set_count(next<uint64_t>(words));
    wire::Precondition* guard = nullptr;
    for (std::string word; words >> word;) {
      if (word == "guard") {
        guard = translation.add_preconditions();
        guard->set_slot(next<uint32_t>(words));
        guard->set_type(parseTypes(next<std::string>(words)));
      } else if (word == "accepts" && guard != nullptr) {
        guard->set_accepts(parseTypes(next<std::string>(words)));
      } else if (word == "changed" || word == "refined") {
        wire::Postcondition& post = *translation.add_postconditions();
        post.set_slot(next<uint32_t>(words));
        post.set_type(parseTypes(next<std::string>(words)));
        post.set_changed(word == "changed");
      } else if (word == "arc") {
        wire::Arc& arc = *translation.add_arcs();
        arc.set_target(next<uint32_t>(words));
        arc.set_count(next<uint64_t>(words));
      } else if (word == "calls") {
        translation.add_call_counts(next<uint64_t>(words));
      } else {
        throw std::runtime_error("a translation has no " + word);
      }
    }
  }

  void finishBody() {
    if (body_.empty()) {
      return;
    }
    const Body body = parseBody(testVm(), std::exchange(body_, {}));
    for (const Op& op : body) {
      if (imm::offset.isIn(op)) {
        pointAt(imm::offset(op));
      }
    }
    const std::vector<int64_t> words = encodeBody(body);
    functions_.back().mutable_translations()->rbegin()->mutable_body()->Assign(words.begin(),
                                                                               words.end());
  }

  std::vector<wire::Function> functions_;
  std::map<uint32_t, Point> points_;
  std::string body_;
};

void describeLayout(const TaggedSlot& slot, wire::VmDescription& message) {
  message.mutable_tagged_slot()->set_size(slot.size);
  message.mutable_tagged_slot()->set_payload_offset(slot.payloadOffset);
  message.mutable_tagged_slot()->set_tag_offset(slot.tagOffset);
}

void describeLayout(const PointerSlot& slot, wire::VmDescription& message) {
  message.mutable_pointer_slot()->set_tag_mask(slot.tagMask);
  message.mutable_pointer_slot()->set_immortal_offset(slot.immortalOffset);
  message.mutable_pointer_slot()->set_immortal_mask(slot.immortalMask);
}

void describeLayout(const NanBox& box, wire::VmDescription& message) {
  message.mutable_nan_box()->set_box_mask(box.boxMask);
  for (const NanPattern& pattern : box.patterns) {
    wire::NanBox::Pattern& added = *message.mutable_nan_box()->add_patterns();
    added.set_bits(pattern.bits);
    added.set_payload_bits(pattern.payloadBits);
    added.set_is_signed(pattern.isSigned);
  }
}

}  // namespace

wire::VmDescription describeVm(const Vm& vm) {
  wire::VmDescription message;
  message.set_protocol(1);
  message.set_name(vm.name);
  message.set_triple(vm.triple);
  message.mutable_cpu_features()->Assign(vm.cpuFeatures.begin(), vm.cpuFeatures.end());
  for (const LeafType& type : vm.types) {
    wire::LeafType& leaf = *message.add_types();
    leaf.set_name(type.name);
    leaf.set_payload(static_cast<wire::Rep>(type.payload));
    leaf.set_tag(type.tag);
    leaf.set_is_reference(type.isReference);
  }
  std::visit([&](const auto& layout) { describeLayout(layout, message); }, vm.layout);
  for (const MemoryClass& memory : vm.classes) {
    wire::MemoryClass& kind = *message.add_classes();
    kind.set_name(memory.name);
    kind.set_is_constant(memory.isConstant);
    kind.set_is_volatile(memory.isVolatile);
  }
  for (const Helper& helper : vm.helpers) {
    describeHelper(helper, *message.add_helpers());
  }
  wire::FrameProtocol& frames = *message.mutable_frames();
  frames.set_save_position(vm.frames.savePosition);
  frames.set_push_frame(vm.frames.pushFrame);
  frames.set_restore_frame(vm.frames.restoreFrame);
  frames.set_link(vm.frames.link);
  if (vm.frames.popFrame) {
    frames.set_pop_frame(*vm.frames.popFrame);
  }
  message.mutable_interrupt()->set_offset(vm.interruptOffset);
  message.mutable_interrupt()->set_mask(vm.interruptMask);
  message.set_missing_type(vm.missingType);
  message.set_allows_reloads(vm.allowsReloads);
  if (vm.referenceCounts) {
    message.mutable_reference_counts()->set_retain(vm.referenceCounts->retain);
    message.mutable_reference_counts()->set_release(vm.referenceCounts->release);
  } else {
    message.mutable_tracing()->set_skipped_allocation(*vm.skippedAllocation);
  }
  return message;
}

std::vector<wire::Function> parseFunctions(std::string_view text) {
  return FunctionParser().parse(text);
}

Profile parseProfile(std::string_view text) {
  Profile profile;
  for (const wire::Function& function : parseFunctions(text)) {
    apply(profile, testVm(), function);
  }
  return profile;
}

TypeSet parseTypes(std::string_view text) {
  return static_cast<TypeSet>(parseImmediate(testVm(), 't', text));
}

std::vector<int64_t> wordsOf(std::string_view bodyText) {
  return encodeBody(parseBody(testVm(), bodyText));
}

std::string refusalOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const InvalidInput& error) {
    return std::string(error.isLimit ? "limit: " : "") + error.what();
  }
  return "accepted";
}

}  // namespace tierup::test
