#include "first_tier/allocator.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace tierup::first_tier {
namespace {

using lir::Type;

constexpr uint32_t kUnsettled = UINT32_MAX;
constexpr Register kNoHome = UINT8_MAX;
/// The registers of a class that a loop gets for its own values.
constexpr int kLeftForLoop = 4;

Register firstOf(RegisterSet set) { return static_cast<Register>(std::countr_zero(set)); }
bool has(RegisterSet set, Register name) { return name != kNoHome && (set & setOf(name)) != 0; }

void forEach(RegisterSet set, const auto& visit) {
  for (; set != 0; set &= set - 1) {
    visit(firstOf(set));
  }
}

}  // namespace

void Allocator::State::put(Register name, Value value, bool isSaved) {
  values[name] = value;
  held |= setOf(name);
  saved = isSaved ? saved | setOf(name) : saved & ~setOf(name);
}

Allocator::Allocator(const lir::Function& function, const Lifetimes& lifetimes,
                     const Machine& machine, uint32_t argumentBytes,
                     std::function<void(const Move&)> emit)
    : function_(function),
      lifetimes_(lifetimes),
      machine_(machine),
      emit_(std::move(emit)),
      slots_(lifetimes, function.instrs.size(), argumentBytes),
      entryStates_(function.blocks.size(), kUnsettled),
      liveUntil_(function.instrs.size()),
      homes_(function.instrs.size(), kNoHome) {
  states_.reserve(function.order.size());
  State& entry = states_.emplace_back();
  entryStates_[0] = 0;
  for (size_t i = 0; i < function.blocks[0].phis.size(); ++i) {
    entry.put(machine.arguments[i], function.blocks[0].phis[i], false);
  }
}

void Allocator::enter(uint32_t block) {
  const Interval extent = lifetimes_.extentOf(block);
  position_ = extent.from;
  isCold_ = function_.blocks[block].isCold;
  std::erase_if(loops_, [&](const Interval& loop) { return loop.to < position_; });
  if (const Position end = lifetimes_.loopEnd(block); end != 0) {
    loops_.push_back({position_, end});
  }
  state_ = states_[entryStates_[block]];
  forEach(state_.held, [&](Register name) { homes_[index(state_.values[name])] = name; });

  lifetimes_.forEachUse(block, [&](Value value, Position position, bool) {
    liveUntil_[index(value)] = std::max(liveUntil_[index(value)], position);
  });
  for (const lir::Edge& edge : function_.blocks[block].edges()) {
    for (const uint32_t value : lifetimes_.liveIn(edge.to)) {
      liveUntil_[value] = extent.to + 1;
    }
  }
}

void Allocator::advance() {
  position_ += 2;
  locked_ = 0;
}

// Within an instruction

std::optional<Register> Allocator::registerOf(Value value) const {
  const Register home = homes_[index(value)];
  return has(state_.held, home) && state_.values[home] == value ? std::optional(home)
                                                                : std::nullopt;
}

Location Allocator::find(Value value) {
  if (const lir::Instr& instr = function_[value]; instr.isInNoBlock()) {
    return {instr.op == lir::Op::Constant ? Location::Kind::Constant : Location::Kind::Import,
            instr.number};
  }
  const std::optional<Register> name = registerOf(value);
  return name ? Location::of(*name) : slotOf(value);
}

Location Allocator::locate(Value value) {
  const Location place = find(value);
  locked_ |= place.isRegister() ? setOf(place.name()) : 0;
  return place;
}

Register Allocator::use(Value value, Type type) {
  const Location place = locate(value);
  if (place.isRegister()) {
    return place.name();
  }
  const Register name = take(value, type, locked_, position_);
  emit_({Location::of(name), place});
  return function_[value].isInNoBlock() ? name : bind(name, value, true);
}

Register Allocator::define(Value result) {
  const RegisterSet kept = locked_ & liveAt(position_ + 1);
  return bind(take(result, function_[result].type, kept, position_ + 1), result, false);
}

Register Allocator::defineOver(Value result, Value operand) {
  const Location from = locate(operand);
  if (diesInRegister(operand)) {
    return bind(from.name(), result, false);
  }
  const Register name = take(result, function_[result].type, locked_, position_);
  emit_({Location::of(name), from});
  return bind(name, result, false);
}

void Allocator::reserve(Register name) {
  locked_ |= setOf(name);
  if (has(liveAt(position_), name)) {
    const Value value = state_.values[name];
    const Register other = take(value, function_[value].type, locked_, position_);
    emit_({Location::of(other), Location::of(name)});
    bind(other, value, has(state_.saved, name));
  }
  state_.held &= ~setOf(name);
}

bool Allocator::diesInRegister(Value value) const {
  return registerOf(value) && liveUntil_[index(value)] <= position_;
}

