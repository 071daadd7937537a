// The checks that look at one op at a time. Most follow from the letters of the op table.
#include "regions/validate/body.h"

#include <limits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "regions/body_text.h"
#include "regions/limits.h"
#include "regions/validate/errors.h"

namespace tierup {
namespace {

/// None for `-`, and for the letters that stand for no fixed rep.
Rep repOfLetter(char letter) {
  switch (letter) {
    case 'i':
      return Rep::Int;
    case 'f':
      return Rep::Float;
    case 'b':
      return Rep::Bool;
    case 'v':
    case '+':
      return Rep::Value;
    default:
      return Rep::None;
  }
}

void requireRange(std::string_view what, int64_t value, int64_t lowest, int64_t highest) {
  require(lowest <= value && value <= highest, "{} is {}, not from {} to {}", what, value, lowest,
          highest);
}

size_t requireIndex(std::string_view what, int64_t value, size_t count) {
  require(static_cast<uint64_t>(value) < count, "there is no {} {}", what, value);
  return static_cast<size_t>(value);
}

class OpChecker {
 public:
  OpChecker(const Vm& vm, const BodyScope& scope, PackedBody& body)
      : vm_(vm), scope_(scope), body_(body) {
    results_.reserve(body.size());
  }

  void checkNext() {
    const OpView op = body_[index()];
    const OpInfo& row = info(op.opcode);
    require(!row.has(op_flags::HIR), "this op exists only in HIR");
    require(!isRoutine() || !row.has(op_flags::FRAMED), "a routine has no frame for this op");
    open_ = Rep::None;
    for (size_t position = 0; position < op.immediates.size(); ++position) {
      checkImmediate(op, position, row.immediates[position]);
    }
    checkRules(op);
    checkOperands(op, row);
    if (imm::variable.isIn(op)) {
      Rep& variable = variableReps_[imm::variable(op)];
      require(variable == Rep::None || variable == open_, "the variable's rep is {}, not {}",
              repName(variable), repName(open_));
      variable = open_;
    }
    results_.push_back(row.result == '?' ? open_ : repOfLetter(row.result));
  }

  /// Of the op that is checked next.
  [[nodiscard]] uint32_t index() const { return static_cast<uint32_t>(results_.size()); }
  [[nodiscard]] size_t labels() const { return labels_.size(); }
  [[nodiscard]] size_t variables() const { return variables_.size(); }

 private:
  using Numbering = std::unordered_map<int64_t, int64_t>;

  [[nodiscard]] bool isRoutine() const { return scope_.function == nullptr; }
  [[nodiscard]] const Helper& routine() const { return vm_.helpers[scope_.helper]; }
  [[nodiscard]] const Helper& callee(const OpView& op) const {
    return vm_.helpers[imm::helper(op)];
  }

  void renumber(Numbering& numbering, size_t position, int64_t value) {
    const auto next = static_cast<int64_t>(numbering.size());
    body_.setImmediate(index(), position, numbering.try_emplace(value, next).first->second);
  }

  void checkImmediate(const OpView& op, size_t position, char letter) {
    const int64_t value = op.immediates[position];
    switch (letter) {
      case 'r':
        requireRange("the rep", value, 1, static_cast<int64_t>(Rep::Value));
        open_ = static_cast<Rep>(value);
        break;
      case 'w':
        requireRange("the width", value, 0, static_cast<int64_t>(Width::Value));
        open_ = repOf(static_cast<Width>(value));
        break;
      case 'k':
        requireRange("the exit kind", value, 0, static_cast<int64_t>(ExitKind::Boundary));
        break;
      case 't':
        require((static_cast<TypeSet>(value) & ~vm_.anyType()) == 0,
                "the type set {:#x} has a bit that is no leaf type", static_cast<TypeSet>(value));
        break;
      case 'y':
        open_ = vm_.types[requireIndex("leaf type", value, vm_.types.size())].payload;
        break;
      case 'c':
        requireIndex("memory class", value, vm_.classes.size());
        break;
      case 'h':
        open_ = vm_.helpers[requireIndex("helper", value, vm_.helpers.size())].result;
        break;
      case 'o':
        open_ = vm_.boxes()[requireIndex("kind of box", value, vm_.boxes().size())].payload;
        break;
      case 's':
      case 'F':
        requireRange("the id", value, 0, UINT32_MAX);
        break;
      case 'p':
        require(std::in_range<uint32_t>(value) &&
                    scope_.function->pointAt(op.number(position)) != nullptr,
                "there is no point at offset {}", value);
        break;
      case 'l':
        // The flow check knows the height of the operand stack.
        requireIndex("local", value, scope_.function->locals + limits::kStackDepth + 1);
        break;
      case 'b':
        renumber(labels_, position, value);
        break;
      case 'x':
        renumber(variables_, position, value);
        requireAtMost("variables", variables_.size(), limits::kBodyVariables);
        variableReps_.resize(variables_.size());
        break;
      default:
        break;
    }
  }

