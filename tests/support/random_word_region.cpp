// Bodies are written as text. No statement asks whether a value is `owned` or `borrowed`, since an
// immortal object may be either.
#include "tests/support/random_word_region.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "regions/body_text.h"
#include "tests/support/dice.h"
#include "tests/support/word_vm.h"

namespace tierup::test {
namespace {

using namespace word_slot;

/// The distance between the offsets of blocks.
constexpr uint32_t kBlockSpacing = 1000;

/// Writes the instance and the function of one number: an entry, a loop and an end.
class InstanceWriter {
 public:
  InstanceWriter(const Vm& vm, Dice& dice, uint32_t& instances)
      : vm_(vm),
        dice_(dice),
        instances_(instances),
        counts_(vm.referenceCounts.has_value()),
        missing_("(singleton " + vm.types[vm.missingType].name + ')'),
        number_(counts_ ? "position" : "int") {}

  void writeTo(Region& region) {
    const auto own = static_cast<uint32_t>(region.instances.size());
    isPure_ = own != 0 && dice_.oneIn(3);
    writeBlock({1}, [&] { line("goto {}", kBlockSpacing); });
    if (dice_.oneIn(own == 0 ? 8 : 2)) {
      writeBlock({2}, [&] { line("goto {}", 2 * kBlockSpacing); });
    } else {
      writeBlock({1, 2}, [&] { closeLoop(); });
    }
    writeBlock({3}, [&] { own == 0 ? endRegion() : endCallee(); });
    addPoint(3 * kBlockSpacing);
    region.functions.push_back({.locals = 2 * kCount,
                                .frameSize = kCount,
                                .position = kFirstWordPosition + own,
                                .points = std::move(points_)});
    region.instances.push_back({own, std::move(blocks_)});
  }

 private:
  template <typename... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text_ += fmt::format(format, std::forward<Arguments>(arguments)...) + '\n';
  }
  /// Gives a name for the result.
  template <typename... Arguments>
  std::string op(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    std::string name = fmt::format("v{}", names_++);
    line("{} = {}", name, fmt::format(format, std::forward<Arguments>(arguments)...));
    return name;
  }

  void addPoint(uint32_t offset) {
    Point& point = points_.emplace_back(Point{offset});
    for (uint32_t slot = kFuel; slot < kCount; ++slot) {
      point.liveLocals.push_back(slot);
    }
  }
  void at() {
    addPoint(++offset_);
    line("at {}", offset_);
  }

  void writeBlock(const std::vector<uint32_t>& successors, const auto& writeEnd) {
    offset_ = static_cast<uint32_t>(blocks_.size()) * kBlockSpacing;
    addPoint(offset_);
    RegionBlock& block = blocks_.emplace_back(RegionBlock{.offset = offset_, .weight = 10});
    uint32_t callee = instances_;
    for (uint32_t count = dice_.below(5); count > 0; --count) {
      statement();
    }
    at();
    writeEnd();
    block.body = parseBody(vm_, std::exchange(text_, {}));
    for (uint32_t position = 0; position < block.body.size(); ++position) {
      if (block.body[position].opcode == Opcode::InlineCall) {
        block.calls.push_back({position, callee++});
      }
    }
    for (const uint32_t next : successors) {
      block.successors.push_back({.offset = next * kBlockSpacing,
                                  .block = next < 3 ? std::optional(next) : std::nullopt,
                                  .isTranslated = true,
                                  .weight = 5});
    }
  }

  // Values

  uint32_t local() { return kValues + dice_.below(kResult - kValues); }
  std::string fuel() { return op("unbox int (guard_type {} (get {}))", number_, kFuel); }

