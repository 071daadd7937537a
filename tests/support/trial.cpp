#include "tests/support/trial.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <stdexcept>

#include "regions/body_text.h"
#include "tests/support/random_region.h"
#include "tests/support/region_interpreter.h"

namespace tierup::test {
namespace {

using hir::FrameLayout;
using hir::Outcome;
using std::to_string;

constexpr size_t kStartingObjects = 3;
constexpr int64_t kPositionBias = 5000;
/// More slots than the deepest stack of frames has.
constexpr uint32_t kUsedSlots = 64;

/// Numbers objects in the order that they are met.
class HeapPrinter {
 public:
  explicit HeapPrinter(const Thread& thread) : thread_(thread) {
    for (size_t i = 0; i < kStartingObjects; ++i) {
      objects_.push_back(&thread.heap[i]);
    }
  }

  std::string value(const Slot& slot) {
    if (slot.padding != Slot{}.padding) {
      return " <overwritten padding>";
    }
    switch (slot.tag) {
      case tagOf(Type::Int):
      case tagOf(Type::Text):
        return (slot.tag == tagOf(Type::Int) ? " " : " text") + to_string(slot.payload);
      case tagOf(Type::Float):
        // Compilers do not keep the sign or the payload of a NaN.
        return std::isnan(std::bit_cast<double>(slot.payload))
                   ? " nan"
                   : ' ' + printImmediate(testVm(), 'd', slot.payload) + 'f';
      case tagOf(Type::Object):
        return object(reinterpret_cast<const Object*>(slot.payload));
      default:
        return " tag" + to_string(slot.tag);
    }
  }

  std::string objects() {
    std::string text;
    for (size_t i = 0; i < objects_.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
      const Object& object = *objects_[i];
      text += "  #" + to_string(i) + (object.isRemembered ? " remembered" : "") + " size " +
              to_string(object.size) + ':';
      for (const auto* parts : {&object.fields, &object.storage}) {
        for (const Slot& part : *parts) {
          text += value(part);
        }
      }
      text += '\n';
    }
    return text;
  }

 private:
  std::string object(const Object* address) {
    const auto number = std::ranges::find(objects_, address) - objects_.begin();
    if (number == std::ssize(objects_)) {
      if (std::ranges::none_of(thread_.heap,
                               [&](const Object& real) { return &real == address; })) {
        return " <wild pointer>";
      }
      objects_.push_back(address);
    }
    return " #" + to_string(number);
  }

