// One translation in the making: the instruction that it has got to, what is known of the frame's
// slots there, and the side paths that branch off it.
#pragma once

#include <functional>
#include <numeric>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "clients/sdk/translation.h"

namespace tierup::sdk {

/// A Fact is what is known of one slot, and a State is whatever else holds on the path being
/// emitted. Their defaults mean that nothing is known.
template <IsPlace Place, typename Fact = std::monostate, typename State = std::monostate>
class Tracelet : public Translation {
 public:
  /// Emits one path.
  using Path = std::function<void()>;
  /// One way to do an instruction, and the share of the runs that took it.
  struct Alternative {
    Path emit;
    double share;
  };

  Tracelet(tierup_vm* vm, Outline& outline, Place start, uint64_t count, size_t slots = 0)
      : Translation(vm, outline, start.offset(), count),
        start_(start),
        path_{start, start, std::vector<Fact>(slots), {}} {}
  virtual ~Tracelet() = default;
  Tracelet(const Tracelet&) = delete;
  Tracelet& operator=(const Tracelet&) = delete;

  /// Starts an instruction. Unless told otherwise, the translation then goes on at `next`.
  void begin(Place place, std::optional<Place> next) {
    if (std::exchange(hasBegun_, true) || place.offset() != start_.offset()) {
      at(place);
    }
    path_.here = place;
    path_.next = next;
  }
  /// From here on, an exit resumes at this place, with the slots as they are now.
  void at(Place place) { atOffset(place.offset()); }
  [[nodiscard]] Place start() const { return start_; }
  [[nodiscard]] Place here() const { return path_.here; }
  [[nodiscard]] int pc() const { return path_.here.pc; }

  /// Empty once the path has left the translation.
  [[nodiscard]] std::optional<Place> next() const { return path_.next; }
  void continueAt(Place place) { path_.next = place; }
  /// After an op that leaves the translation, such as `exit` or `return`.
  void end() { path_.next.reset(); }
  /// `part` is the share of the translation's runs that go there, if that is known.
  void goTo(Place place, std::optional<double> part = std::nullopt) {
    goToOffset(place.offset(), part);
    end();
    didGoTo(place);
  }
  /// Goes to `next`, unless the path has left already.
  void goToNext() {
    if (const std::optional<Place> place = next()) {
      goTo(*place);
    }
  }

  Fact& fact(int slot) { return path_.facts[slot]; }
  [[nodiscard]] const Fact& fact(int slot) const { return path_.facts[slot]; }
  [[nodiscard]] int slotCount() const { return static_cast<int>(path_.facts.size()); }
  /// For the slots from `first` up to, not including, `end`.
  void setFacts(int first, int end, const Fact& value = {}) {
    for (int slot = std::max(first, 0); slot < std::min(end, slotCount()); ++slot) {
      fact(slot) = value;
    }
  }
  State& state() { return path_.state; }
  [[nodiscard]] const State& state() const { return path_.state; }

  // A check that fails goes to the next alternative, or else exits. Either starts the instruction
  // again, so its checks must come before its first effect.
  void check(Val condition, Likelihood failure = Likelihood::Rare) {
    if (choice_.orElse) {
      jumpIf(!condition, *choice_.orElse, failure);
    } else {
      guard(condition);
    }
  }
  /// A check that tells this alternative from the others.
  void choose(Val condition) { check(condition, choice_.failure); }
  /// The value, known to have one of the types.
  Val checkType(Val value, uint64_t types) {
    if (!choice_.orElse) {
      return guardType(value, types);
    }
    check(isType(value, types));
    return refine(value, types);
  }

  /// Emits a side path for a true condition. If it does not leave the translation, it goes to
  /// `next`. What it learns or assigns does not change the main path's facts.
  void leaveIf(Val condition, Likelihood likelihood, const Path& body) {
    const PathState before = path_;
    when(condition, likelihood, [&] {
      body();
      goToNext();
    });
    path_ = before;
  }

  /// Tries each alternative in turn, and then `otherwise` if there is one. A lone alternative is
  /// emitted in line; any others each leave the translation. Dispatches may nest.
  void dispatch(const std::vector<Alternative>& alternatives, const Path& otherwise = nullptr) {
    if (alternatives.size() + (otherwise ? 1 : 0) == 1) {
      return otherwise ? otherwise() : alternatives[0].emit();
    }
    const PathState before = path_;
    const Choice outer = choice_;
    const auto emitAndLeave = [&](const Path& body, Choice choice) {
      path_ = before;
      choice_ = choice;
      body();
      goToNext();
    };
    double remaining = 1;
    for (const Alternative& alternative : alternatives) {
      const double part = outer.share * alternative.share;
      if (&alternative == &alternatives.back() && !otherwise) {
        emitAndLeave(alternative.emit, {outer.orElse, outer.failure, part});
        break;
      }
      const Label failed = newLabel();
      const bool isDominant = alternative.share > kDominantShare * remaining;
      emitAndLeave(alternative.emit,
                   {failed, isDominant ? Likelihood::Rare : Likelihood::Unknown, part});
      place(failed);
      remaining -= alternative.share;
    }
    if (otherwise) {
      emitAndLeave(otherwise,
                   {outer.orElse, outer.failure, outer.share * std::max(remaining, 0.0)});
    }
    choice_ = outer;
  }

  /// Dispatches to what `plan` gives for each key seen, and to `otherwise` if that leaves out
  /// anything seen. False, with nothing emitted, if `plan` gives only empty paths.
  bool dispatchOn(const tierup_distribution& seen, const std::function<Path(uint32_t key)>& plan,
                  const Path& otherwise = nullptr) {
    const double total =
        std::accumulate(std::begin(seen.counts), std::end(seen.counts), 1.0 * seen.other);
    std::vector<Alternative> alternatives;
    bool isComplete = seen.other == 0;
    for (int entry = 0; entry < TIERUP_DISTRIBUTION_SIZE && seen.counts[entry] != 0; ++entry) {
      if (Path path = plan(seen.keys[entry])) {
        alternatives.push_back({std::move(path), seen.counts[entry] / total});
      } else {
        isComplete = false;
      }
    }
    if (!alternatives.empty()) {
      dispatch(alternatives, isComplete ? nullptr : otherwise);
    }
    return !alternatives.empty();
  }

  /// The share of the instruction's runs that reach the alternative being emitted.
  [[nodiscard]] double share() const { return choice_.share; }

 private:
  static constexpr double kDominantShare = 0.9;

  struct PathState {
    Place here;
    std::optional<Place> next;
    std::vector<Fact> facts;
    State state;
  };
  struct Choice {
    std::optional<Label> orElse;
    Likelihood failure = Likelihood::Rare;
    double share = 1;
  };

  /// Called with the facts that hold at each `goto`: for a VM that states postconditions.
  virtual void didGoTo(Place /*place*/) {}

  Place start_;
  PathState path_;
  Choice choice_;
  bool hasBegun_ = false;
};

}  // namespace tierup::sdk