  std::string condition() {
    if (dice_.oneIn(2)) {
      const std::string left = fuel();
      return op("lt {} (int {})", left, 4 * dice_.below(4));
    }
    const uint32_t slot = local();
    if (!counts_) {
      const auto types = static_cast<int64_t>(dice_.below(vm_.anyType()));
      return op("is_type {} (get {})", printImmediate(vm_, 't', types), slot);
    }
    return dice_.oneIn(2) ? op("is_type missing (get {})", slot)
                          : op("eq (unbox int (guard_type owned|borrowed (get {}))) (address {})",
                               slot, dice_.below(2));
  }

  /// Any value, which has no reference of its own.
  std::string peek() {
    if (dice_.oneIn(5)) {
      return op("load value cell {} (context)", WordThread::kCell);
    }
    const uint32_t first = local();
    if (dice_.oneIn(8)) {
      return op("call or_else (get {}) (get {})", first, local());
    }
    if (dice_.oneIn(6)) {
      const std::string test = condition();
      return op("select {} (get {}) (get {})", test, first, local());
    }
    return op("get {}", first);
  }

  std::string pointer() {
    return dice_.oneIn(6) ? op("address {}", dice_.below(2))
                          : op("unbox int (guard_type owned|borrowed {})", peek());
  }

  std::string nanValue() {
    switch (dice_.below(12)) {
      case 0:
        return op("singleton {}", dice_.among({"nil", "false", "true"}));
      case 1:
        return dice_.oneIn(2) ? op("box object (address {})", dice_.below(2))
                              : op("box object (extern table)");
      case 2:
        return op("box int (sub (tag_of {}) (int 25))", peek());
      case 3:
        return op("box int (call digest {})", peek());
      case 4:
        return op("box float (fdiv (int_to_float (sub {0} (int 4))) (float 0))", fuel());
      case 5:
        // A NaN that looks like `true` or like an object.
        return op("box float (bits_to_float (or (shl {} (int 61)) (int 0x7ffc000000000003)))",
                  fuel());
      case 6:
        return arithmetic();
      default:
        return peek();
    }
  }

  std::string arithmetic() {
    const std::string value = peek();
    const uint32_t done = names_++;
    line("write {} {}", done, value);
    const uint32_t notInt = names_++;
    line("jump_if {} 0 (not (is_type int {}))", notInt, value);
    line("write {} (box int (sar (unbox int (refine int {})) (int 1)))", done, value);
    line("label {}; jump_if {} 0 (not (is_type float {}))", notInt, done, value);
    line("write {} (box float (fadd (unbox float (refine float {})) (float 0.5)))", done, value);
    line("label {}", done);
    return op("read {} value", done);
  }

  /// A value that can be kept. It may exit, and `own` must follow.
  std::string value() {
    if (!counts_) {
      return nanValue();
    }
    switch (dice_.below(16)) {
      case 0:
        return op("box borrowed (address {})", dice_.below(2));
      case 1:
        return dice_.oneIn(4) ? op("box position (extern table)") : op("box borrowed (address 1)");
      case 2:
        return dice_.oneIn(4) ? op("box position (load i64 count 8 (extern table))")
                              : op("box owned (address 0)");
      default:
        return op("box owned {}", pointer());
    }
  }

  void own(const std::string& value) {
    if (counts_) {
      line("retain {}", value);
    }
  }

  /// Ends the instruction.
  void giveUp(const std::string& values) {
    at();
    if (counts_) {
      line("{} {}", dice_.oneIn(2) ? "release" : "drop", values);
    }
  }

  // Statements

  void assign(uint32_t slot, const std::string& value) {
    const std::string old = op("get {}", slot);
    line("set {} {}", slot, value);
    giveUp(old);
  }

  void statement() {
    at();
    const uint32_t choice = dice_.below(12);
    if (choice < 2) {
      const uint32_t skip = names_++;
      line("jump_if {} 0 {}", skip, condition());
      statement();
      at();
      line("label {}", skip);
    } else if (choice < 4 && instances_ < kWordFunctions) {
      call();
    } else if (choice < 6 && !isPure_) {
      observe();
    } else if (choice == 6) {
      const uint32_t first = local();
      const uint32_t second = local();
      const std::string saved = op("get {}", first);
      line("set {} (get {}); set {} {}", first, second, second, saved);
    } else {
      const std::string kept = value();
      own(kept);
      choice == 7 ? storeInCell(kept) : assign(local(), kept);
    }
  }

