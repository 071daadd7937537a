#include "server/tool/explain/causes.h"

#include <fmt/format.h>

#include <bit>

#include "server/tool/explain/words.h"

namespace tierup::server::explain {
namespace {

/// The guard of a block that the exit's frame does not pass; null if it passes all, as far as the
/// VM reported its slots.
const Precondition* failedGuardOf(const Vm& vm, const RegionBlock& block, const Exit& exit) {
  const auto failed = std::ranges::find_if(block.preconditions, [&](const Precondition& guard) {
    return guard.slot < exit.types.size() && exit.types[guard.slot] < vm.types.size() &&
           ((guard.type >> exit.types[guard.slot]) & 1U) == 0;
  });
  return failed != block.preconditions.end() ? &*failed : nullptr;
}

/// Empty unless every block that starts at the exit refuses its frame.
std::string failedGuard(const RegionView& view, const Program& program, const Exit& exit) {
  const Vm& vm = *view.compile().vm;
  const Precondition* first = nullptr;
  for (uint32_t instance = 0; instance < view.region().instances.size(); ++instance) {
    for (const RegionBlock& block : view.region().instances[instance].blocks) {
      if (Spot{view.functionOf(instance), block.offset} != exit.spot) {
        continue;
      }
      const Precondition* failed = failedGuardOf(vm, block, exit);
      if (failed == nullptr) {
        return {};
      }
      first = first != nullptr ? first : failed;
    }
  }
  if (first == nullptr) {
    return {};
  }
  // A guard may let an unset variable through as well, which is beside the point.
  const TypeSet set = first->type & ~(TypeSet{1} << vm.missingType);
  return fmt::format(
      "The code was compiled for {} as {}, and met {}.", program.nameOfSlot(exit.spot, first->slot),
      nameOfTypes(vm, set != 0 ? set : first->type), vm.types[exit.types[first->slot]].name);
}

std::string metInstead(const Operation& operation, tierup_aspect aspect, uint64_t moment,
                       const std::string& met) {
  const std::vector<std::string> before = operation.met(aspect, 0, moment);
  const bool isResult = aspect == TIERUP_ASPECT_RESULT;
  return sentence(before.empty()
                      ? fmt::format("{} met {}, which it was not compiled for", operation.name, met)
                      : fmt::format("{} was compiled {} {}, and {} {}", operation.name,
                                    isResult ? "to give" : "for", listed(before),
                                    isResult ? "gave" : "met", met));
}

/// Empty unless the code tested for some targets, and the VM found another at the exit.
std::string newTarget(const Operation& operation, uint64_t moment, const Exit& exit) {
  const std::vector<std::string> before = operation.met(TIERUP_ASPECT_TARGET, 0, moment);
  return exit.reason == TIERUP_REASON_MET && !before.empty() &&
                 std::ranges::count(before, exit.cause) == 0
             ? metInstead(operation, TIERUP_ASPECT_TARGET, moment,
                          exit.cause.empty() ? "others" : exit.cause)
             : "";
}

/// Empty unless the instruction's profile has grown since the request.
std::string newCase(const Operation& operation, uint64_t moment, const Exit& exit) {
  for (const tierup_aspect aspect :
       {TIERUP_ASPECT_OPERANDS, TIERUP_ASPECT_CASE, TIERUP_ASPECT_TARGET, TIERUP_ASPECT_RESULT}) {
    // Another run's target is not this one's.
    const bool isRuledOut = aspect == TIERUP_ASPECT_TARGET && exit.reason == TIERUP_REASON_MET;
    if (const auto after = operation.met(aspect, moment); !after.empty() && !isRuledOut) {
      return metInstead(operation, aspect, moment, after[0]);
    }
  }
  return {};
}

/// Empty unless the exit's target has the name of one in the profile.
std::string sameTarget(const Operation& operation, uint64_t moment, const Exit& exit) {
  if (exit.reason != TIERUP_REASON_MET || operation.met(TIERUP_ASPECT_TARGET, 0, moment).empty()) {
    return {};
  }
  return sentence(fmt::format(
      "{} met {}, but not as the profile had shown it: changed since, or another of that name",
      operation.name, exit.cause));
}

std::string newCost(const Operation& operation, uint64_t moment, const Exit& /*exit*/) {
  const std::vector<std::string> costs = operation.met(TIERUP_ASPECT_COST, moment);
  return costs.empty() ? ""
                       : sentence(fmt::format("{} met a case that it was not compiled for: it {}",
                                              operation.name, costs[0]));
}

/// Empty if what the instruction has met does not explain the exit.
std::string observedCause(const Operation& operation, uint64_t moment, const Exit& exit) {
  for (const auto explain : {newTarget, newCase, sameTarget, newCost}) {
    if (std::string cause = explain(operation, moment, exit); !cause.empty()) {
      return cause;
    }
  }
  return {};
}

std::string droppedCode(const Compile& compile, const Exit& exit) {
  const std::string& cause = exit.wasInvalidated ? compile.cause : exit.cause;
  const std::string when = cause.empty() ? "" : " when " + cause;
  return exit.wasInvalidated
             ? "Its code was dropped" + when + "."
             : "Other code was dropped" + when + ", which stops all that is running.";
}

std::string edgeOfRegion(const RegionView& view, Spot spot) {
  for (uint32_t instance = 1; instance < view.region().instances.size(); ++instance) {
    for (const RegionBlock& block : view.region().instances[instance].blocks) {
      for (const Successor& next : block.successors) {
        if (!next.block && Spot{view.functionOf(instance), next.offset} == spot) {
          return view.region().truncated
                     ? "This path of an inlined function was left out: the region was full."
                     : "This path of an inlined function was left out: it had been rare.";
        }
      }
    }
  }
  return "The function was inlined, and needs a frame of its own to go on here.";
}

/// What the ops of the instruction test.
std::string checksAt(const RegionView& view, Spot spot) {
  std::set<std::string> faults;
  for (const Step& step : view.steps()) {
    const Opcode opcode = step.op->opcode;
    if (step.spot != spot) {
      continue;
    }
    if (opcode == Opcode::AddChecked || opcode == Opcode::SubChecked ||
        opcode == Opcode::MulChecked) {
      faults.insert("an integer overflowed");
    } else if (opcode == Opcode::GuardType) {
      faults.insert("a value was not " + nameOfTypes(*view.compile().vm, imm::types(*step.op)));
    } else if (opcode == Opcode::Guard || opcode == Opcode::Exit) {
      faults.insert("it met a case that the profile had not shown");
    }
  }
  return faults.empty() ? "a guard failed" : fmt::to_string(fmt::join(faults, ", or "));
}

}  // namespace

std::string nameOfTypes(const Vm& vm, TypeSet types) {
  const bool isMost =
      2 * std::popcount(types & vm.anyType()) > static_cast<int>(vm.types.size()) + 2;
  std::vector<std::string_view> names;
  for (size_t leaf = 0; leaf < vm.types.size(); ++leaf) {
    if ((((types >> leaf) & 1U) != 0) != isMost) {
      names.push_back(vm.types[leaf].name);
    }
  }
  if (isMost) {
    return names.empty() ? "anything" : fmt::format("anything but {}", fmt::join(names, ", "));
  }
  return fmt::to_string(fmt::join(names, " or "));
}

std::string causeOfExit(const RegionView& view, const Program& program, const Exit& exit) {
  if (exit.reason == TIERUP_REASON_DROPPED) {
    return droppedCode(view.compile(), exit);
  }
  // A block's guards come before anything that the VM could blame.
  std::string cause = exit.kind != ExitKind::Interrupt ? failedGuard(view, program, exit) : "";
  if (exit.reason == TIERUP_REASON_STATED && cause.empty()) {
    return exit.cause.empty() ? "It had more causes than a recording keeps." : sentence(exit.cause);
  }
  if (exit.kind == ExitKind::Interrupt) {
    return "The VM needed the interpreter, and the recording does not say for what.";
  }
  if (exit.kind == ExitKind::Boundary) {
    return edgeOfRegion(view, exit.spot);
  }
  if (exit.kind == ExitKind::Hot) {
    return "First-tier code stopped to report how often it had run.";
  }
  const Operation* operation = program.operationAt(exit.spot);
  const uint64_t moment = view.compile().moment;
  const bool wasSeen =
      operation != nullptr &&
      std::ranges::any_of(operation->cases, [&](auto& each) { return each.since < moment; });
  if (exit.kind == ExitKind::Unseen && !wasSeen) {
    return "This code had not run while the profile was taken.";
  }
  // A variable's name says more than an operand's type, and that more than a slot's number.
  if (operation != nullptr && (cause.empty() || cause.find('\'') == std::string::npos)) {
    const std::string observed = observedCause(*operation, moment, exit);
    cause = observed.empty() ? cause : observed;
  }
  if (!cause.empty()) {
    return cause;
  }
  return exit.kind == ExitKind::Unseen
             ? "This code had not run with these types while the profile was taken."
             : fmt::format("At {}, {}.", operation != nullptr ? operation->name : "this line",
                           checksAt(view, exit.spot));
}

std::set<Line> linesThatAssumed(const RegionView& view, const Program& program) {
  const Compile& compile = view.compile();
  std::set<Line> lines;
  for (const Step& step : view.steps()) {
    if (imm::symbol.isIn(*step.op) &&
        compile.selection.symbols[imm::symbol(*step.op)] == compile.deadSymbol) {
      lines.insert(program.lineOf(step.spot));
    }
  }
  return lines;
}

}  // namespace tierup::server::explain
