#include "tests/support/random_region.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "tests/support/random_code.h"

namespace tierup::test {
namespace {

constexpr uint32_t kMaxInstances = 6;
constexpr uint32_t kMaxInlineDepth = 3;
/// The distance between the offsets that chains start at.
constexpr uint32_t kChainSpacing = 1000;

/// What varies between the points of a function.
struct Shape {
  uint32_t scope = 0;
  uint32_t depth = 0;
  /// A call's result is live, in the callee's first local.
  bool holdsResult = false;
};

/// What an instance needs to know of its call.
struct CallInfo {
  uint32_t inlineDepth = 0;
  uint32_t results = 0;
};

class InstanceWriter {
  using enum Opcode;

 public:
  InstanceWriter(Dice& dice, std::vector<CallInfo>& calls, uint32_t number)
      : dice_(dice), calls_(calls), call_(calls[number]), number_(number) {}

  void writeTo(Region& region) {
    const uint32_t chains = 1 + dice_.below(number_ == 0 ? 7 : 3);
    // Each chain is a place to go. The last place has none.
    for (uint32_t place = 0; place <= chains; ++place) {
      const bool isEntry = place == 0 && number_ != 0;
      places_.push_back(isEntry ? Shape{}
                                : Shape{dice_.below(4), dice_.oneIn(4) ? 1 + dice_.below(2) : 0});
      addPoint(place * kChainSpacing, places_.back());
    }
    std::vector<uint32_t> firstBlocks;
    for (place_ = 0; place_ < chains; ++place_) {
      firstBlocks.push_back(static_cast<uint32_t>(blocks_.size()));
      offset_ = place_ * kChainSpacing;
      writeChain();
    }
    const bool leavesForTranslation = dice_.oneIn(2);
    for (RegionBlock& block : blocks_) {
      for (Successor& successor : block.successors) {
        const uint32_t place = successor.offset / kChainSpacing;
        successor.block = place < chains ? std::optional(firstBlocks[place]) : std::nullopt;
        successor.isTranslated = place < chains || leavesForTranslation;
      }
    }
    std::ranges::sort(points_, {}, &Point::offset);
    region.functions.push_back({.name = "f" + std::to_string(number_),
                                .locals = local::kCount,
                                .frameSize = local::kCount + number_,
                                .position = kFirstPosition + number_,
                                .points = std::move(points_)});
    region.instances.push_back({number_, std::move(blocks_)});
  }

 private:
  void addPoint(uint32_t offset, const Shape& shape) {
    Point point{offset, {local::kFuel}, shape.depth};
    for (uint32_t number = local::kInts; number <= local::kCallee; ++number) {
      const bool isLive =
          number == local::kCallee
              ? shape.holdsResult
              : number < local::kScoped || ((shape.scope >> (number - local::kScoped)) & 1U) != 0;
      if (isLive) {
        point.liveLocals.push_back(number);
      }
    }
    points_.push_back(std::move(point));
  }

  void at(RandomCode& code, bool holdsResult = false) {
    addPoint(++offset_, {code.scope, depth_, holdsResult});
    code.op(At, {offset_});
  }

  void writeChain() {
    if (!dice_.oneIn(3)) {
      std::map<uint32_t, Type> types;
      for (const auto& [number, type] :
           {std::pair(local::kFuel, Type::Int), std::pair(local::kInts, Type::Int),
            std::pair(local::kFloat, Type::Float), std::pair(local::kObjects, Type::Object)}) {
        if (dice_.oneIn(2)) {
          types[number] = type;
        }
      }
      writeBlock(types, false);
      return;
    }
    const uint32_t tested =
        places_[place_].depth > 0 ? local::kCount : local::kMixed + dice_.below(2);
    const bool hasGeneric = !dice_.oneIn(6);
    std::map<uint32_t, Type> first = {{tested, Type::Int}};
    if (dice_.oneIn(2)) {
      first[local::kInts + 1] = Type::Int;
    }
    writeBlock(first, true);
    writeBlock({{tested, dice_.among({Type::Float, Type::Object, Type::Nil})}}, hasGeneric);
    if (hasGeneric) {
      writeBlock({}, false);
    }
  }

