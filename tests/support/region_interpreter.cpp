#include "tests/support/region_interpreter.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "hir/builder/plan.h"
#include "hir/executor.h"

namespace tierup::test {
namespace {

using hir::Datum;
using hir::Outcome;

std::vector<hir::FunctionInfo> functionsOf(const Region& region) {
  std::vector<hir::FunctionInfo> functions(region.functions.size());
  std::ranges::transform(region.functions, functions.begin(), [](const FunctionShape& function) {
    return hir::FunctionInfo{function.frameSize, function.position};
  });
  return functions;
}

class Interpreter {
 public:
  Interpreter(const Vm& vm, const Region& region, const hir::Machine& machine)
      : vm_(vm),
        region_(region),
        functions_(functionsOf(region)),
        executor_(vm, machine, functions_) {}

  void start() {
    frames_ = {{}};
    cursors_ = {{}};
    enterInstance(0);
  }

  void resume(const Outcome& exit) {
    frames_ = exit.frames;
    for (const hir::FrameLayout& frame : frames_) {
      Cursor& cursor = cursors_.emplace_back(Cursor{.instance = frame.function});
      const bool isInnermost = cursors_.size() == frames_.size();
      if (!seek(cursor, frame.offset, isInnermost ? Opcode::At : Opcode::InlineCall)) {
        resumeBetweenBlocks(frame.offset);
      }
    }
  }

  Outcome finish() {
    while (!outcome_) {
      const uint32_t position = here().next++;
      step(here().block->body[position], position);
    }
    return *outcome_;
  }

 private:
  struct Cursor {
    uint32_t instance = 0;
    const RegionBlock* block = nullptr;
    /// In a caller, the op after the `inline_call`.
    uint32_t next = 0;
    uint32_t depth = 0;
    std::map<uint32_t, Datum> results;
    std::map<int64_t, Datum> variables;
  };

  Cursor& here() { return cursors_.back(); }
  [[nodiscard]] const FunctionShape& shape() const {
    return region_.functions[frames_.back().function];
  }
  [[nodiscard]] int64_t slotOf(int64_t local) const { return frames_.back().base + local; }
  [[nodiscard]] bool isInlined() const { return frames_.size() > 1; }

  /// Finds the first such op from the `at` of an offset on; for a caller, moves past it.
  bool seek(Cursor& cursor, uint32_t offset, Opcode opcode) const {
    for (const RegionBlock& block : region_.instances[cursor.instance].blocks) {
      const auto at = std::ranges::find(block.body, Op{Opcode::At, {offset}});
      if (at != block.body.end()) {
        const auto found = std::ranges::find(at, block.body.end(), opcode, &Op::opcode);
        cursor.block = &block;
        cursor.next = static_cast<uint32_t>(found - block.body.begin()) + (found == at ? 0 : 1);
        return true;
      }
    }
    return false;
  }

  void resumeBetweenBlocks(uint32_t offset) {
    for (const RegionBlock& block : region_.instances[here().instance].blocks) {
      if (std::ranges::count(block.successors, offset, &Successor::offset) != 0) {
        follow(hir::successorOf(block, offset));
        return;
      }
    }
    enterChain(0);
  }

  Datum get(int64_t local) {
    const auto found = assigned_.find(slotOf(local));
    return found != assigned_.end() ? found->second
                                    : *executor_.execute(Opcode::LoadSlot, {slotOf(local)}, {});
  }

  void commit() {
    for (const auto& [slot, value] : assigned_) {
      executor_.execute(Opcode::StoreSlot, {slot}, {&value, 1});
    }
    assigned_.clear();
  }

  void moveTo(int64_t offset) {
    commit();
    frames_.back().offset = static_cast<uint32_t>(offset);
    here().depth = std::ranges::find(shape().points, offset, &Point::offset)->stackDepth;
  }

  void exit(ExitKind kind) {
    outcome_ = {.kind = Outcome::Kind::Exited, .exitKind = kind, .frames = frames_};
  }

  void enterChain(uint32_t first) {
    const std::vector<RegionBlock>& blocks = region_.instances[here().instance].blocks;
    moveTo(blocks[first].offset);
    for (std::optional<uint32_t> next = first; next; next = blocks[*next].nextInChain) {
      if (std::ranges::all_of(blocks[*next].preconditions, [&](const Precondition& wanted) {
            return executor_.isType(get(wanted.slot), wanted.type);
          })) {
        here().block = &blocks[*next];
        here().next = 0;
        return;
      }
    }
    exit(ExitKind::Speculation);
  }

  void enterInstance(uint32_t instance) {
    here().instance = instance;
    frames_.back().function = region_.instances[instance].function;
    enterChain(0);
  }

  void jump(int64_t label) {
    const Body& body = here().block->body;
    here().next =
        static_cast<uint32_t>(std::ranges::find(body, Op{Opcode::Label, {label}}) - body.begin());
  }

  void follow(const Successor& successor) {
    if (successor.block) {
      enterChain(*successor.block);
      return;
    }
    moveTo(successor.offset);
    if (!successor.isTranslated || isInlined()) {
      exit(successor.isTranslated ? ExitKind::Boundary : ExitKind::Unseen);
      return;
    }
    const Datum context = *executor_.execute(Opcode::Context, {}, {});
    const Datum code =
        executor_.callVm(vm_.frames.link, std::array{context, Datum{successor.offset}}, frames_);
    const std::array operands{
        code, *executor_.execute(Opcode::SlotAddress, {hir::slotsInFrame(vm_, functions_)}, {})};
    outcome_ = {.result = *executor_.execute(Opcode::TailNative, {}, operands)};
  }

