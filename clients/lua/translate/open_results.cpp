// Results whose number the bytecode does not give. Each usual number has a place of its own, where
// they are in registers.
#include <algorithm>
#include <map>

#include "clients/lua/translate/instructions.h"

namespace tierup::lua {

double OpenCounts::shareOf(int count) const {
  const auto entry = std::ranges::find(entries, count, &Entry::count);
  return entry != entries.end() ? entry->share : 0;
}

bool hasRoomForOpenResults(const Proto* proto, int first, int count) {
  return count <= Place::kMaxCount && first + count <= proto->maxstacksize + kSpareRegisters;
}

OpenCounts openCountsOf(const Function& function, int pc) {
  const Instruction* code = function.proto->code + pc;
  if (!takesOpenResults(*code) || function.distrusted.contains(pc) ||
      function.distrusted.contains(pc - 1)) {
    return {};
  }
  const tierup_distribution& seen = function.profile(pc).types;
  std::map<int, double> runs;
  double total = seen.other;
  for (int entry = 0; entry < TIERUP_DISTRIBUTION_SIZE && seen.counts[entry] != 0; ++entry) {
    runs[Signature{seen.keys[entry]}.openCount()] += seen.counts[entry];
    total += seen.counts[entry];
  }
  OpenCounts counts;
  for (const auto& [count, times] : runs) {
    if (hasRoomForOpenResults(function.proto, firstOpenResult(code), count)) {
      counts.entries.push_back({count, times / total});
    }
  }
  counts.isComplete = seen.other == 0 && !runs.empty() && counts.entries.size() == runs.size();
  return counts;
}

bool dispatchOnOpenCount(Tracelet& t, int pc, const std::function<Val(int)>& matches,
                         const std::function<void(int)>& provide) {
  const OpenCounts counts = openCountsOf(t.function, pc);
  for (const OpenCounts::Entry& entry : counts.entries) {
    const auto arrive = [&] {
      t.continueAt(Place::counted(pc, entry.count));
      if (provide) {
        provide(entry.count);
      }
      if (!counts.isOne()) {
        t.goTo(*t.next(), entry.share);
      }
    };
    if (counts.isComplete && &entry == &counts.entries.back()) {
      t.guard(matches(entry.count));
      arrive();
    } else {
      t.leaveIf(matches(entry.count), Likelihood::Unknown, arrive);
    }
  }
  return counts.isComplete;
}

bool dispatchOnTop(Tracelet& t, int pc) {
  return dispatchOnOpenCount(t, pc, [&](int count) {
    const Val top = t.slot(firstOpenResult(t.function.proto->code + pc)) + (count * kSlotSize);
    return equal(t.load(field::kThreadTop, t.context()), top);
  });
}

}  // namespace tierup::lua
