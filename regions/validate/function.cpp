#include <algorithm>
#include <bit>

#include "regions/limits.h"
#include "regions/validate/body.h"
#include "regions/validate/errors.h"
#include "regions/validate/model.h"

namespace tierup {
namespace {

/// One more than the highest live local.
size_t liveEnd(std::string_view live) {
  const size_t last = live.find_last_not_of('\0');
  if (last == std::string_view::npos) {
    return 0;
  }
  return (last * 8) + std::bit_width(static_cast<unsigned char>(live[last]));
}

void requireTypeSet(const Vm& vm, std::string_view field, TypeSet set) {
  require(set != 0, "{}: the type set is empty", field);
  require((set & ~vm.anyType()) == 0, "{}: {:#x} has a bit that is no leaf type", field, set);
}

template <typename Condition>
void validateConditions(const Vm& vm, std::string_view field, uint32_t slots,
                        std::vector<Condition>& conditions) {
  requireAtMost(field, conditions.size(), limits::kConditions);
  withinEach(field, conditions, [&](Condition& condition, size_t /*position*/) {
    require(condition.slot < slots, "slot: there is no slot {}", condition.slot);
    requireTypeSet(vm, "type", condition.type);
    if constexpr (requires { condition.accepts; }) {
      condition.accepts = condition.accepts == 0 ? condition.type : condition.accepts;
      requireTypeSet(vm, "accepts", condition.accepts);
      require((condition.type & ~condition.accepts) == 0, "accepts: it does not include `type`");
    }
  });
  std::ranges::sort(conditions, {}, &Condition::slot);
  const auto twice = std::ranges::adjacent_find(conditions, {}, &Condition::slot);
  if (twice != conditions.end()) {
    throw InvalidInput(fmt::format("{}: slot {} is listed twice", field, twice->slot));
  }
}

void indexBody(Translation& translation) {
  std::vector<Arc>& arcs = translation.arcs;
  for (uint32_t index = 0; index < translation.body.size(); ++index) {
    const OpView op = translation.body[index];
    if (op.opcode == Opcode::Goto) {
      arcs.push_back({imm::offset(op), std::nullopt});
    } else if (op.opcode == Opcode::InlineCall || op.opcode == Opcode::InlineTail) {
      translation.callOps.push_back(index);
    } else if (op.opcode == Opcode::Return || op.opcode == Opcode::TailNative) {
      translation.mayReturn = true;
    }
  }
  std::ranges::sort(arcs, {}, &Arc::target);
  arcs.erase(std::ranges::unique(arcs, {}, &Arc::target).begin(), arcs.end());
}

}  // namespace

void validateShape(const Function& function) {
  requireAtMost("name", function.name.size(), limits::kNameBytes);
  requireAtMost("locals", function.locals, limits::kLocals);
  requireAtMost("points", function.points.size(), limits::kPoints);
  withinEach("points", function.points, [&](const PackedPoint& point, size_t position) {
    require(position == 0 || function.points[position - 1].offset < point.offset,
            "offset: {} is not above the one before", point.offset);
    requireAtMost("live", point.live.size(), (limits::kLocals / 8) + 1);
    const size_t end = liveEnd(point.live);
    require(end <= function.locals, "live: there is no local {}", end - 1);
    requireAtMost("stack_depth", point.stackDepth, limits::kStackDepth);
  });
}

void validatePreconditions(const Vm& vm, std::string_view field, uint32_t slots,
                           std::vector<Precondition>& preconditions) {
  validateConditions(vm, field, slots, preconditions);
}

void validateTranslation(const Vm& vm, const Function& function, Translation& translation) {
  const PackedPoint* start = function.pointAt(translation.offset);
  require(start != nullptr, "offset: there is no point at offset {}", translation.offset);
  validatePreconditions(vm, "preconditions", function.locals + start->stackDepth,
                        translation.preconditions);
  validateBody(vm, {.function = &function, .offset = translation.offset}, translation.body);
  indexBody(translation);
  uint32_t depth = start->stackDepth;
  for (const Arc& arc : translation.arcs) {
    depth = std::max(depth, function.pointAt(arc.target)->stackDepth);
  }
  validateConditions(vm, "postconditions", function.locals + depth, translation.postconditions);
}

}  // namespace tierup