  void storeInCell(const std::string& kept) {
    const std::string old = op("load value cell {} (context)", WordThread::kCell);
    line("store value cell {} (context) {}", WordThread::kCell, kept);
    giveUp(old);
  }

  void observe() {
    const uint32_t slot = local();
    line("call_vm observe {0} {1} (context) (int {0})", slot, slot + 1);
    at();
    line("guard interrupt (eq (load i64 trap {} (context)) (int 0))", WordThread::kTrap);
  }

  void call() {
    ++instances_;
    std::vector<std::string> arguments;
    for (uint32_t slot = kValues; slot < kResult; ++slot) {
      arguments.push_back(
          counts_ && dice_.oneIn(3)
              ? op("box borrowed (unbox int (guard_type owned|borrowed (get {})))", local())
              : value());
    }
    for (uint32_t slot = kValues; slot < kResult; ++slot) {
      own(arguments[slot - kValues]);
      line("set {} {}", kCount + slot, arguments[slot - kValues]);
    }
    line("set {} (box {} (int {}))", kCount + kFuel, number_, 4 * dice_.below(3));
    line("set {} {}", kCount + kResult, missing_);
    const uint32_t returned = names_++;
    const uint32_t left = names_++;
    line("inline_call 0 {} {} 1 1 0 {} {}; exit boundary", kCount, kResult, returned, left);
    line("label {}; label {}", left, returned);
    at();
    const std::string result = op("get {}", kResult);
    line("set {} {}", kResult, missing_);
    assign(local(), result);
  }

  // Ends

  void closeLoop() {
    const std::string left = fuel();
    const uint32_t done = names_++;
    line("jump_if {} 0 (le {} (int 0))", done, left);
    line("set {} (box {} (sub {} (int 4))); goto {}", kFuel, number_, left, kBlockSpacing);
    line("label {}; goto {}", done, 2 * kBlockSpacing);
  }

  void endRegion() {
    if (dice_.oneIn(2)) {
      line("goto {}", 3 * kBlockSpacing);
    } else {
      line("call_vm finish {} {} (context); pop_frame; return (int 1)", kResult, kCount);
    }
  }

  void endCallee() {
    if (!isPure_ && dice_.oneIn(2)) {
      const uint32_t stays = names_++;
      line("jump_if {} 0 {}", stays, condition());
      line("call_vm finish {} {} (context); inline_leave; label {}", kResult, kCount, stays);
      at();
    }
    const std::string result = value();
    line("pop_frame");
    own(result);
    std::string locals;
    for (uint32_t slot = kValues; slot < kResult; ++slot) {
      locals += op("get {}", slot) + ' ';
      line("set {} {}", slot, missing_);
    }
    line("set {} {}", kResult, result);
    giveUp(locals);
    line("inline_return (get {}); exit boundary", kResult);
  }

  const Vm& vm_;
  Dice& dice_;
  /// How many the region has so far, with those that are only called.
  uint32_t& instances_;
  const bool counts_;
  const std::string missing_;
  /// The fuel's type.
  const std::string number_;
  /// It makes no call into the VM itself.
  bool isPure_ = false;
  std::vector<Point> points_;
  std::vector<RegionBlock> blocks_;
  std::string text_;
  uint32_t offset_ = 0;
  /// For results, labels and variables.
  uint32_t names_ = 0;
};

}  // namespace

Region randomWordRegion(const Vm& vm, uint32_t seed) {
  Dice dice(seed);
  Region region{.symbolCount = kFirstWordPosition + kWordFunctions};
  for (uint32_t instances = 1; region.instances.size() < instances;) {
    InstanceWriter(vm, dice, instances).writeTo(region);
  }
  return region;
}

}  // namespace tierup::test
