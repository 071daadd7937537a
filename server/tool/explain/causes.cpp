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

/// Empty unless the instruction's profile has grown since the request.
std::string newCase(const Operation& operation, uint64_t moment) {
  for (const tierup_aspect aspect :
       {TIERUP_ASPECT_OPERANDS, TIERUP_ASPECT_CASE, TIERUP_ASPECT_TARGET, TIERUP_ASPECT_RESULT}) {
    const std::vector<std::string> before = operation.met(aspect, 0, moment);
    const std::vector<std::string> after = operation.met(aspect, moment);
    const bool isResult = aspect == TIERUP_ASPECT_RESULT;
    if (after.empty()) {
      continue;
    }
    return sentence(before.empty() ? fmt::format("{} met {}, which it was not compiled for",
                                                 operation.name, after[0])
                                   : fmt::format("{} was compiled {} {}, and {} {}", operation.name,
                                                 isResult ? "to give" : "for", listed(before),
                                                 isResult ? "gave" : "met", after[0]));
  }
  const std::vector<std::string> costs = operation.met(TIERUP_ASPECT_COST, moment);
  return costs.empty() ? "" : sentence(operation.name + " now " + costs[0]);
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
  if (exit.kind == ExitKind::Interrupt) {
    return "The VM had work to do, such as a collection, a larger stack or dropping code.";
  }
  if (exit.kind == ExitKind::Boundary) {
    return "The region ends here, or its inlined frame cannot go on.";
  }
  const Operation* operation = program.operationAt(exit.spot);
  const uint64_t moment = view.compile().moment;
  const bool wasSeen =
      operation != nullptr &&
      std::ranges::any_of(operation->cases, [&](auto& each) { return each.since < moment; });
  if (exit.kind == ExitKind::Unseen && !wasSeen) {
    return "This code had not run while the profile was taken.";
  }
  std::string cause = failedGuard(view, program, exit);
  // A variable's name says more than an operand's type, and that more than a slot's number.
  if (operation != nullptr && (cause.empty() || cause.find('\'') == std::string::npos)) {
    const std::string observed = newCase(*operation, moment);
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
