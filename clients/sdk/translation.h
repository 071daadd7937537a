// What any VM's translator keeps track of: the points that its translations mention, the arcs and
// calls of the one in the making, and the order in which to make them.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "clients/sdk/emitter.h"

namespace tierup::sdk {

/// A VM's own type for an offset: an instruction, and whatever else tells its points apart.
template <typename Place>
concept IsPlace = requires(const Place place, uint32_t offset) {
  { place.pc } -> std::convertible_to<int>;
  { place.offset() } -> std::same_as<uint32_t>;
  { Place::fromOffset(offset) } -> std::same_as<Place>;
};

/// The offsets that a function's translations mention, and those still to be translated.
class Outline {
 public:
  void mention(uint32_t offset) { points_.insert(offset); }
  void reach(uint32_t offset) {
    mention(offset);
    if (reached_.insert(offset).second) {
      waiting_.insert(offset);
    }
  }
  /// Lowest first, so that the same profile gives the same message however it came about.
  std::optional<uint32_t> takeNext() {
    return waiting_.empty() ? std::nullopt
                            : std::optional(waiting_.extract(waiting_.begin()).value());
  }
  [[nodiscard]] const std::set<uint32_t>& points() const { return points_; }

 private:
  std::set<uint32_t> points_;
  std::set<uint32_t> reached_;
  std::set<uint32_t> waiting_;
};

/// What the interpreter needs in order to resume at an offset.
struct ResumePoint {
  void setLive(uint32_t local) {
    live.resize(std::max<size_t>(live.size(), (local / 8) + 1));
    live[local / 8] |= 1U << (local % 8);
  }
  /// For the locals from `first` up to, not including, `end`.
  void setLive(uint32_t first, uint32_t end) {
    for (uint32_t local = first; local < end; ++local) {
      setLive(local);
    }
  }

  std::vector<uint8_t> live;
  uint32_t stackDepth = 0;
};

/// Follows a function's last translation. `pointAt(offset)` gives a ResumePoint.
template <typename PointAt>
void endFunction(tierup_vm* vm, const Outline& outline, const tierup_shape& shape,
                 const PointAt& pointAt) {
  for (const uint32_t offset : outline.points()) {
    const ResumePoint point = pointAt(offset);
    tierup_add_point(vm, offset, point.live.data(), point.live.size(), point.stackDepth);
  }
  tierup_end_function(vm, &shape);
}

class Translation : public Emitter {
 public:
  Translation(tierup_vm* vm, Outline& outline, uint32_t offset, uint64_t count)
      : Emitter(tierup_current_body(vm)),
        vm_(vm),
        outline_(outline),
        start_(offset),
        count_(count) {
    outline_.mention(offset);
  }

  void atOffset(uint32_t offset) {
    outline_.mention(offset);
    emit(Opcode::At, {offset});
  }
  /// `share` is the part of this translation's runs that go there, if that is known.
  void goToOffset(uint32_t offset, std::optional<double> share) {
    outline_.reach(offset);
    emit(Opcode::Goto, {offset});
    if (share && std::ranges::count(arcs_, offset, &tierup_arc::target) == 0) {
      arcs_.push_back({offset, runs(*share)});
    }
  }
  /// Notes an `inline_call` or `inline_tail` that this share of the runs reach.
  void countCall(double share) { callCounts_.push_back(runs(share)); }

  void submit(std::span<const tierup_precondition> preconditions = {},
              std::span<const tierup_postcondition> postconditions = {}) {
    const tierup_translation translation{start_,
                                         count_,
                                         preconditions.data(),
                                         preconditions.size(),
                                         postconditions.data(),
                                         postconditions.size(),
                                         arcs_.data(),
                                         arcs_.size(),
                                         callCounts_.data(),
                                         callCounts_.size()};
    tierup_add_translation(vm_, &translation);
  }

 private:
  [[nodiscard]] uint64_t runs(double share) const {
    return static_cast<uint64_t>(std::llround(static_cast<double>(count_) * share));
  }

  tierup_vm* vm_;
  Outline& outline_;
  uint32_t start_;
  uint64_t count_;
  std::vector<tierup_arc> arcs_;
  std::vector<uint64_t> callCounts_;
};

/// The share of an instruction's runs that took its jump.
inline double jumpShare(const tierup_profile& profile) {
  return profile.count == 0 ? 0.5 : std::min(1.0, 1.0 * profile.taken / profile.count);
}

inline uint64_t fingerprintOf(std::initializer_list<std::string_view> parts) {
  uint64_t hash = 0;
  for (const std::string_view part : parts) {
    hash = (hash * 31) + std::hash<std::string_view>()(part);
  }
  return hash;
}

/// For `transfer` of tierup_warm_start: a set of instructions.
inline void transferSet(tierup_note* note, std::set<int>& members) {
  std::vector<uint32_t> numbers(members.begin(), members.end());
  members.clear();
  // Each is one more than its instruction, and 0 ends them.
  for (size_t n = 0;; ++n) {
    uint32_t number = n < numbers.size() ? numbers[n] + 1 : 0;
    tierup_note_number(note, &number);
    if (number == 0) {
      return;
    }
    members.insert(static_cast<int>(number - 1));
  }
}

/// Helper.Role of tierup.proto.
enum Role : uint8_t { kPlain, kNeedsFrames, kAllocates, kProjects, kBarrier };

template <typename... Classes>
constexpr uint64_t classes(Classes... members) {
  return ((uint64_t{1} << members) | ... | 0);
}

template <typename CFunction>
void* addressOf(CFunction* function) {
  return reinterpret_cast<void*>(function);
}
inline void* addressOf(std::nullptr_t) { return nullptr; }

/// Adds the next helper; a routine if it has a body.
inline void addHelper(tierup_vm* vm, const tierup_helper& helper,
                      void (*emitBody)(Emitter&) = nullptr) {
  if (emitBody != nullptr) {
    Emitter emitter(tierup_current_body(vm));
    emitBody(emitter);
  }
  tierup_add_helper(vm, &helper);
}

}  // namespace tierup::sdk