void Allocator::prepareCall(Moves& arguments) {
  const RegisterSet live = liveAt(position_ + 1);
  // A cold path adds no register to those that every run must push.
  RegisterSet free = machine_.preserved & ~live & (isCold_ ? everUsed_ : ~RegisterSet{0});
  state_.held = live & machine_.preserved;
  for (RegisterSet exposed = live & ~machine_.preserved; exposed != 0;) {
    Register next = firstOf(exposed);
    if (free != 0) {
      forEach(exposed, [&](Register name) {
        next = nextUse(state_.values[name]) < nextUse(state_.values[next]) ? name : next;
      });
    }
    exposed &= ~setOf(next);
    const Value value = state_.values[next];
    const RegisterSet refuges = free & classOf(function_[value].type);
    const bool isSaved = has(state_.saved, next);
    if (refuges != 0 && (isCold_ ? !isSaved : nextUse(value) < lifetimes_.warmEnd())) {
      const Register refuge = bind(choose(refuges, true), value, isSaved);
      free &= ~setOf(refuge);
      arguments.push_back({Location::of(refuge), Location::of(next)});
    } else if (!isSaved) {
      arguments.push_back({slotOf(value), Location::of(next)});
    }
  }
  sequence(arguments, machine_.spare);
  std::ranges::for_each(arguments, std::ref(emit_));
}

// Choosing registers

RegisterSet Allocator::liveAt(Position position) const {
  RegisterSet live = 0;
  forEach(state_.held, [&](Register name) {
    live |= RegisterSet{liveUntil_[index(state_.values[name])] >= position} << name;
  });
  return live;
}

Position Allocator::nextUse(Value value) const {
  const std::span<const Position> uses = lifetimes_.usesInRegister(value);
  const auto later = std::ranges::lower_bound(uses, position_);
  Position next = later == uses.end() ? kNever : *later;
  // A value from outside a loop is used again in its next turn.
  const Position born = lifetimes_.extentOf(function_[value].block).from;
  for (const Interval& loop : loops_) {
    if (later != uses.begin() && born < loop.from && later[-1] > loop.from) {
      next = std::min(next, loop.to);
    }
  }
  return next;
}

bool Allocator::isUsedWithin(Value value, Interval interval) const {
  const std::span<const Position> uses = lifetimes_.usesInRegister(value);
  const auto first = std::ranges::lower_bound(uses, interval.from);
  return first != uses.end() && *first <= interval.to;
}

bool Allocator::outlivesCall(Value value, Position after) const {
  const Position call = lifetimes_.nextWarmCall(after);
  return call != kNever && isUsedWithin(value, {call + 1, lifetimes_.warmEnd()});
}

Register Allocator::choose(RegisterSet free, bool mustSurvive) {
  const RegisterSet fitting = free & (mustSurvive ? machine_.preserved : ~machine_.preserved);
  free = fitting != 0 ? fitting : free;
  const RegisterSet paidFor = free & (everUsed_ | ~machine_.preserved);
  const Register name = firstOf(paidFor != 0 ? paidFor : free);
  everUsed_ |= setOf(name);
  return name;
}

Register Allocator::take(Value value, Type type, RegisterSet kept, Position from) {
  RegisterSet candidates = classOf(type) & ~kept;
  candidates &= isCold_ ? everUsed_ | ~machine_.preserved : candidates;
  Register name = homes_[index(value)];
  if (const RegisterSet free = candidates & ~liveAt(from); free == 0) {
    Position farthest = 0;
    forEach(candidates, [&](Register each) {
      if (const Position next = nextUse(state_.values[each]); next >= farthest) {
        farthest = next;
        name = each;
      }
    });
    evict(name);
  } else if (!has(free, name)) {
    name = choose(free, outlivesCall(value, position_));
  }
  state_.held &= ~setOf(name);
  locked_ |= setOf(name);
  return name;
}

void Allocator::evict(Register name) {
  if (!has(state_.saved, name)) {
    emit_({slotOf(state_.values[name]), Location::of(name)});
  }
}

Register Allocator::bind(Register name, Value value, bool isSaved) {
  state_.put(name, value, isSaved);
  homes_[index(value)] = name;
  return name;
}

// Edges

