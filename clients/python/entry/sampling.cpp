#include "clients/python/entry/sampling.h"

#include <algorithm>

#include "clients/python/profile/observation.h"
#include "clients/python/vm/bytecode.h"
#include "clients/sdk/tierup.h"

#include <internal/pycore_opcode_metadata.h>

namespace tierup::python {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

constexpr uint32_t kEventsPerSample = 16;
constexpr int kSleepFactor = 31;
constexpr nanoseconds kLongestSleep = 400ms;
/// A site with a quicker sample is among the hottest, so it should have its code soon.
constexpr nanoseconds kShortestSample = 32us;
/// The mean delay of the clock that ends a sleep.
constexpr nanoseconds kLateness = 2ms;
constexpr int64_t kMostMissed = 1024;

struct Tally {
  uint32_t key;
  /// With those that it has missed.
  uint32_t hits;
  /// The events of the sample in progress.
  uint16_t events;
  /// The last period in which it completed a sample.
  uint32_t period;
  nanoseconds start;
};

/// Two sites that share an entry only stay awake.
std::array<Tally, 4096> tallies;

/// A program with few lukewarm sites has little to save, and should have its code soon.
class Crowd {
 public:
  bool isLargeWith(Tally& tally, nanoseconds now) {
    constexpr nanoseconds kPeriod = 64ms;
    constexpr int kFewest = 16;
    const auto period = static_cast<uint32_t>(now / kPeriod);
    if (period != period_) {
      before_ = period == period_ + 1 ? size_ : 0;
      size_ = 0;
      period_ = period;
    }
    size_ += std::exchange(tally.period, period) != period ? 1 : 0;
    return std::max(size_, before_) >= kFewest;
  }

 private:
  uint32_t period_ = 0;
  /// How many sites have completed a sample in this period, and in the one before.
  int size_ = 0;
  int before_ = 0;
} crowd;

uint32_t keyOf(const PyCodeObject* code, int unit) {
  constexpr uint32_t kOdd = 0x9E3779B1;
  return code->co_version + (unit * kOdd);
}

/// Whether the loop has been short in most of its function's calls.
bool hasFewTurns(Event event, const Tally& loop) {
  constexpr uint32_t kMostTurns = 32;
  const uint32_t key = keyOf(event.code, event.code->_co_firsttraceable);
  const Tally& entry = tallies[key % tallies.size()];
  return entry.key == key && entry.hits >= kEventsPerSample && loop.hits / kMostTurns < entry.hits;
}

/// Whether the loop at hand walks a container, and is usually short or has little of it left.
bool endsSoon(Event event, const PyFrame* frame, const Tally& loop, nanoseconds turn) {
  constexpr nanoseconds kSoon = 20ms;
  if (unspecialised(_PyCode_CODE(event.code)[event.target]) != FOR_ITER) {
    return false;
  }
  const Ref* slots = frame->stackpointer - kIteratorSlots;
  PyObject* iterator = objectOf(slots[0]);
  if (isWalkedByIndex(Py_TYPE(iterator))) {
    return hasFewTurns(event, loop) || itemsLeftIn(slots) < kSoon / turn;
  }
  iterator = kindOf(iterator) == Kind::Enumerate ? as<Enumerate>(iterator)->iterator : iterator;
  const ExceptionAside aside;
  return walksContainer(kindOf(iterator)) &&
         (hasFewTurns(event, loop) || PyObject_LengthHint(iterator, 0) < kSoon / turn);
}

/// Whether C has called the function for one instruction of its caller, as it does a property, an
/// operator or a constructor. A builtin such as `map` may go on calling for ever.
bool isCalledForInstruction(PyFrame* frame) {
  PyFrame* caller = frame->previous->previous;
  if (caller == nullptr || caller->owner >= FRAME_OWNED_BY_INTERPRETER) {
    return false;
  }
  const PyObject* name = _PyFrame_GetCode(frame)->co_name;
  constexpr auto kSteps = std::to_array<int>(
      {LOAD_ATTR, STORE_ATTR, BINARY_OP, STORE_SUBSCR, COMPARE_OP, CONTAINS_OP, TO_BOOL, GET_ITER});
  return name == &_Py_ID(__init__) || name == &_Py_ID(__new__) || name == &_Py_ID(__len__) ||
         std::ranges::count(kSteps, opcodeOf(caller)) != 0;
}

bool maySleep(Event event, const Tally& tally, nanoseconds interval) {
  constexpr int kLongestCycle = 3;
  PyFrame* frame = holderOfLock()->current_frame;
  if (event.isJump()) {
    return endsSoon(event, frame, tally, interval);
  }
  return (isCalledByInterpreter(frame) || isCalledForInstruction(frame)) &&
         !isRecursion(frame, kLongestCycle);
}

[[gnu::noinline]] Sample completeSample(Event event, Tally& tally) {
  static const bool kFollowsClock = tierup_has_budget();
  const nanoseconds now = preciseTime();
  const nanoseconds length = now - std::exchange(tally.start, now);
  tally.events = 0;
  if (!kFollowsClock || !crowd.isLargeWith(tally, now) || length < kShortestSample ||
      !maySleep(event, tally, length / kEventsPerSample)) {
    return {};
  }
  const nanoseconds duration = std::min(kSleepFactor * length, kLongestSleep);
  const auto missed = static_cast<int32_t>(
      std::min<int64_t>(kEventsPerSample * (duration + kLateness) / length, kMostMissed));
  tally.hits += missed;
  // Timing the next sample from its first hit would overrate a site that runs in bursts.
  return {missed, sleep(event, duration, &tally.start)};
}

}  // namespace

Sample sample(Event event) {
  const uint32_t key = keyOf(event.code, event.unit);
  Tally& tally = tallies[key % tallies.size()];
  if (tally.key != key) {
    tally = {.key = key, .start = preciseTime()};
  }
  ++tally.hits;
  return ++tally.events < kEventsPerSample ? Sample() : completeSample(event, tally);
}

}  // namespace tierup::python