  void writeBlock(const std::map<uint32_t, Type>& types, bool hasNext) {
    blocks_.push_back({.offset = place_ * kChainSpacing, .weight = 1.0 + dice_.below(100)});
    if (hasNext) {
      blocks_.back().nextInChain = static_cast<uint32_t>(blocks_.size());
    }
    for (const auto& [slot, type] : types) {
      blocks_.back().preconditions.push_back({slot, typeSet(type), typeSet(type)});
    }
    RandomCode code(dice_);
    code.knownTypes = types;
    code.scope = places_[place_].scope;
    depth_ = places_[place_].depth;
    if (place_ == 0 && number_ != 0) {
      code.op(Store, {Width::Value, Class::Cell, 0},
              {code.op(SlotAddress, {local::kCaptured}), code.op(Get, {local::kMixed})});
    }
    for (uint32_t count = dice_.below(5); count > 0; --count) {
      at(code);
      writeStatement(code);
    }
    writeEnd(code);
    blocks_.back().body = code.finish();
  }

  void writeStatement(RandomCode& code) {
    switch (dice_.below(14)) {
      case 0:
        writeObservation(code);
        break;
      case 1:
      case 2:
        writeCall(code);
        break;
      case 3:
        reshape(code, {dice_.below(4), dice_.below(3)});
        break;
      default:
        code.statement();
    }
  }

  void reshape(RandomCode& code, const Shape& shape) {
    for (; depth_ > shape.depth; --depth_) {
      code.set(local::kMixed + dice_.below(2), code.op(Pop));
    }
    for (; depth_ < shape.depth; ++depth_) {
      code.op(Push, {}, {code.anyValue()});
    }
    for (uint32_t which = 0; which < 2; ++which) {
      if ((((shape.scope & ~code.scope) >> which) & 1U) != 0) {
        code.set(local::kScoped + which, code.anyValue());
      }
    }
    code.scope = shape.scope;
  }

  static uint32_t observe(RandomCode& code, uint32_t first, uint32_t end) {
    code.knownTypes.erase(code.knownTypes.lower_bound(first), code.knownTypes.lower_bound(end));
    return code.op(CallVm, {HelperId::Observe, first, end},
                   {code.op(Opcode::Context), code.integer((first * kRangeScale) + end)});
  }

  void guardTrap(RandomCode& code, bool holdsResult = false) {
    at(code, holdsResult);
    const uint32_t trap = code.op(Load, {Width::U32, Class::Trap, offsetof(test::Context, trap)},
                                  {code.op(Opcode::Context)});
    code.op(Guard, {ExitKind::Interrupt}, {code.binary(Eq, trap, code.integer(0))});
  }

  void writeObservation(RandomCode& code) {
    const uint32_t skip = code.newLabel();
    if (dice_.oneIn(2)) {
      code.op(JumpIf, {skip, 1}, {code.condition()});
    }
    const uint32_t first = local::kMixed + dice_.below(3);
    const uint32_t result = observe(code, first, first + dice_.below(3));
    if (dice_.oneIn(3)) {
      code.set(local::kInts, code.box(Type::Int, result));
    }
    guardTrap(code);
    code.op(Label, {skip});
  }

  /// Accepts most of the offers that the next op makes.
  void acceptOffer(const RandomCode& code, const CallInfo& call) {
    if (calls_.size() < kMaxInstances && call.inlineDepth <= kMaxInlineDepth && !dice_.oneIn(6)) {
      blocks_.back().calls.push_back({code.size(), static_cast<uint32_t>(calls_.size())});
      calls_.push_back(call);
    }
  }

  void setArguments(RandomCode& code, uint32_t base) {
    code.set(base + local::kFuel, code.box(Type::Int, code.integer(dice_.below(4))));
    for (uint32_t number = local::kInts; number < local::kScoped; ++number) {
      code.set(base + number, dice_.oneIn(3) ? code.valueFor(number) : code.op(Get, {number}));
    }
  }

  void writeCall(RandomCode& code) {
    reshape(code, {code.scope, 0});
    at(code);
    setArguments(code, local::kCallee);
    const bool holdsResult = dice_.oneIn(2);
    const uint32_t first = holdsResult ? local::kCallee : local::kMixed;
    const uint32_t results = holdsResult ? 1 : dice_.below(3);
    const uint32_t returned = code.newLabel();
    const uint32_t landing = code.newLabel();
    const uint32_t word = dice_.below(8);
    const bool isExact = dice_.oneIn(4);
    acceptOffer(code, {call_.inlineDepth + 1, results});
    code.op(InlineCall, {0, local::kCallee, first, results, isExact, word, returned, landing});
    observe(code, first, local::kCount);
    code.op(Label, {landing});
    guardTrap(code, holdsResult);
    code.op(Label, {returned});
    at(code, holdsResult);
    if (holdsResult) {
      code.set(local::kMixed + dice_.below(2), code.op(Get, {local::kCallee}));
    }
  }

