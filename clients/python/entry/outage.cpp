#include "clients/python/entry/outage.h"

#include <algorithm>
#include <chrono>
#include <optional>

namespace tierup::python {
namespace {

using namespace std::chrono_literals;

/// The turns that a loop is timed over.
constexpr int32_t kTurns = 256;
/// A loop whose turns take longer does not notice being counted.
constexpr auto kQuickTurn = 1us;
/// One that ends sooner leaves it to the code after it.
constexpr auto kSoon = 4s;

std::chrono::steady_clock::time_point lastRest;

/// Nothing unless the loop is over a range, a list, a tuple, or a sequence with an index.
std::optional<int64_t> turnsLeft(const PyFrame* frame, const Function& function, int header) {
  const Instruction& test = function.bytecode[header];
  if (test.opcode != FOR_ITER) {
    return std::nullopt;
  }
  const Ref* slots = &frame->localsplus[function.locals + test.depth - kIteratorSlots];
  PyObject* iterator = objectOf(slots[0]);
  if (isWalkedByIndex(Py_TYPE(iterator))) {
    return itemsLeftIn(slots);
  }
  if (Py_IS_TYPE(iterator, &PyRangeIter_Type)) {
    return as<_PyRangeIterObject>(iterator)->len;
  }
  if (Py_IS_TYPE(iterator, &PyListIter_Type) || Py_IS_TYPE(iterator, &PyTupleIter_Type)) {
    const auto& walk = *as<SequenceIterator>(iterator);
    return walk.sequence != nullptr ? Py_SIZE(walk.sequence) - walk.index : 0;
  }
  return std::nullopt;
}

}  // namespace

bool mayRestInOutage(const PyFrame* frame, Function& function, int site, uint64_t jumps) {
  // Python code that calls it again and again is a loop, and decides for itself; or a recursion,
  // which ends. C code may go on for ever, and so may a generator.
  if (site == 0) {
    return isCalledByInterpreter(frame) && !function.isGenerator;
  }
  int32_t& countdown = function.handle->sites[site].countdown;
  const auto now = std::chrono::steady_clock::now();
  const auto [entry, isFirst] = function.lastLooks.try_emplace(site);
  Function::Look& last = entry->second;
  if (isFirst) {
    countdown = std::min(countdown, kTurns);
  } else {
    constexpr uint64_t kMostTurnsOfOthers = 4;
    const uint64_t others = jumps - std::min(jumps, last.jumps + last.turns);
    // One that has gone to rest only seems slow.
    const bool hasSlowerLoop =
        others > 0 && others <= kMostTurnsOfOthers * last.turns && lastRest < last.time;
    const auto turn = std::max<std::chrono::nanoseconds>((now - last.time) / last.turns, 1ns);
    const std::optional<int64_t> left = turnsLeft(frame, function, site);
    if (hasSlowerLoop || (turn < kQuickTurn && left && *left < kSoon / turn)) {
      function.lastLooks.erase(entry);
      countdown = 0;
      lastRest = now;
      return true;
    }
  }
  last = {now, jumps, static_cast<uint64_t>(countdown) + 1};
  return false;
}

}  // namespace tierup::python
