#include "tests/support/word_vm.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <string_view>

#include "proto/processor.h"
#include "regions/body_text.h"
#include "regions/validate/model.h"
#include "tests/support/helper_entry.h"

namespace tierup::test {
namespace {

using std::to_string;

constexpr uint64_t kOwned = 0;
constexpr uint64_t kBorrowed = 1;
constexpr uint64_t kMissing = 2;
constexpr uint64_t kPosition = 3;
constexpr uint64_t kTagMask = 3;
/// Only the lowest of an object's flags says that it is immortal.
constexpr uint8_t kOtherFlags = 0xfe;

constexpr uint64_t kBox = 0x7ffc'0000'0000'0000;
constexpr uint64_t kNil = kBox | 1U;
constexpr uint64_t kIntBox = kBox | (uint64_t{1} << 48U);
constexpr uint64_t kObjectBox = kBox | (uint64_t{1} << 63U);
constexpr uint64_t kAddressMask = (uint64_t{1} << 48U) - 1;

constexpr uint64_t kJunk = 0xdead'0000;
constexpr int64_t kPositionBias = 5000;

uint64_t wordOf(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

}  // namespace

struct WordHelpers {
  using Object = WordThread::Object;

  static constexpr uint32_t kFlagsOffset = offsetof(Object, flags);
  /// What `extern table` points to.
  static inline std::array<int64_t, 2> table = {40, 44};

  static void savePosition(uint64_t* frame, uint64_t position, uint64_t offset) {
    frame[word_slot::kPosition] = position;
    frame[word_slot::kOffset] = offset;
  }

  static uint64_t* top(WordThread* thread) {
    return thread->pushed_.empty() ? thread->frame_.data() : thread->pushed_.back();
  }

  /// Its result is wrong, since nothing may use it.
  static int64_t pushFrame(WordThread* thread, const uint64_t* caller, uint64_t* frame,
                           int64_t size, int64_t /*word*/) {
    if (std::ranges::count(thread->pushed_, frame) == 0) {
      thread->notes_ += caller == top(thread) && size == word_slot::kCount ? "" : "a bad push\n";
      thread->pushed_.push_back(frame);
      savePosition(frame, kJunk, kJunk);
    }
    return 0;
  }

  static bool popFrame(WordThread* thread, const uint64_t* frame) {
    if (frame == top(thread) && frame != thread->escaped_) {
      thread->pushed_.pop_back();
      savePosition(top(thread), kJunk, kJunk);
    }
    return frame != top(thread);
  }

  static int64_t linked(WordThread* thread, const uint64_t* frame, const uint64_t* slots) {
    thread->noteFrame(frame, 0, 0);
    return slots - thread->stack_.data();
  }

  static auto link(WordThread* thread, int64_t offset) {
    thread->notes_ += "link " + to_string(offset) + '\n';
    return linked;
  }

  /// Overwrites a slot of the current frame, and every slot of no frame.
  static void observe(WordThread* thread, int64_t slot) {
    thread->notes_ += "observe\n";
    const auto note = [&](const uint64_t* frame) {
      thread->noteFrame(frame, static_cast<int64_t>(frame[word_slot::kPosition]),
                        static_cast<int64_t>(frame[word_slot::kOffset]));
    };
    note(thread->frame_.data());
    std::ranges::for_each(thread->pushed_, note);
    thread->noteHeap();

    uint64_t* frame = top(thread);
    thread->giveUp(std::exchange(frame[slot], thread->randomValue()));
    savePosition(frame, kJunk, kJunk);
    std::ranges::fill(std::span(thread->stack_).subspan(thread->pushed_.size() * word_slot::kCount),
                      kJunk);
    thread->escaped_ = thread->dice_.oneIn(20) ? frame : thread->escaped_;
    thread->trap_ = thread->dice_.oneIn(30) ? 1 : 0;
  }

  /// Runs the current frame to its end, as an interpreter would.
  static void finish(WordThread* thread) {
    observe(thread, word_slot::kResult);
    if (thread->pushed_.empty()) {
      return;
    }
    const std::span<uint64_t> frame(top(thread), word_slot::kCount);
    thread->pushed_.pop_back();
    thread->escaped_ = thread->escaped_ == frame.data() ? nullptr : thread->escaped_;
    savePosition(top(thread), kJunk, kJunk);
    top(thread)[word_slot::kResult] = std::exchange(frame[word_slot::kResult], thread->missing());
    for (uint64_t& slot : frame.subspan(word_slot::kValues)) {
      thread->giveUp(std::exchange(slot, kJunk));
    }
  }

