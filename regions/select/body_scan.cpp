#include "regions/select/body_scan.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace tierup::selecting {
namespace {

constexpr uint32_t kNone = UINT32_MAX;
constexpr double kRareOdds = 0.01;
/// So many ops that make no code count as one, so that the budgets bound those too.
constexpr uint32_t kOpsPerUnit = 32;

/// What is known of an op's result.
struct Result {
  /// For a value, its types. For a boolean with a subject, the subject's types that make it true.
  TypeSet type = 0;
  /// For a value, the local that it was read from, and the op that read it.
  uint32_t local = kNone;
  uint32_t readBy = 0;
  /// For a boolean, the value whose type it tests, or else its constant.
  uint32_t subject = kNone;
  std::optional<bool> constant;
  /// For an integer that is the frame's `hidden_count`.
  std::optional<int64_t> count;
};

struct Path {
  TypeFacts facts;
  uint32_t offset = 0;
  uint32_t stackDepth = 0;
  double odds = 1;
  /// The offer whose fallback this is, and the odds of getting to that offer.
  uint32_t offer = kNone;
  double offerOdds = 0;
};

class Scanner {
 public:
  Scanner(const Vm& vm, const Function& function, const Node& node, bool isInlined,
          std::optional<uint32_t> hidden)
      : anyType_(vm.anyType()),
        function_(function),
        node_(node),
        body_(node.translation->body),
        isInlined_(isInlined),
        hidden_(hidden),
        results_(body_.size(), Result{.type = anyType_}) {}

  BodyScan run(const CodeSize& sizes, const TypeFacts& facts) {
    scan_.arcs.resize(node_.arcs.size());
    scan_.size = 1 + node_.guards.size() + (body_.size() / kOpsPerUnit);
    path_ = Path{facts};
    arriveAt(*path_, node_.offset());
    for (index_ = 0; index_ < body_.size(); ++index_) {
      const OpView op = body_[index_];
      if (op.opcode == Opcode::Label) {
        path_.swap(label(imm::label(op)));
        join(path_, std::move(label(imm::label(op))));
      } else if (path_) {
        scan_.size += sizes.of(op.opcode, op.immediates, lastLiteralOf(op));
        trackValues(op, *path_);
        if (!trackControl(op, *path_)) {
          path_.reset();
        }
      }
    }
    const auto isReached = [](const auto& arc) { return arc.has_value(); };
    if (isInlined_ && scan_.returns.empty() && !scan_.handsOver &&
        std::ranges::none_of(scan_.arcs, isReached)) {
      scan_.costs.exits = 1;
    }
    return std::move(scan_);
  }

 private:
  static uint32_t operand(const OpView& op, size_t position) {
    return static_cast<uint32_t>(op.operands[position]);
  }

  [[nodiscard]] std::optional<int64_t> lastLiteralOf(const OpView& op) const {
    if (op.opcode != Opcode::Call || op.operands.empty()) {
      return std::nullopt;
    }
    const OpView last = body_[operand(op, op.operands.size() - 1)];
    return last.opcode == Opcode::Int ? std::optional(imm::literal(last)) : std::nullopt;
  }

  static void join(std::optional<Path>& into, std::optional<Path> other) {
    if (!into) {
      into = std::move(other);
    } else if (other) {
      into->facts.join(other->facts);
      into->odds += other->odds;
      into->offer = into->offer == other->offer ? into->offer : kNone;
    }
  }

  std::optional<Path>& label(uint32_t number) {
    labels_.resize(std::max<size_t>(labels_.size(), number + 1));
    return labels_[number];
  }

  /// A local that is not live may change in its slot.
  void arriveAt(Path& path, uint32_t offset) const {
    const PackedPoint& point = *function_.pointAt(offset);
    path.facts.forgetDeadLocals(point, function_.locals);
    path.offset = offset;
    path.stackDepth = point.stackDepth;
    path.offer = kNone;
  }

  void overwrite(Path& path, uint32_t first, uint32_t end) {
    path.facts.forget(first, end);
    lastCall_ = index_;
  }

  [[nodiscard]] bool isStillInLocal(const Result& value) const {
    if (value.local == kNone || lastCall_ > value.readBy) {
      return false;
    }
    const auto written = lastWrites_.find(value.local);
    return written == lastWrites_.end() || written->second < value.readBy;
  }

