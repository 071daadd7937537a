#include "hir/builder/path.h"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

#include "hir/analysis/patterns.h"
#include "hir/builder/fold.h"
#include "hir/frames/raw_writes.h"

namespace tierup::hir {

const Point& Activation::pointAt(uint32_t offset) const {
  const auto point = std::ranges::lower_bound(shape->points, offset, {}, &Point::offset);
  if (point == shape->points.end() || point->offset != offset) {
    throw std::runtime_error("a function has no point at offset " + std::to_string(offset));
  }
  return *point;
}

bool Activation::isLive(const Point& point, uint32_t slot) const {
  if (slot < frame.base) {
    return false;
  }
  const uint32_t local = slot - frame.base;
  return local >= shape->locals ? local - shape->locals < point.stackDepth
                                : std::ranges::binary_search(point.liveLocals, local);
}

ValueId Path::emit(Opcode opcode, Immediates immediates, std::vector<ValueId> operands) {
  if (!isOpen()) {
    return kNoValue;
  }
  Instr instr = makeInstr(*graph_, opcode, immediates, std::move(operands));
  if (opcode == Opcode::Poll || opcode == Opcode::Release || opcode == Opcode::Drop ||
      opcode == Opcode::Settle) {
    instr.state = makeState(Listed::All);
  } else if (info(opcode).has(op_flags::EXITS)) {
    if (at_.exitState == kNoValue) {
      at_.exitState = makeState(Listed::Unwritten);
    }
    instr.state = at_.exitState;
  }
  const ValueId id = appendFolded(*graph_, block_, std::move(instr));
  if (info(opcode).has(op_flags::ENDS)) {
    block_ = kNoBlock;
  }
  return id;
}

void Path::guard(ExitKind kind, ValueId condition) {
  const std::optional<int64_t> known = literalOf(*graph_, condition);
  if (!known) {
    emit(Opcode::Guard, {static_cast<int64_t>(kind)}, {condition});
  } else if (*known == 0) {
    exit(kind);
  }
}

ValueId Path::narrow(Opcode opcode, TypeSet type, ValueId value) {
  if (!isOpen()) {
    return kNoValue;
  }
  const TypeSet known = (*graph_)[value].type;
  if ((known & ~type) == 0) {
    return value;
  }
  if ((known & type) == 0) {
    if (opcode == Opcode::GuardType) {
      exit(ExitKind::Speculation);
    } else {
      emit(Opcode::Unreachable);
    }
    return kNoValue;
  }
  const ValueId narrowed = emit(opcode, {static_cast<int64_t>(type)}, {value});
  for (SlotMap* map : {&slots_, &variables_}) {
    for (Binding& binding : *map) {
      binding.value = binding.value == value ? narrowed : binding.value;
    }
  }
  return narrowed;
}

ValueId Path::callVm(int64_t helper, uint32_t first, uint32_t end, std::vector<ValueId> arguments) {
  if (!isOpen()) {
    return kNoValue;
  }
  for (const Binding& binding : slots_) {
    if (binding.isWritten && at_.slots.find(binding.slot) == nullptr) {
      at_.slots.bind(binding);  // It was loaded after the `at`.
    }
  }
  const ValueId state = makeState(Listed::All);
  const ValueId result =
      append(*graph_, block_,
             makeInstr(*graph_, Opcode::CallVm, {helper, slotOf(first), slotOf(end)},
                       std::move(arguments), state));

  // From here on no exit lists what the call wrote, whatever the optimizer makes of the values:
  // the VM may have edited those slots, or moved them.
  const auto survives = [&](uint32_t slot) { return slot < slotOf(first) || slot >= slotOf(end); };
  slots_.keepIf(survives);
  at_.slots.keepIf(survives);
  at_.exitState = kNoValue;
  for (Binding& binding : at_.slots) {
    binding.isWritten = true;
  }
  for (Binding& binding : slots_) {
    const Binding* written = at_.slots.find(binding.slot);
    binding.isWritten = written != nullptr &&
                        modelValue(*graph_, written->value) == modelValue(*graph_, binding.value);
  }
  callersAreWritten_ = true;
  return result;
}

void Path::store(Immediates immediates, ValueId address, ValueId value) {
  // A store through `slot_address` does not change what a live local is, so keep that elsewhere.
  const SlotRange range = storedSlots(*graph_, immediates, address);
  for (uint32_t slot = range.first; range.isExact && slot < range.end; ++slot) {
    if (!isLive(slot)) {
      continue;
    }
    const Binding* current = slots_.find(slot);
    const Binding* earlier = at_.slots.find(slot);
    const ValueId inMemory = current != nullptr && earlier != nullptr ? kNoValue : load(slot);
    slots_.bind({slot, current != nullptr ? current->value : inMemory});
    at_.slots.bind({slot, earlier != nullptr ? earlier->value : inMemory});
    at_.exitState = kNoValue;
  }
  emit(Opcode::Store, immediates, {address, value});
}

void Path::moveTo(uint32_t offset) {
  const Point& point = activation_->pointAt(offset);
  slots_.keepIf([&](uint32_t slot) { return activation_->isLive(point, slot); });
  depth_ = point.stackDepth;
  if (at_.point != &point || at_.slots != slots_) {
    restartBoundary(&point);
  }
}

void Path::restartBoundary(const Point* point) {
  at_ = {point, slots_};
  at_.slots.keepIf([&](uint32_t slot) { return isLive(slot); });
}

ValueId Path::get(uint32_t local) {
  const uint32_t slot = slotOf(local);
  if (const Binding* binding = slots_.find(slot)) {
    return binding->value;
  }
  const ValueId value = load(slot);
  // One that is not live may be written through a pointer before the next `get`.
  if (isLive(slot)) {
    slots_.bind({slot, value, true});
  }
  return value;
}

ValueId Path::read(uint32_t variable) const {
  const Binding* binding = variables_.find(variable);
  return binding != nullptr ? binding->value : kNoValue;
}

const Path::Boundary& Path::boundary() const {
  if (at_.point == nullptr) {
    throw std::runtime_error(
        "a body needs an `at` after a label that paths from different instructions reach");
  }
  return at_;
}

ValueId Path::makeState(Listed listed) {
  StateLayout layout{.frames = activation_->callers};
  layout.frames.push_back(activation_->frame);
  layout.frames.back().offset = boundary().point->offset;
  std::vector<ValueId> operands;
  const auto add = [&](const SlotMap& slots, bool areWritten) {
    for (const Binding& binding : slots) {
      if (listed == Listed::All || !(areWritten || binding.isWritten)) {
        layout.slots.push_back(binding.slot);
        operands.push_back(binding.value);
      }
    }
  };
  add(activation_->callerSlots, callersAreWritten_);
  add(at_.slots, false);
  for (uint32_t depth = 1; const ValueId closure : activation_->closures) {
    layout.slots.push_back(blob::kClosureSlots + depth++);
    operands.push_back(closure);
  }
  graph_->layouts.push_back(std::move(layout));
  return emit(Opcode::State, {std::ssize(graph_->layouts) - 1}, std::move(operands));
}

Activation Path::calleeFrame(uint32_t baseLocal, int64_t word) const {
  Activation callee{.frame = {.base = slotOf(baseLocal), .word = word},
                    .callers = activation_->callers,
                    .callerSlots = activation_->callerSlots,
                    .closures = activation_->closures};
  if (callee.frame.base >= blob::kClosureSlots / 2) {
    throw std::runtime_error("the inlined frames have too many slots");
  }
  callee.callers.push_back(activation_->frame);
  callee.callers.back().offset = boundary().point->offset;
  for (Binding& binding : callee.callerSlots) {
    binding.isWritten = binding.isWritten || callersAreWritten_;
  }
  for (const Binding& binding : slots_) {
    if (binding.slot < callee.frame.base && isLive(binding.slot)) {
      callee.callerSlots.bind(binding);
    }
  }
  return callee;
}

void Path::enter(const Activation& callee) {
  callersAreWritten_ = callersAreWritten_ && callee.callers.size() == activation_->callers.size();
  activation_ = &callee;
  at_ = {};
}

void Path::hideBelow(Activation& callee, std::span<const ValueId> values, uint32_t entryOffset) {
  if (values.empty() && callee.hidden == 0) {
    return;
  }
  const uint32_t origin = callee.frame.base - callee.hidden;
  const auto base = static_cast<uint32_t>(origin + values.size());
  SlotMap moved;
  const auto move = [&](uint32_t local) { moved.bind({base + local, get(local)}); };
  const Point& entry = callee.pointAt(entryOffset);
  std::ranges::for_each(entry.liveLocals, move);
  for (uint32_t depth = 0; depth < entry.stackDepth; ++depth) {
    move(callee.shape->locals + depth);
  }
  slots_ = std::move(moved);
  callee.frame.base = base;
  callee.hidden = base - origin;
  callee.callerSlots.keepIf([&](uint32_t slot) { return slot < origin; });
  for (Binding& binding : callee.callerSlots) {
    binding.isWritten = binding.isWritten || callersAreWritten_;
  }
  callersAreWritten_ = false;
  for (uint32_t position = 0; position < values.size(); ++position) {
    callee.callerSlots.bind({origin + position, values[position]});
  }
}

ValueId Path::getHidden(uint32_t position) {
  const uint32_t origin = activation_->frame.base - activation_->hidden;
  return position < activation_->hidden ? activation_->callerSlots.find(origin + position)->value
                                        : missing();
}

void Path::leave(const Path& suspended, uint32_t firstResult) {
  emit(Opcode::FrameLeft, {std::min(suspended.slotOf(firstResult), activation_->frame.base),
                           std::ssize(activation_->callers)});
  resume(suspended, firstResult);
}

void Path::resume(const Path& suspended, uint32_t firstInMemory) {
  const Path callee = std::exchange(*this, suspended);
  block_ = callee.block_;
  const uint32_t limit = std::min(slotOf(firstInMemory), callee.activation_->frame.base);
  slots_.keepIf([&](uint32_t slot) { return slot < limit; });
  if (callee.callersAreWritten_) {
    callersAreWritten_ = true;
    for (Binding& binding : slots_) {
      binding.isWritten = isLive(binding.slot);
    }
  }
  restartBoundary(at_.point);
}

}  // namespace tierup::hir