  /// What the table says only in words.
  void checkRules(const OpView& op) {
    switch (op.opcode) {
      case Opcode::Bool:
        requireRange("the constant", imm::literal(op), 0, 1);
        break;
      case Opcode::Param:
        checkParam(op);
        break;
      case Opcode::Box:
        require(open_ != Rep::None, "the leaf type has no payload: use `singleton`");
        break;
      case Opcode::Singleton:
        require(open_ == Rep::None, "the leaf type has a payload: use `box`");
        break;
      case Opcode::Unbox:
        require(open_ == Rep::Int || open_ == Rep::Float, "a payload's rep is int or float");
        break;
      case Opcode::Load:
      case Opcode::Store:
      case Opcode::Known:
        requireRange("the displacement", imm::displacement(op), INT32_MIN, INT32_MAX);
        break;
      case Opcode::Allocate:
        require(callee(op).role == HelperRole::Allocates, "`{}` is not ROLE_ALLOCATES",
                callee(op).name);
        break;
      case Opcode::Call:
        checkCall(op);
        break;
      case Opcode::CallVm:
        require(callee(op).role == HelperRole::NeedsFrames, "`{}` is not ROLE_NEEDS_FRAMES",
                callee(op).name);
        require(imm::firstOverwritten(op) <= imm::endOverwritten(op),
                "the overwritten locals end before they start");
        break;
      case Opcode::CallNative:
        require(isRoutine() && routine().role == HelperRole::NeedsFrames,
                "this op belongs in a routine that is ROLE_NEEDS_FRAMES");
        break;
      case Opcode::Return:
        open_ = isRoutine() && routine().result != Rep::None ? routine().result : Rep::Int;
        break;
      case Opcode::JumpIf:
        requireRange("the hint", imm::hint(op), -1, 1);
        break;
      case Opcode::Retain:
      case Opcode::Release:
      case Opcode::Drop:
      case Opcode::Settle:
      case Opcode::ReuseBox:
        require(vm_.referenceCounts.has_value(), "the VM's memory policy is not reference counts");
        break;
      case Opcode::PopFrame:
        require(vm_.frames.popFrame.has_value(), "the VM has no `pop_frame`");
        break;
      case Opcode::GiveClosure:
      case Opcode::OwnClosure:
        require(vm_.framesHaveClosures(), "the VM's `push_frame` takes no closure");
        break;
      case Opcode::InlineTail:
      case Opcode::Hide:
        require(!vm_.frames.popFrame, "a VM with `pop_frame` cannot use this op");
        break;
      case Opcode::InlineCall:
        requireRange("the number of results", imm::resultCount.raw(op), 0,
                     limits::kLocals + limits::kStackDepth);
        requireRange("the rule for results", imm::resultRule.raw(op), 0,
                     static_cast<int64_t>(ResultRule::AtMost));
        require(!vm_.frames.popFrame || imm::calleeBase(op) >= scope_.function->frameSize,
                "with `pop_frame`, the callee's base cannot be below the frame's size");
        break;
      default:
        break;
    }
  }

  void checkParam(const OpView& op) const {
    require(isRoutine(), "only a routine has parameters");
    const std::vector<Rep>& parameters = routine().parameters;
    const Rep declared =
        parameters[requireIndex("parameter", imm::parameter.raw(op), parameters.size())];
    require(declared == open_, "the parameter's rep is {}, not {}", repName(declared),
            repName(open_));
  }

  void checkCall(const OpView& op) const {
    const Helper& helper = callee(op);
    if (isRoutine()) {
      require(imm::helper(op) < scope_.helper, "`{}` is not listed before this routine",
              helper.name);
      require(helper.role != HelperRole::NeedsFrames || routine().role == HelperRole::NeedsFrames,
              "`{}` is ROLE_NEEDS_FRAMES, and this routine is not", helper.name);
    } else {
      require(helper.role != HelperRole::NeedsFrames, "`{}` is ROLE_NEEDS_FRAMES: use `call_vm`",
              helper.name);
      require(helper.role != HelperRole::Allocates, "`{}` is ROLE_ALLOCATES: use `allocate`",
              helper.name);
    }
  }

  void checkOperands(const OpView& op, const OpInfo& row) {
    const bool takesParameters = row.operands.ends_with('*');
    if (takesParameters) {
      require(op.operands.size() == callee(op).parameters.size(), "`{}` takes {} operands, not {}",
              callee(op).name, callee(op).parameters.size(), op.operands.size());
    }
    for (size_t position = 0; position < op.operands.size(); ++position) {
      const auto source = static_cast<uint64_t>(op.operands[position]);
      require(source < index(), "operand {} is {}, which is not an earlier op", position,
              op.operands[position]);
      const Rep actual = results_[source];
      require(actual != Rep::None, "operand {} is op {}, which has no result", position, source);
      const char letter = row.isVariadic() ? row.operands.back() : row.operands[position];
      Rep expected = takesParameters ? callee(op).parameters[position] : repOfLetter(letter);
      if (letter == '?') {
        open_ = open_ == Rep::None ? actual : open_;
        expected = open_;
      }
      if (actual != expected) {
        throw InvalidInput(fmt::format("the rep of operand {} is {}, not {}", position,
                                       repName(actual), repName(expected)));
      }
    }
  }

  const Vm& vm_;
  const BodyScope& scope_;
  PackedBody& body_;
  std::vector<Rep> results_;
  /// What `?` stands for in this op, once that is known.
  Rep open_ = Rep::None;
  Numbering labels_;
  Numbering variables_;
  std::vector<Rep> variableReps_;
};

}  // namespace

void validateBody(const Vm& vm, const BodyScope& scope, PackedBody& body) {
  require(body.size() > 0, "body: it is empty");
  OpChecker checker(vm, scope, body);
  try {
    while (checker.index() < body.size()) {
      checker.checkNext();
    }
  } catch (const InvalidInput& error) {
    body.failAt(checker.index(), error.what(), error.isLimit);
  }
  validateFlow(scope, body, checker.labels(), checker.variables());
}

}  // namespace tierup
