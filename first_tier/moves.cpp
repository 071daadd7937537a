#include "first_tier/moves.h"

#include <algorithm>
#include <span>
#include <utility>

namespace tierup::first_tier {

void sequence(Moves& moves, Register spare) {
  std::erase_if(moves, [](const Move& move) { return move.to == move.from; });
  for (size_t done = 0; done < moves.size();) {
    const size_t before = done;
    for (size_t i = done; i < moves.size(); ++i) {
      const std::span waiting = std::span(moves).subspan(done);
      if (std::ranges::find(waiting, moves[i].to, &Move::from) == waiting.end()) {
        std::swap(moves[done++], moves[i]);
      }
    }
    if (done == before) {
      // Only cycles are left, in which each place is read once.
      const Move aside{Location::of(spare), std::exchange(moves[done].from, Location::of(spare))};
      moves.insert(moves.begin() + static_cast<ptrdiff_t>(done++), aside);
    }
  }
}

}  // namespace tierup::first_tier