  void call(const Op& op, uint32_t callee) {
    commit();
    if (op.opcode == Opcode::InlineCall) {
      const hir::CallSite site(op);
      frames_.push_back({.base = frames_.back().base + site.calleeBase, .word = site.word});
      cursors_.emplace_back();
    } else if (isInlined()) {
      frames_.back().word = wordAfterTail(frames_.back().word, imm::frameWord(op));
    }
    enterInstance(callee);
  }

  void leave(Opcode opcode, std::vector<Datum> values) {
    const Cursor& caller = cursors_[cursors_.size() - 2];
    const hir::CallSite site(caller.block->body[caller.next - 1]);
    const bool returns = opcode == Opcode::InlineReturn;
    if (returns && !allowsResults(site.rule, values.size(), site.results)) {
      exit(ExitKind::Speculation);
      return;
    }
    assigned_.clear();
    frames_.pop_back();
    cursors_.pop_back();
    values.resize(returns ? site.results : 0,
                  *executor_.execute(Opcode::Singleton, {vm_.missingType}, {}));
    for (uint32_t i = 0; i < values.size(); ++i) {
      assigned_[slotOf(site.firstResult + i)] = values[i];
    }
    jump(returns ? site.returnLabel : site.leaveLabel);
  }

  /// A store through `slot_address` must not change the value of a live local.
  void keepLiveLocal(const Op& address) {
    const auto point = std::ranges::find(shape().points, frames_.back().offset, &Point::offset);
    if (address.opcode == Opcode::SlotAddress &&
        std::ranges::count(point->liveLocals, imm::slot(address)) != 0) {
      assigned_[slotOf(imm::slot(address))] = get(imm::slot(address));
    }
  }

  void step(const Op& op, uint32_t position) {
    std::vector<Datum> operands;
    operands.reserve(op.operands.size());
    for (const uint32_t operand : op.operands) {
      operands.push_back(here().results.at(operand));
    }
    hir::Immediates immediates{};
    std::copy_n(op.immediates.begin(), std::min(op.immediates.size(), immediates.size()),
                immediates.begin());
    Datum& result = here().results[position];
    switch (op.opcode) {
      case Opcode::At:
        return moveTo(imm::offset(op));
      case Opcode::Get:
      case Opcode::Pop:
        result = get(op.opcode == Opcode::Get ? imm::slot(op) : shape().locals + --here().depth);
        return;
      case Opcode::Set:
      case Opcode::Push:
        assigned_[slotOf(op.opcode == Opcode::Set ? imm::slot(op)
                                                  : shape().locals + here().depth++)] = operands[0];
        return;
      case Opcode::Read:
        result = here().variables.at(imm::variable(op));
        return;
      case Opcode::Write:
        here().variables[imm::variable(op)] = operands[0];
        return;
      case Opcode::Assume:
      case Opcode::Label:
        return;
      case Opcode::Jump:
      case Opcode::JumpIf:
        return operands.empty() || operands[0].bits != 0 ? jump(imm::label(op)) : void();
      case Opcode::Goto:
        return follow(hir::successorOf(*here().block, imm::offset(op)));
      case Opcode::IsInlined:
        result = {isInlined() ? 1 : 0};
        return;
      case Opcode::IsDeclined:
        result = {hir::isNextOfferDeclined(*here().block, position) ? 1 : 0};
        return;
      case Opcode::InlineCall:
      case Opcode::InlineTail: {
        const std::optional<uint32_t> callee = hir::calleeOf(*here().block, position);
        return callee ? call(op, *callee) : void();
      }
      case Opcode::InlineReturn:
      case Opcode::InlineLeave:
        return isInlined() ? leave(op.opcode, operands) : void();
      case Opcode::Return:
      case Opcode::TailNative:
        if (isInlined()) {
          return exit(ExitKind::Boundary);
        }
        outcome_ = {.result = *executor_.execute(op.opcode, immediates, operands)};
        return;
      case Opcode::CallVm:
        assigned_.erase(assigned_.lower_bound(slotOf(imm::firstOverwritten(op))),
                        assigned_.lower_bound(slotOf(imm::endOverwritten(op))));
        result = executor_.callVm(imm::helper(op), operands, frames_);
        return;
      case Opcode::PopFrame:
        return isInlined() && !executor_.popFrame(frames_.back()) ? exit(ExitKind::Speculation)
                                                                  : void();
      case Opcode::Store:
        keepLiveLocal(here().block->body[op.operands[0]]);
        break;
      case Opcode::SlotAddress:
        immediates = {slotOf(imm::slot(op))};
        break;
      default:
        break;
    }
    if (const std::optional<Datum> value = executor_.execute(op.opcode, immediates, operands)) {
      result = *value;
    } else {
      exit(hir::exitKindOf(op.opcode, immediates));
    }
  }

  const Vm& vm_;
  const Region& region_;
  std::vector<hir::FunctionInfo> functions_;
  hir::Executor executor_;
  std::vector<hir::FrameLayout> frames_;
  std::vector<Cursor> cursors_;
  /// By slot: what was set since the last `at`, which an exit forgets.
  std::map<int64_t, Datum> assigned_;
  std::optional<Outcome> outcome_;
};

}  // namespace

Outcome interpretRegion(const Vm& vm, const Region& region, const hir::Machine& machine,
                        const Outcome* exit) {
  Interpreter interpreter(vm, region, machine);
  if (exit != nullptr) {
    interpreter.resume(*exit);
  } else {
    interpreter.start();
  }
  return interpreter.finish();
}

}  // namespace tierup::test
