#include "regions/print.h"

#include <fmt/core.h>

#include <bit>

#include "regions/body_text.h"

namespace tierup {

std::string_view reasonFor(InlineVerdict verdict) {
  switch (verdict) {
    case InlineVerdict::Inlined:
      return "inlined";
    case InlineVerdict::Disabled:
      return "inlining is off";
    case InlineVerdict::NotSent:
      return "the callee has no profile";
    case InlineVerdict::NoEntry:
      return "no translation at the callee's entry takes these arguments";
    case InlineVerdict::StackInUse:
      return "the callee's frame would start below the operand stack";
    case InlineVerdict::TooDeep:
      return "too deep";
    case InlineVerdict::TooRecursive:
      return "too deep a recursion";
    case InlineVerdict::TooManyTargets:
      return "too many callees at this instruction";
    case InlineVerdict::TooManySites:
      return "too many calls to weigh";
    case InlineVerdict::TooLarge:
      return "the callee is too large";
    case InlineVerdict::NeverReturns:
      return "the callee never returns here";
    case InlineVerdict::NoGain:
      return "the callee's calls and exits would cost more than is saved";
    case InlineVerdict::TooRare:
      return "too rare for its size";
    case InlineVerdict::OverBudget:
      break;
  }
  return "the inlining budget is spent";
}

namespace {

std::string printWeight(double weight) { return fmt::format("{:.6g}", weight); }

std::string printTypes(const Vm& vm, TypeSet set) {
  return printImmediate(vm, 't', std::bit_cast<int64_t>(set));
}

std::string printFunction(size_t number, const FunctionShape& function) {
  std::string text =
      fmt::format("function {} {:?}: locals {}, frame size {}, position {}\n", number,
                  function.name, function.locals, function.frameSize, function.position);
  for (const Point& point : function.points) {
    text += fmt::format("  point {}: live", point.offset);
    for (const uint32_t local : point.liveLocals) {
      text += fmt::format(" {}", local);
    }
    text += point.liveLocals.empty() ? " none" : "";
    text += point.stackDepth == 0 ? "\n" : fmt::format(", stack {}\n", point.stackDepth);
  }
  return text;
}

std::string printGuards(const Vm& vm, const RegionBlock& block) {
  std::string text;
  for (const Precondition& guard : block.preconditions) {
    text += fmt::format("    guard {} is {}", guard.slot, printTypes(vm, guard.type));
    const bool isWider = (guard.accepts & ~guard.type) != 0;
    text += isWider ? fmt::format(", accepts {}\n", printTypes(vm, guard.accepts)) : "\n";
  }
  if (block.nextInChain) {
    text += fmt::format("    else block {}\n", *block.nextInChain);
  }
  return text;
}

std::string printEdges(const RegionBlock& block) {
  std::string text;
  for (const InlinedCall& call : block.calls) {
    text += fmt::format("    op {} -> instance {}\n", call.op, call.instance);
  }
  for (const Successor& successor : block.successors) {
    const std::string exit = successor.isTranslated ? "link" : "unseen";
    text += fmt::format("    goto {} -> {}, weight {}\n", successor.offset,
                        successor.block ? fmt::format("block {}", *successor.block) : exit,
                        printWeight(successor.weight));
  }
  return text;
}

std::string printDecision(const InlineDecision& decision) {
  const std::string callee = decision.calleeName.empty()
                                 ? fmt::format("client function {}", decision.callee)
                                 : fmt::format("{:?}", decision.calleeName);
  std::string text = fmt::format("call of {} at instance {}, block {}, op {}: {} (weight {}",
                                 callee, decision.instance, decision.block, decision.op,
                                 reasonFor(decision.verdict), printWeight(decision.weight));
  if (decision.size > 0) {
    text += fmt::format(", size {}, gain {:.1f}", decision.size, decision.gain);
  }
  return text + ")\n";
}

}  // namespace

std::string printRegion(const Vm& vm, const Region& region, RegionDetail detail) {
  const bool isFull = detail == RegionDetail::Full;
  std::string text = fmt::format("region: symbols {}{}\n", region.symbolCount,
                                 region.truncated ? ", truncated" : "");
  for (size_t number = 0; isFull && number < region.functions.size(); ++number) {
    text += printFunction(number, region.functions[number]);
  }
  for (size_t number = 0; number < region.instances.size(); ++number) {
    const Instance& instance = region.instances[number];
    text += fmt::format("instance {}: function {} {:?}\n", number, instance.function,
                        region.functions.at(instance.function).name);
    for (size_t index = 0; index < instance.blocks.size(); ++index) {
      const RegionBlock& block = instance.blocks[index];
      text += fmt::format("  block {} at {}, weight {}\n", index, block.offset,
                          printWeight(block.weight));
      text += printGuards(vm, block);
      text += isFull ? printBody(vm, block.body, "      ") : "";
      text += printEdges(block);
    }
  }
  return text;
}

std::string printSelection(const Vm& vm, const Selection& selection, RegionDetail detail) {
  std::string text = fmt::format("selector {}, size {}\n", selection.selector, selection.size);
  text += printRegion(vm, selection.region, detail);
  for (const InlineDecision& decision : selection.decisions) {
    text += printDecision(decision);
  }
  return text;
}

}  // namespace tierup