Moves Allocator::cross(const lir::Edge& edge) {
  if (entryStates_[edge.to] == kUnsettled) {
    entryStates_[edge.to] = static_cast<uint32_t>(states_.size());
    states_.push_back(settle(edge));
  }
  const State& target = states_[entryStates_[edge.to]];
  const std::vector<Value>& phis = function_.blocks[edge.to].phis;
  Moves moves;
  const auto move = [&](Location to, Location from) {
    if (to != from) {
      moves.push_back({to, from});
    }
  };
  RegisterSet needsSaving = state_.held & ~state_.saved;
  std::vector<bool> isPhiHeld(phis.size());
  forEach(target.held, [&](Register name) {
    Value value = target.values[name];
    if (const lir::Instr& phi = function_[value]; phi.op == lir::Op::Phi && phi.block == edge.to) {
      isPhiHeld[phi.number] = true;
      value = edge.arguments[phi.number];
    } else if (const auto current = registerOf(value); current && !has(target.saved, name)) {
      needsSaving &= ~setOf(*current);
    }
    move(Location::of(name), find(value));
  });
  forEach(needsSaving, [&](Register name) {
    if (lifetimes_.isLiveIn(edge.to, state_.values[name])) {
      move(slotOf(state_.values[name]), Location::of(name));
    }
  });
  for (size_t i = 0; i < phis.size(); ++i) {
    if (!isPhiHeld[i]) {
      move(slotOf(phis[i]), find(edge.arguments[i]));
    }
  }
  sequence(moves, machine_.spare);
  return moves;
}

bool Allocator::areHarmless(const Moves& moves) const {
  const RegisterSet live = liveAt(position_ + 1);
  return std::ranges::all_of(
      moves, [&](const Move& move) { return move.to.isRegister() && !has(live, move.to.name()); });
}

Allocator::State Allocator::settle(const lir::Edge& edge) {
  const Interval loop{lifetimes_.extentOf(edge.to).from, lifetimes_.loopEnd(edge.to)};
  const bool loopCalls = lifetimes_.nextWarmCall(loop.from) < loop.to;
  State state = state_;
  forEach(state.held, [&](Register name) {
    const Value value = state.values[name];
    // What a loop's calls would save in each turn is saved before it.
    if (!lifetimes_.isLiveIn(edge.to, value) ||
        (loopCalls && !(has(machine_.preserved, name) && isUsedWithin(value, loop)))) {
      state.held &= ~setOf(name);
    }
  });
  if (loop.to != 0) {
    for (const RegisterSet kind : {machine_.integers, machine_.floats}) {
      forEach(state.held & kind, [&](Register name) {
        const auto wanted = kLeftForLoop + std::ssize(edge.arguments);
        if (std::popcount(kind & ~state.held) < wanted && !isUsedWithin(state.values[name], loop)) {
          state.held &= ~setOf(name);
        }
      });
    }
  }
  settlePhis(edge, state);
  if (loop.to != 0) {
    loadForLoop(edge.to, state);
  }
  return state;
}

void Allocator::settlePhis(const lir::Edge& edge, State& state) {
  const lir::Block& block = function_.blocks[edge.to];
  const Interval loop{lifetimes_.extentOf(edge.to).from, lifetimes_.loopEnd(edge.to)};
  for (const Value phi : block.phis) {
    const RegisterSet free = classOf(function_[phi].type) & ~state.held;
    const std::optional<Register> source = registerOf(edge.arguments[function_[phi].number]);
    const bool mustSurvive = outlivesCall(phi, loop.from);
    Register name = source.value_or(kNoHome);
    if (!has(free, name) || (loop.to != 0 && mustSurvive)) {
      if (free == 0 || (!source && lifetimes_.usesInRegister(phi).empty())) {
        continue;
      }
      // The registers of the other arguments are kept for their own phis.
      const RegisterSet unclaimed = free & ~liveAt(position_ + 1);
      name = choose(unclaimed != 0 ? unclaimed : free, mustSurvive);
    }
    state.put(name, phi, false);
    for (const uint32_t from : block.predecessors) {
      const Value argument =
          function_.blocks[from].edgeTo(edge.to).arguments[function_[phi].number];
      if (Register& home = homes_[index(argument)];
          home == kNoHome && !function_[argument].isInNoBlock()) {
        home = name;
      }
    }
  }
}

void Allocator::loadForLoop(uint32_t header, State& state) {
  const Interval loop{lifetimes_.extentOf(header).from, lifetimes_.loopEnd(header)};
  const bool loopCalls = lifetimes_.nextWarmCall(loop.from) < loop.to;
  for (const uint32_t number : lifetimes_.liveIn(header)) {
    const Value value{number};
    const RegisterSet free = classOf(function_[value].type) & ~state.held;
    const std::optional<Register> current = registerOf(value);
    const bool isHeld = current && has(state.held, *current) && state.values[*current] == value;
    const bool hasRoom =
        loopCalls ? (free & machine_.preserved) != 0 : std::popcount(free) > kLeftForLoop;
    if (!isHeld && hasRoom && isUsedWithin(value, loop)) {
      state.put(choose(free, loopCalls), value, true);
    }
  }
}

}  // namespace tierup::first_tier