  [[nodiscard]] TypeSet typeOf(const Path& path, uint32_t op) const {
    const Result& value = results_[op];
    const TypeSet refined = isStillInLocal(value) ? value.type & path.facts.typeOf(value.local) : 0;
    return refined != 0 ? refined : value.type;
  }

  /// These two tell whether the path can go on.
  bool assumeType(Path& path, uint32_t op, TypeSet type) const {
    const Result& value = results_[op];
    return (value.type & type) != 0 &&
           (!isStillInLocal(value) || path.facts.narrow(value.local, value.type & type));
  }
  bool assumeTruth(Path& path, uint32_t op, bool truth) const {
    const Result& test = results_[op];
    if (test.subject != kNone) {
      return assumeType(path, test.subject, truth ? test.type : ~test.type);
    }
    return test.constant.value_or(truth) == truth;
  }

  void write(Path& path, uint32_t slot, TypeSet type) {
    path.facts.assign(slot, type);
    lastWrites_[slot] = index_;
  }

  void trackValues(const OpView& op, Path& path) {
    Result& result = results_[index_];
    switch (op.opcode) {
      case Opcode::Get:
        result = {
            .type = path.facts.typeOf(imm::slot(op)), .local = imm::slot(op), .readBy = index_};
        break;
      case Opcode::Set:
        write(path, imm::slot(op), typeOf(path, operand(op, 0)));
        break;
      case Opcode::Push:
        write(path, function_.locals + path.stackDepth++, typeOf(path, operand(op, 0)));
        break;
      case Opcode::Pop:
        result.type = path.facts.typeOf(function_.locals + --path.stackDepth);
        path.facts.assign(function_.locals + path.stackDepth, anyType_);
        break;
      case Opcode::Read:
        result.type = variables_[imm::variable(op)];
        break;
      case Opcode::Write:
        variables_[imm::variable(op)] |= typeOf(path, operand(op, 0));
        break;
      case Opcode::Box:
      case Opcode::Singleton:
        result.type = TypeSet{1} << imm::leaf(op);
        break;
      case Opcode::Select:
        result.type = typeOf(path, operand(op, 1)) | typeOf(path, operand(op, 2));
        if (const std::optional<bool> choice = results_[operand(op, 0)].constant) {
          result.count = results_[operand(op, *choice ? 1 : 2)].count;
        }
        break;
      case Opcode::HiddenCount:
        result.count = hidden_;
        break;
      case Opcode::Eq:
        if (const OpView right = body_[operand(op, 1)];
            results_[operand(op, 0)].count && right.opcode == Opcode::Int) {
          result.constant = results_[operand(op, 0)].count == imm::literal(right);
        }
        break;
      case Opcode::GuardType:
      case Opcode::Refine:
        result = results_[operand(op, 0)];
        result.type &= imm::types(op);
        break;
      case Opcode::IsType:
        result = {.type = imm::types(op), .subject = operand(op, 0)};
        break;
      case Opcode::Bool:
        result.constant = imm::literal(op) != 0;
        break;
      case Opcode::IsInlined:
        result.constant = isInlined_;
        break;
      case Opcode::Not:
        result = results_[operand(op, 0)];
        result.type = ~result.type;
        if (result.constant) {
          result.constant = !*result.constant;
        }
        break;
      default:
        break;
    }
  }

  /// Tells whether control reaches the next op.
  bool trackControl(const OpView& op, Path& path) {
    switch (op.opcode) {
      case Opcode::At:
        arriveAt(path, imm::offset(op));
        return true;
      case Opcode::GuardType:
      case Opcode::Refine:
        return assumeType(path, operand(op, 0), imm::types(op));
      case Opcode::Guard:
        return assumeTruth(path, operand(op, 0), true);
      case Opcode::JumpIf:
        return branch(op, path);
      case Opcode::Jump:
        join(label(imm::label(op)), std::move(path));
        return false;
      case Opcode::Goto:
        leave(path, imm::offset(op));
        return false;
      case Opcode::CallVm:
        overwrite(path, imm::firstOverwritten(op), imm::endOverwritten(op));
        charge(path, &FrameCosts::vmCalls);
        return true;
      case Opcode::Return:
      case Opcode::TailNative:
        if (isInlined_) {
          charge(path, &FrameCosts::exits);
        }
        return false;
      case Opcode::InlineCall:
      case Opcode::InlineTail:
        offerCall(op, path);
        return true;
      case Opcode::InlineReturn:
        if (isInlined_) {
          scan_.returns[op.operands.size()] += path.odds;
        }
        return !isInlined_;
      case Opcode::InlineLeave:
        scan_.handsOver = true;
        return !isInlined_;
      default:
        return !info(op.opcode).has(op_flags::ENDS);
    }
  }

