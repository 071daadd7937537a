// The skeleton of a VM's translator: which places of a function get translations, and where each
// translation ends. A VM derives from it, and calls `run` from its `translate` callback.
#pragma once

#include <optional>

#include "clients/sdk/distrusted.h"
#include "clients/sdk/tracelet.h"

namespace tierup::sdk {

/// A function has a site and a profile for each instruction, and Place::pc is its number.
template <IsPlace Place>
class Translator {
 public:
  Translator(tierup_vm* vm, const tierup_function& function, int instructions,
             const Distrusted& distrusted)
      : vm_(vm), function_(function), instructions_(instructions), distrusted_(distrusted) {}
  virtual ~Translator() = default;
  Translator(const Translator&) = delete;
  Translator& operator=(const Translator&) = delete;

  /// Describes all that can be reached from the shape's entry and from the sites that want code.
  void run(const tierup_shape& shape) {
    outline_.reach(shape.entry);
    for (int pc = 0; pc < instructions_; ++pc) {
      if (isRequested(pc)) {
        outline_.reach(entryAt(pc).offset());
      }
    }
    while (const std::optional<uint32_t> offset = outline_.takeNext()) {
      const Place place = placeAt(*offset);
      if (isRequested(place.pc) || isWorthTranslating(place.pc)) {
        translateAt(place);
      }
    }
    endFunction(vm_, outline_, shape, [&](uint32_t offset) { return pointAt(placeAt(offset)); });
  }

 protected:
  /// What `plainSuccessor` gives for an instruction that ends the run, as a return does.
  static constexpr int kNoSuccessor = -1;

  /// Submits the translation that starts here, or a chain of them.
  virtual void translateAt(Place place) = 0;
  [[nodiscard]] virtual ResumePoint pointAt(Place place) const = 0;
  /// For a VM whose offsets alone do not give the instruction.
  [[nodiscard]] virtual Place placeAt(uint32_t offset) const { return Place::fromOffset(offset); }
  /// Where a region that is entered at this instruction's site starts.
  [[nodiscard]] virtual Place entryAt(int pc) const { return Place{pc}; }
  /// Whether a jump leads here.
  [[nodiscard]] virtual bool isLeader(int /*pc*/) const { return true; }
  /// How often the instruction ran.
  [[nodiscard]] virtual uint64_t countAt(int pc) const { return function_.profile[pc].count; }
  /// If the instruction can be translated with no profile, the one that runs after it.
  [[nodiscard]] virtual std::optional<int> plainSuccessor(int /*pc*/) const { return std::nullopt; }

  /// Code that never ran is translated only if it needs no profile, and soon returns or joins code
  /// that did run. That saves a recompile for the tail of a loop, or a default value.
  [[nodiscard]] virtual bool isWorthTranslating(int pc) const {
    for (int length = 0; countAt(pc) == 0 && !distrusted_.contains(pc); ++length) {
      const std::optional<int> next =
          length < kLongestUnseenRun ? plainSuccessor(pc) : std::nullopt;
      if (!next || *next == kNoSuccessor) {
        return next.has_value();
      }
      pc = *next;
    }
    return true;
  }

  /// Calls `translateInstruction(place)`, which calls the tracelet's `begin`, for one place after
  /// another. Stops when the tracelet has left, or has reached the start of another.
  template <typename Fact, typename State, typename TranslateInstruction>
  void extend(Tracelet<Place, Fact, State>& tracelet,
              const TranslateInstruction& translateInstruction) const {
    for (int length = 0; const std::optional<Place> place = tracelet.next(); ++length) {
      if (length > 0 && (length >= kLongestTracelet || startsTranslation(place->pc))) {
        tracelet.goTo(*place);
      } else {
        translateInstruction(*place);
      }
    }
  }

  Outline& outline() { return outline_; }

 private:
  /// Bounds what is guarded ahead of its use.
  static constexpr int kLongestTracelet = 64;
  static constexpr int kLongestUnseenRun = 8;

  [[nodiscard]] bool isRequested(int pc) const { return function_.sites[pc].is_entry; }
  [[nodiscard]] bool startsTranslation(int pc) const {
    return isLeader(pc) || isRequested(pc) || distrusted_.contains(pc) || !isWorthTranslating(pc);
  }

  tierup_vm* vm_;
  const tierup_function& function_;
  int instructions_;
  const Distrusted& distrusted_;
  Outline outline_;
};

}  // namespace tierup::sdk