  static bool adjust(Object* object, uint64_t tag, int64_t change) {
    if (tag != kOwned || (object->flags & 1U) != 0) {
      return true;
    }
    WordThread& thread = *object->thread;
    thread.notes_ += object->count > 0 ? "" : "a dead object is used\n";
    object->count += change;
    thread.notes_ += object->count > 0 ? "" : thread.describe(wordOf(object)) + " dies\n";
    return object->count > 0 || !object->hasFinalizer;
  }
  static void retain(Object* object, uint64_t tag) { adjust(object, tag, 1); }
  static bool release(Object* object, uint64_t tag) { return adjust(object, tag, -1); }

  static void skippedAllocation(WordThread* /*thread*/) {}

  /// For the NaN VM: a few bits of a value's parts.
  static int64_t digest(uint64_t payload, uint64_t tag) {
    switch (tag) {
      case 30:
        return static_cast<int64_t>(payload >> 56U);
      case 40:
        return std::bit_cast<double>(payload) < 1 ? 1 : 2;
      case 50:
        return static_cast<int64_t>((payload >> 48U) + (payload & 7U));
      default:
        return static_cast<int64_t>(tag);
    }
  }
};

namespace {

const std::vector<HelperEntry>& entries() {
  using enum HelperRole;
  using H = WordHelpers;
  constexpr Rep kI = Rep::Int;
  constexpr Rep kV = Rep::Value;
  constexpr ClassSet kCount = 1;
  static const std::vector<HelperEntry> kEntries = {
      native(H::savePosition, {"save_position", {kI, kI, kI}}),
      native(H::pushFrame, {"push_frame", {kI, kI, kI, kI, kI}, kI}),
      native(H::popFrame, {"pop_frame", {kI, kI}, Rep::Bool}),
      native(H::link, {"link", {kI, kI}, kI, NeedsFrames}),
      native(H::observe, {"observe", {kI, kI}, Rep::None, NeedsFrames}),
      native(H::finish, {"finish", {kI}, Rep::None, NeedsFrames}),
      native(H::retain, {"retain", {kV}, Rep::None, Plain, kCount, kCount}),
      native(H::release, {"release", {kV}, Rep::Bool, Plain, kCount, kCount}),
      native(H::skippedAllocation, {"skipped_allocation", {kI}}),
      native(H::digest, {"digest", {kV}, kI}),
      {{"table"}, H::table.data()},
  };
  return kEntries;
}

uint32_t numberOf(std::string_view name) {
  const auto isNamed = [&](const HelperEntry& entry) { return entry.helper.name == name; };
  return static_cast<uint32_t>(std::ranges::find_if(entries(), isNamed) - entries().begin());
}

/// Adds what the two VMs share.
Vm completed(Vm vm) {
  vm.triple = info(kThisProcessor).triple;
  vm.classes = {{"count"}, {"cell"}, {.name = "trap", .isVolatile = true}};
  for (const HelperEntry& entry : entries()) {
    vm.helpers.push_back(entry.helper);
  }
  vm.frames = {.savePosition = numberOf("save_position"),
               .pushFrame = numberOf("push_frame"),
               .link = numberOf("link"),
               .popFrame = numberOf("pop_frame")};
  // The first value, unless it is missing.
  vm.helpers.push_back({"or_else", {Rep::Value, Rep::Value}, Rep::Value});
  vm.helpers.back().body =
      parseBody(vm, "first = param 0 value; jump_if 0 0 (is_type " + vm.types[vm.missingType].name +
                        " first); return first; label 0; return (param 1 value)");
  validateVm(vm);
  return vm;
}

}  // namespace

const Vm& pointerVm() {
  static const Vm kVm = completed({
      .name = "pointers",
      .types = {{"owned", Rep::Int, kOwned, true},
                {"borrowed", Rep::Int, kBorrowed},
                {"missing", Rep::None, kMissing},
                {"position", Rep::Int, kPosition}},
      .layout = PointerSlot{kTagMask, WordHelpers::kFlagsOffset, kBorrowed},
      .missingType = 2,
      .referenceCounts = ReferenceCounts{numberOf("retain"), numberOf("release")},
  });
  return kVm;
}

const Vm& nanVm() {
  static const Vm kVm = completed({
      .name = "nans",
      .types = {{"nil", Rep::None, 0},
                {"false", Rep::None, 10},
                {"true", Rep::None, 20},
                {"int", Rep::Int, 30},
                {"float", Rep::Float, 40},
                {"object", Rep::Int, 50, true}},
      .layout =
          NanBox{kBox,
                 {{kNil}, {kBox | 2U}, {kBox | 3U}, {kIntBox, 32, true}, {}, {kObjectBox, 48}}},
      .skippedAllocation = numberOf("skipped_allocation"),
  });
  return kVm;
}

std::span<void* const> wordHelpers() {
  static const std::vector<void*> kAddresses = [] {
    std::vector<void*> addresses(entries().size());
    std::ranges::transform(entries(), addresses.begin(), &HelperEntry::address);
    return addresses;
  }();
  return kAddresses;
}

WordThread::WordThread(const Vm& vm, uint32_t seed) : vm_(vm), dice_(seed) {
  for (const uint8_t flags : {uint8_t{UINT8_MAX}, kOtherFlags}) {
    Object& object = objects_[objectCount_++] = {.count = 1, .flags = flags, .thread = this};
    symbols_.push_back(static_cast<int64_t>(wordOf(&object)));
  }
  for (uint32_t function = 0; function < kWordFunctions; ++function) {
    symbols_.push_back(kPositionBias + function);
  }
  stack_.fill(kJunk);
  cell_ = randomValue();
  frame_[word_slot::kFuel] = (uint64_t{dice_.below(5)} * 4) | (counts() ? kPosition : kIntBox);
  for (uint32_t slot = word_slot::kValues; slot < word_slot::kResult; ++slot) {
    frame_[slot] = randomValue();
  }
  frame_[word_slot::kResult] = missing();
}

uint64_t WordThread::missing() const { return counts() ? kMissing : kNil; }

uint64_t WordThread::randomValue() {
  if (dice_.oneIn(30)) {
    return missing();
  }
  if (!counts()) {
    const uint32_t number = dice_.below(8) - 4;
    return dice_.among({kBox | 2U, kBox | 3U, kIntBox | number, kIntBox | number,
                        std::bit_cast<uint64_t>(static_cast<int32_t>(number) / 2.0),
                        kObjectBox | wordOf(&objects_[number % 2])});
  }
  if (objectCount_ < objects_.size() && dice_.oneIn(2)) {
    return wordOf(&(objects_[objectCount_++] = {1, kOtherFlags, dice_.oneIn(12), this}));
  }
  Object& object = objects_[dice_.below(objectCount_)];
  if (&object == objects_.data() || object.count == 0) {
    return wordOf(&objects_[dice_.below(2)]) | kBorrowed;
  }
  ++object.count;
  return wordOf(&object);
}

void WordThread::giveUp(uint64_t word) {
  if (counts()) {
    WordHelpers::release(std::bit_cast<Object*>(word & ~kTagMask), word & kTagMask);
  }
}

hir::Machine WordThread::machine() {
  return {.context = this,
          .frame = frame_.data(),
          .slots = stack_.data(),
          .symbols = symbols_,
          .callHelper =
              [](uint32_t helper, std::span<const hir::Datum> arguments) {
                return entries().at(helper)(arguments);
              },
          .externs = wordHelpers()};
}

std::string WordThread::describe(uint64_t word) const {
  if (const uint64_t offset = (word & kAddressMask) - wordOf(objects_.data());
      offset < sizeof objects_) {
    return '#' + to_string(offset / sizeof(Object)) + '+' + to_string(offset % sizeof(Object)) +
           '^' + to_string(word >> 48U);
  }
  if ((word & kAddressMask & ~kTagMask) == wordOf(WordHelpers::table.data())) {
    return "table+" + to_string(word & kTagMask) + '^' + to_string(word >> 48U);
  }
  // Compilers do not keep the sign or the payload of a NaN.
  const bool isNan = (word & kBox) != kBox && std::isnan(std::bit_cast<double>(word));
  return isNan && !counts() ? "nan" : to_string(word);
}

void WordThread::noteFrame(const uint64_t* frame, int64_t position, int64_t offset) {
  notes_ += "  " + to_string(position) + '@' + to_string(offset) + ':';
  for (uint32_t slot = word_slot::kFuel; slot < word_slot::kCount; ++slot) {
    notes_ += ' ' + describe(frame[slot]);
  }
  notes_ += '\n';
}

void WordThread::noteHeap() {
  notes_ += "  cell " + describe(cell_) + ", counts";
  for (const Object& object : std::span(objects_).first(objectCount_)) {
    notes_ += ' ' + to_string(object.count);
  }
  notes_ += '\n';
}

std::string WordThread::report(const hir::Outcome& outcome) {
  notes_ += "status " + to_string(outcome.result.bits) + ", exit kind " +
            to_string(static_cast<int>(outcome.exitKind)) + ", pushed " +
            to_string(pushed_.size()) + '\n';
  for (const hir::FrameLayout& frame : outcome.frames) {
    noteFrame(frame.base == 0 ? frame_.data() : &stack_.at(frame.base - word_slot::kCount),
              frame.function, frame.offset);
  }
  noteHeap();
  return notes_;
}

}  // namespace tierup::test