  /// Leaves what the writer knows as it was, for the other side of a branch.
  void writeGoto(RandomCode& code, uint32_t place) {
    const auto saved = std::tuple(code.knownTypes, code.scope, depth_);
    reshape(code, places_[place]);
    std::tie(code.knownTypes, code.scope, depth_) = saved;
    const uint32_t offset = place * kChainSpacing;
    code.op(Goto, {offset});
    std::vector<Successor>& successors = blocks_.back().successors;
    if (std::ranges::count(successors, offset, &Successor::offset) == 0) {
      successors.push_back(
          {.offset = offset, .weight = blocks_.back().weight / (2 + dice_.below(3))});
    }
  }

  void writeEnd(RandomCode& code) {
    const auto lastChain = static_cast<uint32_t>(places_.size() - 2);
    if (place_ < lastChain && dice_.oneIn(2)) {
      at(code);
      const uint32_t skip = code.newLabel();
      code.op(JumpIf, {skip, 0}, {code.condition()});
      writeGoto(code, place_ + 1 + dice_.below(lastChain - place_ + (dice_.oneIn(8) ? 1 : 0)));
      code.op(Label, {skip});
    }
    if (dice_.oneIn(place_ == lastChain && number_ == 0 ? 1 : 3)) {
      at(code);
      const uint32_t skip = code.newLabel();
      const uint32_t fuel = code.payloadOf(local::kFuel, Type::Int);
      code.op(JumpIf, {skip, 0}, {code.binary(Le, fuel, code.integer(0))});
      if (dice_.oneIn(3)) {
        code.op(JumpIf, {skip, 0}, {code.condition()});
      }
      code.set(local::kFuel, code.box(Type::Int, code.binary(Sub, fuel, code.integer(1))));
      writeGoto(code, dice_.below(place_ + 1));
      code.op(Label, {skip});
    }
    at(code);
    if (place_ < lastChain || dice_.oneIn(number_ == 0 ? 2 : 20)) {
      writeGoto(code, place_ + 1);
    } else {
      writeReturn(code);
    }
  }

  void writeReturn(RandomCode& code) {
    if (dice_.oneIn(4)) {
      reshape(code, {});
      at(code);
      setArguments(code, 0);
      const uint32_t bits = 8U << dice_.below(2);
      acceptOffer(code, call_);
      code.op(InlineTail, {0, bits});
    }
    at(code);
    if (dice_.oneIn(4)) {
      observe(code, 0, 1);
      code.op(InlineLeave);
      code.op(Return, {}, {code.integer(1)});
      return;
    }
    std::vector<uint32_t> values(dice_.oneIn(4) ? dice_.below(3) : call_.results);
    std::ranges::generate(values, [&] { return code.anyValue(); });
    const uint32_t own = code.newLabel();
    code.op(JumpIf, {own, 0}, {code.op(Not, {}, {code.op(IsInlined)})});
    code.op(InlineReturn, {}, values);
    code.op(Label, {own});
    // Like a real return, this overwrites a live local's slot.
    const std::vector<uint32_t> operands{code.op(SlotAddress, {local::kInts}), code.anyValue()};
    code.op(Store, {Width::Value, Class::Cell, 0}, operands);
    code.op(Store, {Width::Value, Class::Cell, 0},
            {code.op(SlotAddress, {local::kCaptured}), code.op(Get, {local::kInts})});
    code.op(Return, {}, {code.integer(2 + dice_.below(3))});
  }

  Dice& dice_;
  std::vector<CallInfo>& calls_;
  const CallInfo call_;
  const uint32_t number_;
  std::vector<Shape> places_;
  std::vector<Point> points_;
  std::vector<RegionBlock> blocks_;
  /// Of the code being written.
  uint32_t place_ = 0;
  uint32_t offset_ = 0;
  uint32_t depth_ = 0;
};

}  // namespace

Region randomRegion(uint32_t seed) {
  Dice dice(seed);
  Region region;
  std::vector<CallInfo> calls(1);
  for (uint32_t instance = 0; instance < calls.size(); ++instance) {
    InstanceWriter(dice, calls, instance).writeTo(region);
  }
  region.symbolCount = kFirstPosition + static_cast<uint32_t>(calls.size());
  return region;
}

}  // namespace tierup::test