  const Thread& thread_;
  std::vector<const Object*> objects_;
};

}  // namespace

Trial::Trial(const Region& region, uint32_t seed) : region_(region), dice_(seed) {
  for (size_t i = 0; i < kStartingObjects; ++i) {
    thread_.newObject(kParts);
  }
  for (Object& object : thread_.heap) {
    object.isOld = true;
    object.fields = {valueFor(local::kInts), valueFor(local::kInts), valueFor(local::kFloat),
                     randomValue()};
    std::ranges::generate(object.storage, [&] { return randomValue(); });
  }
  for (uint32_t slot = 0; slot < kUsedSlots; ++slot) {
    thread_.stack[slot] = valueFor(slot);
  }
  thread_.stack[local::kFuel] = intSlot(dice_.below(dice_.oneIn(2) ? 4 : 12));
  closedCell_ = randomValue();
  thread_.context.cell = dice_.oneIn(2) ? &closedCell_ : &thread_.stack[local::kCaptured];
  thread_.onObserve = [this](int64_t range) { return observe(range); };

  symbols_ = {objectSlot(&thread_.heap[0]).payload, objectSlot(&thread_.heap[1]).payload,
              dice_.among<int64_t>({0, 3, -1, int64_t{1} << 40U})};
  for (int64_t function = 0; function < std::ssize(region.functions); ++function) {
    symbols_.push_back(kPositionBias + function);
  }
}

Slot Trial::randomValue() {
  if (dice_.oneIn(6)) {
    return {1 + dice_.below(3),
            tagOf(dice_.among({Type::Nil, Type::False, Type::True, Type::Text}))};
  }
  return valueFor(dice_.among({local::kInts, local::kInts, local::kFloat, local::kObjects}));
}

Slot Trial::valueFor(uint32_t local) {
  if (local < local::kInts || local >= local::kMixed || dice_.oneIn(200)) {
    return randomValue();
  }
  if (local >= local::kObjects) {
    return objectSlot(&thread_.heap[dice_.below(kStartingObjects)]);
  }
  const int64_t number = static_cast<int64_t>(dice_.below(12)) - 3;
  return local == local::kFloat ? floatSlot(static_cast<double>(number) / 4) : intSlot(number);
}

std::vector<uint32_t> Trial::liveSlots(std::span<const FrameLayout> frames) const {
  std::vector<uint32_t> slots;
  for (const FrameLayout& frame : frames) {
    std::erase_if(slots, [&](uint32_t slot) { return slot >= frame.base; });
    const FunctionShape& function = region_.functions.at(frame.function);
    const auto point = std::ranges::find(function.points, frame.offset, &Point::offset);
    if (point == function.points.end()) {
      throw std::logic_error("a frame is at offset " + to_string(frame.offset) + ", not a point");
    }
    for (const uint32_t local : point->liveLocals) {
      slots.push_back(frame.base + local);
    }
    for (uint32_t depth = 0; depth < point->stackDepth; ++depth) {
      slots.push_back(frame.base + function.locals + depth);
    }
  }
  return slots;
}

std::string Trial::snapshot(std::span<const FrameLayout> frames) const {
  HeapPrinter heap(thread_);
  std::string text;
  for (const FrameLayout& frame : frames) {
    text += "  f" + to_string(frame.function) + '@' + to_string(frame.offset) + " base " +
            to_string(frame.base) + " word " + to_string(frame.word) + '\n';
  }
  text += " ";
  for (const uint32_t slot : liveSlots(frames)) {
    text += " [" + to_string(slot) + ']' + heap.value(thread_.stack[slot]);
  }
  text += "\n  cells" + heap.value(thread_.stack[local::kCaptured]);
  text += heap.value(closedCell_) + " counter " + to_string(thread_.context.counter) + " bytes";
  for (const uint8_t byte : thread_.context.bytes) {
    text += ' ' + to_string(byte);
  }
  return text + '\n' + heap.objects();
}

int64_t Trial::observe(int64_t range) {
  std::vector<FrameLayout> frames;
  observations_ += "observe, sizes";
  for (const Frame* frame = thread_.current; frame != nullptr; frame = frame->caller) {
    observations_ += ' ' + to_string(frame->size);
    frames.insert(frames.begin(),
                  {static_cast<uint32_t>(frame->position - kPositionBias),
                   static_cast<uint32_t>(frame->offset),
                   static_cast<uint32_t>(frame->slots - thread_.stack.data()), frame->word});
  }
  observations_ += '\n' + snapshot(frames);

  const bool traps = dice_.oneIn(25);
  thread_.context.trap = traps ? 1 : 0;
  std::vector<uint32_t> kept = traps ? std::vector<uint32_t>{} : liveSlots(frames);
  std::erase_if(kept, [&](int64_t slot) {
    const int64_t local = slot - frames.back().base;
    return local >= range / kRangeScale && local < range % kRangeScale;
  });
  for (uint32_t slot = 0; slot < kUsedSlots; ++slot) {
    if (std::ranges::count(kept, slot) == 0) {
      thread_.stack[slot] = randomValue();
    }
  }
  Object& changed = thread_.heap[dice_.below(kStartingObjects)];
  changed.fields[0] = valueFor(local::kInts);
  changed.storage[1] = randomValue();
  closedCell_ = randomValue();
  return ++thread_.context.counter;
}

Outcome Trial::interpret(const hir::Graph& graph) {
  return hir::interpret(graph, thread_.machine(symbols_));
}

Outcome Trial::interpretRegion() {
  return test::interpretRegion(testVm(), region_, thread_.machine(symbols_));
}

Outcome Trial::resume(const Outcome& outcome) {
  return outcome.kind == Outcome::Kind::Exited
             ? test::interpretRegion(testVm(), region_, thread_.machine(symbols_), &outcome)
             : outcome;
}

std::string Trial::report(const Outcome& outcome) const {
  std::string text = observations_;
  if (thread_.current != &thread_.root) {
    text += "an inlined frame is still current\n";
  }
  if (outcome.kind == Outcome::Kind::Exited) {
    return text + "exit " + printImmediate(testVm(), 'k', static_cast<int64_t>(outcome.exitKind)) +
           '\n' + snapshot(outcome.frames);
  }
  if (outcome.kind == Outcome::Kind::OutOfFuel) {
    return text + "out of fuel\n";
  }
  text += "status " + to_string(outcome.result.bits) + '\n';
  if (thread_.linkedOffset < 0) {
    return text + snapshot({});
  }
  // After a tail call the frame may be any function's, so show the locals that are always live.
  text += "link " + to_string(thread_.linkedOffset) + '\n';
  HeapPrinter heap(thread_);
  for (uint32_t slot = local::kInts; slot < local::kScoped; ++slot) {
    text += heap.value(thread_.stack[slot]);
  }
  return text + '\n' + heap.objects() + snapshot({});
}

std::string difference(const std::string& actual, const std::string& expected) {
  if (actual == expected) {
    return "";
  }
  constexpr size_t kContext = 300;
  const auto position =
      static_cast<size_t>(std::ranges::mismatch(actual, expected).in1 - actual.begin());
  const size_t start = position > kContext ? actual.rfind('\n', position - kContext) + 1 : 0;
  const auto excerpt = [&](const std::string& text) {
    return text.substr(start, text.find('\n', position) - start);
  };
  return "actual:\n" + excerpt(actual) + "\nexpected:\n" + excerpt(expected);
}

}  // namespace tierup::test