  void charge(const Path& path, double FrameCosts::* cost) {
    if (path.offer == kNone) {
      scan_.costs.*cost += path.odds;
    } else if (path.offerOdds > 0) {
      scan_.offers[path.offer].fallback.*cost += path.odds / path.offerOdds;
    }
  }

  bool branch(const OpView& op, Path& path) {
    Path taken = path;
    const bool canJump = assumeTruth(taken, operand(op, 0), true);
    const bool canGoOn = assumeTruth(path, operand(op, 0), false);
    if (canJump && canGoOn) {
      const double odds = 0.5 + (static_cast<double>(imm::hint(op)) * (0.5 - kRareOdds));
      taken.odds *= odds;
      path.odds *= 1 - odds;
    }
    if (canJump) {
      join(label(imm::label(op)), std::move(taken));
    }
    return canGoOn;
  }

  void offerCall(const OpView& op, Path& path) {
    const bool isTail = op.opcode == Opcode::InlineTail;
    CallOffer offer{.op = index_,
                    .offset = path.offset,
                    .callee = imm::callee(op),
                    .isTail = isTail,
                    .coversOperandStack =
                        !isTail && path.stackDepth > 0 && imm::calleeBase(op) < function_.locals,
                    .arguments = path.facts.from(isTail ? 0 : imm::calleeBase(op))};
    if (index_ > 0 && body_[index_ - 1].opcode == Opcode::Hide && (isInlined_ || !isTail)) {
      offer.hidden = static_cast<uint32_t>(body_[index_ - 1].operands.size());
    }
    if (isTail) {
      scan_.handsOver = true;
    } else {
      if (imm::resultRule(op) == ResultRule::Exact) {
        offer.exactResults = imm::resultCount(op);
      }
      // The odds stay with the fallback, which gets to the same code.
      Path returned{path.facts, path.offset, path.stackDepth, 0};
      overwrite(returned, std::min(imm::calleeBase(op), imm::firstResult(op)),
                function_.locals + path.stackDepth);
      join(label(imm::returnLabel(op)), returned);
      join(label(imm::leaveLabel(op)), std::move(returned));
    }
    path.offer = static_cast<uint32_t>(scan_.offers.size());
    path.offerOdds = path.odds;
    scan_.offers.push_back(std::move(offer));
  }

  /// A changed slot keeps what the scan found only if the scan saw it written.
  void leave(Path& path, uint32_t target) {
    for (const Postcondition& post : node_.translation->postconditions) {
      if (std::ranges::find(node_.relaxedSlots, post.slot) != node_.relaxedSlots.end()) {
        continue;
      }
      const bool isStale = post.changed && !lastWrites_.contains(post.slot);
      if (isStale || !path.facts.narrow(post.slot, post.type)) {
        path.facts.assign(post.slot, post.type);
      }
    }
    arriveAt(path, target);
    path.facts.forget(function_.locals + path.stackDepth, kNone);
    const auto arc = std::ranges::lower_bound(node_.arcs, target, {}, &CfgArc::target);
    std::optional<TypeFacts>& facts = scan_.arcs[static_cast<size_t>(arc - node_.arcs.begin())];
    if (facts) {
      facts->join(path.facts);
    } else {
      facts = std::move(path.facts);
    }
  }

  TypeSet anyType_;
  const Function& function_;
  const Node& node_;
  const PackedBody& body_;
  bool isInlined_;
  std::optional<uint32_t> hidden_;

  BodyScan scan_;
  uint32_t index_ = 0;
  /// Absent in code that cannot run.
  std::optional<Path> path_;
  std::vector<std::optional<Path>> labels_;
  std::vector<Result> results_;
  /// These three do not tell paths apart: they cover every op before this one.
  std::map<uint32_t, TypeSet> variables_;
  std::map<uint32_t, uint32_t> lastWrites_;
  uint32_t lastCall_ = 0;
};

}  // namespace

BodyScan scanBody(const Vm& vm, const CodeSize& sizes, const Function& function, const Node& node,
                  const TypeFacts& facts, bool isInlined, std::optional<uint32_t> hidden) {
  return Scanner(vm, function, node, isInlined, hidden).run(sizes, facts);
}

}  // namespace tierup::selecting
