// One pass over the pieces of a region in reverse postorder. A piece is built once, from the paths
// that reached it; a piece that none reached is not built. Only loop headers get edges afterwards,
// so only they have phis for every live slot.
#include "hir/builder.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "hir/builder/odds.h"
#include "hir/builder/path.h"
#include "hir/builder/plan.h"
#include "hir/builder/tidy.h"
#include "hir/edit.h"

namespace tierup::hir {
namespace {

/// The runs of a loop for each entry, where there are no counts.
constexpr double kAssumedTrips = 8;
/// What `count_results` reads. No body has so many variables.
constexpr uint32_t kResultCountVariable = UINT32_MAX;
/// What `give_closure` writes.
constexpr uint32_t kClosureVariable = UINT32_MAX - 1;

class Builder {
 public:
  /// The graph has no blocks yet.
  Builder(Graph graph, const Region& region)
      : region_(region),
        plan_(region),
        graph_(std::move(graph)),
        instances_(region.instances.size()),
        pieces_(plan_.pieces().size()) {}

  Graph build() && {
    Path entry(graph_, addBlock(graph_, entryWeight(region_)), activate(0, {}));
    goToBlock(std::move(entry), 0, 0);
    for (const uint32_t piece : plan_.order()) {
      pieces_[piece].isVisited = true;
      if (std::optional<Path> path = start(piece)) {
        buildPiece(plan_.pieces()[piece], *path);
      }
    }
    tidy(graph_);
    return std::move(graph_);
  }

 private:
  struct InstanceWork {
    /// Absent until control enters the instance.
    std::optional<Activation> activation;
    /// The caller, as of the `inline_call`. Tail callees share it.
    const Path* suspended = nullptr;
    std::optional<Path> ownSuspended;
  };

  struct PieceWork {
    std::vector<Path> arrivals;
    LoopHeader header;
    bool isVisited = false;
    /// For the first piece of a block, by op.
    std::vector<ValueId> results;
    std::vector<int64_t> odds;
  };

  [[nodiscard]] const RegionBlock& blockOf(const Piece& piece) const {
    return region_.instances[piece.instance].blocks[piece.block];
  }
  [[nodiscard]] bool isInlined(const Piece& piece) const {
    return plan_.continuation(piece.instance).has_value();
  }
  /// Such a header's guards go on its edges, so that its phis are typed and back edges fold them.
  [[nodiscard]] bool isGuardedOnEdges(const Piece& piece) const {
    return piece.isLoopHeader && piece.firstOp == 0 && !blockOf(piece).nextInChain;
  }

  Activation& activate(uint32_t instance, Activation activation) {
    activation.frame.function = region_.instances[instance].function;
    activation.shape = &region_.functions[activation.frame.function];
    return instances_[instance].activation.emplace(std::move(activation));
  }

  // Edges

  void goToBlock(Path path, uint32_t instance, uint32_t block) {
    path.moveTo(region_.instances[instance].blocks[block].offset);
    path.dropVariables();
    goTo(std::move(path), plan_.blockPiece(instance, block));
  }

  void goTo(Path path, uint32_t target) {
    const Piece& piece = plan_.pieces()[target];
    PieceWork& work = pieces_[target];
    if (!path.isOpen()) {
      return;
    }
    if (!piece.isLoopHeader) {
      work.arrivals.push_back(std::move(path));
      return;
    }
    if (work.isVisited && work.header.block == kNoBlock) {
      path.emit(Opcode::Unreachable);  // The header dominates this edge, and nothing reached it.
      return;
    }
    if (work.isVisited && piece.firstOp == 0) {
      path.emit(Opcode::Poll);
    }
    if (isGuardedOnEdges(piece)) {
      guardPreconditions(path, blockOf(piece));
    }
    if (path.isOpen()) {
      // A back edge's runs are already in the header's weight.
      const LoopHeader& header = headerOf(target);
      const double weight = graph_[header.block].weight;
      path.closeInto(header);
      graph_[header.block].weight = work.isVisited ? weight : graph_[header.block].weight;
    }
  }

  const LoopHeader& headerOf(uint32_t target) {
    LoopHeader& header = pieces_[target].header;
    if (header.block == kNoBlock) {
      header.block = addBlock(graph_);
      const Piece& piece = plan_.pieces()[target];
      if (piece.firstOp == 0) {
        addSlotPhis(header, piece);
      } else {
        addVariablePhis(header, blockOf(piece).body);
      }
    }
    return header;
  }

  void addSlotPhis(LoopHeader& header, const Piece& piece) {
    const Activation& activation = *instances_[piece.instance].activation;
    const Point& point = activation.pointAt(blockOf(piece).offset);
    const auto add = [&](uint32_t local) {
      const Instr phi{.opcode = Opcode::Phi, .rep = Rep::Value, .type = graph_.vm->anyType()};
      header.slots.bind({activation.frame.base + local, append(graph_, header.block, phi)});
    };
    std::ranges::for_each(point.liveLocals, add);
    for (uint32_t depth = 0; depth < point.stackDepth; ++depth) {
      add(activation.shape->locals + depth);
    }
    for (const Precondition& precondition : blockOf(piece).preconditions) {
      const Binding* phi = header.slots.find(activation.frame.base + precondition.slot);
      if (phi != nullptr && isGuardedOnEdges(piece)) {
        graph_[phi->value].type &= precondition.type;
      }
    }
  }

  void addVariablePhis(LoopHeader& header, const Body& body) {
    std::map<uint32_t, Rep> reps;
    for (const Op& op : body) {
      if (op.opcode == Opcode::Read) {
        reps[imm::variable(op)] = imm::rep(op);
      }
    }
    for (const auto& [variable, rep] : reps) {
      const TypeSet type = rep == Rep::Value ? graph_.vm->anyType() : 0;
      header.variables.bind({variable, addPhi(graph_, header.block, rep, type)});
    }
  }

  std::optional<Path> start(uint32_t target) {
    const Piece& piece = plan_.pieces()[target];
    PieceWork& work = pieces_[target];
    if (!work.arrivals.empty()) {
      return Path::join(std::move(work.arrivals));
    }
    // A later piece may be the first to reach an irreducible header. If none does, what is
    // built from it is removed at the end.
    const std::optional<Activation>& activation = instances_[piece.instance].activation;
    if (work.header.block == kNoBlock && !(piece.isIrreducible && activation)) {
      return std::nullopt;
    }
    const LoopHeader& header = headerOf(target);
    const double runs = chainWeight(region_.instances[piece.instance], piece.block);
    double& weight = graph_[header.block].weight;
    weight = runs > 0 ? std::max(weight, runs) : weight * kAssumedTrips;
    Path path = Path::from(graph_, header, *activation);
    path.moveTo(blockOf(piece).offset);
    return path;
  }

  // Preconditions

  static void guardPreconditions(Path& path, const RegionBlock& block) {
    for (const Precondition& precondition : block.preconditions) {
      path.narrow(Opcode::GuardType, precondition.type, path.get(precondition.slot));
    }
  }

  void testPreconditions(Path& path, const Piece& piece) {
    const RegionBlock& block = blockOf(piece);
    std::vector<std::pair<ValueId, TypeSet>> tests;
    for (const Precondition& precondition : block.preconditions) {
      const ValueId value = path.get(precondition.slot);
      if ((graph_[value].type & precondition.type) == 0) {
        goToBlock(path.split(), piece.instance, *block.nextInChain);
        return;
      }
      if ((graph_[value].type & ~precondition.type) != 0) {
        tests.emplace_back(value, precondition.type);
      }
    }
    const double rest = chainWeight(region_.instances[piece.instance], *block.nextInChain);
    const double failing = rest / static_cast<double>(std::max<size_t>(tests.size(), 1));
    for (const auto& [value, type] : tests) {
      const ValueId passes = path.emit(Opcode::IsType, {static_cast<int64_t>(type)}, {value});
      Path passed = path.fork(passes, oddsOf(block.weight + rest - failing, failing));
      // What is left of a narrow type may settle the next member's test.
      if (const TypeSet known = graph_[value].type;
          tests.size() == 1 && known != graph_.vm->anyType()) {
        path.narrow(Opcode::Refine, known & ~type, value);
      }
      goToBlock(std::exchange(path, std::move(passed)), piece.instance, *block.nextInChain);
    }
    for (const auto& [value, type] : tests) {
      path.narrow(Opcode::Refine, type, value);
    }
  }

  // Bodies

  void buildPiece(const Piece& piece, Path& path) {
    const RegionBlock& block = blockOf(piece);
    PieceWork& work = pieces_[plan_.blockPiece(piece.instance, piece.block)];
    if (work.results.empty()) {
      work.results.assign(block.body.size(), kNoValue);
      work.odds = jumpOdds(block, isInlined(piece));
    }
    if (piece.firstOp == 0 && block.nextInChain) {
      testPreconditions(path, piece);
    } else if (piece.firstOp == 0 && !isGuardedOnEdges(piece)) {
      guardPreconditions(path, block);
    }
    for (uint32_t position = piece.firstOp; path.isOpen(); ++position) {
      const Op& op = block.body.at(position);
      std::vector<ValueId> operands;
      operands.reserve(op.operands.size());
      for (const uint32_t operand : op.operands) {
        operands.push_back(work.results[operand]);
      }
      if (std::ranges::count(operands, kNoValue) != 0) {
        path.emit(Opcode::Unreachable);  // An op that runs on every path here was not reached.
      } else if (op.opcode == Opcode::JumpIf) {
        goTo(path.fork(operands[0], work.odds[position]), plan_.labelPiece(piece, imm::label(op)));
      } else if (!buildControl(piece, position, operands, path)) {
        work.results[position] = buildValue(piece, position, std::move(operands), path);
      }
    }
  }

  ValueId buildValue(const Piece& piece, uint32_t position, std::vector<ValueId> operands,
                     Path& path) {
    const Op& op = blockOf(piece).body[position];
    Immediates immediates{};
    std::copy_n(op.immediates.begin(), std::min(op.immediates.size(), immediates.size()),
                immediates.begin());
    switch (op.opcode) {
      case Opcode::At:
        path.moveTo(imm::offset(op));
        break;
      case Opcode::Get:
        return path.get(imm::slot(op));
      case Opcode::Set:
        path.set(imm::slot(op), operands[0]);
        break;
      case Opcode::Push:
        path.push(operands[0]);
        break;
      case Opcode::Pop:
        return path.pop();
      case Opcode::Read:
        return path.read(imm::variable(op));
      case Opcode::Write:
        path.write(imm::variable(op), operands[0]);
        break;
      case Opcode::IsInlined:
        return path.emit(Opcode::Bool, {isInlined(piece) ? 1 : 0});
      case Opcode::IsDeclined:
        return path.emit(Opcode::Bool, {isNextOfferDeclined(blockOf(piece), position) ? 1 : 0});
      case Opcode::HiddenCount:
        return path.emit(Opcode::Int, {path.activation().hidden});
      case Opcode::LacksWordBits:
        return path.emit(Opcode::Bool,
                         {path.activation().lacksWordBits(imm::frameWord(op)) ? 1 : 0});
      case Opcode::OwnWord:
        return path.emit(Opcode::Int, {path.activation().frame.word});
      case Opcode::GiveClosure:
        path.write(kClosureVariable, operands[0]);
        break;
      case Opcode::OwnClosure:
        return isInlined(piece) ? path.activation().closures.back() : path.missing();
      case Opcode::GetHidden:
        return path.getHidden(imm::hiddenIndex(op));
      case Opcode::CountResults:
        return path.read(kResultCountVariable);
      case Opcode::SlotAddress:
        return path.emit(op.opcode, {path.slotOf(imm::slot(op))});
      case Opcode::PopFrame:
        return isInlined(piece) ? path.emit(op.opcode) : kNoValue;
      case Opcode::Guard:
        path.guard(imm::exitKind(op), operands[0]);
        break;
      case Opcode::GuardType:
      case Opcode::Refine:
        return path.narrow(op.opcode, imm::types(op), operands[0]);
      case Opcode::Store:
        path.store(immediates, operands[0], operands[1]);
        break;
      case Opcode::CallVm:
        return path.callVm(imm::helper(op), imm::firstOverwritten(op), imm::endOverwritten(op),
                           std::move(operands));
      default:
        // The rest of the builder's own ops do nothing: `assume`, and offers that do not apply.
        if (!info(op.opcode).has(op_flags::BODY)) {
          return path.emit(op.opcode, immediates, std::move(operands));
        }
    }
    return kNoValue;
  }

  /// Returns whether the op took control elsewhere.
  bool buildControl(const Piece& piece, uint32_t position, const std::vector<ValueId>& operands,
                    Path& path) {
    const Op& op = blockOf(piece).body[position];
    switch (op.opcode) {
      case Opcode::Label:
      case Opcode::Jump:
        goTo(path.split(), plan_.labelPiece(piece, imm::label(op)));
        break;
      case Opcode::Goto:
        buildGoto(piece, successorOf(blockOf(piece), imm::offset(op)), path.split());
        break;
      case Opcode::InlineCall:
      case Opcode::InlineTail:
        if (const std::optional<uint32_t> callee = calleeOf(blockOf(piece), position)) {
          buildCall(piece, position, *callee, path.split());
        }
        break;
      case Opcode::InlineReturn:
      case Opcode::InlineLeave:
        if (isInlined(piece)) {
          buildReturn(piece, op, operands, path.split());
        }
        break;
      case Opcode::Return:
      case Opcode::TailNative:
        if (isInlined(piece)) {
          path.exit(ExitKind::Boundary);
        }
        break;
      default:
        break;
    }
    return !path.isOpen();
  }

  void buildGoto(const Piece& piece, const Successor& successor, Path path) {
    if (successor.block) {
      goToBlock(std::move(path), piece.instance, *successor.block);
      return;
    }
    path.moveTo(successor.offset);
    if (!successor.isTranslated || isInlined(piece)) {
      path.exit(successor.isTranslated ? ExitKind::Boundary : ExitKind::Unseen);
      return;
    }
    const ValueId code =
        path.callVm(graph_.vm->frames.link, 0, 0,
                    {path.emit(Opcode::Context), path.emit(Opcode::Int, {successor.offset})});
    const uint32_t firstOnStack = slotsInFrame(*graph_.vm, graph_.functions);
    path.emit(Opcode::TailNative, {}, {code, path.emit(Opcode::SlotAddress, {firstOnStack})});
  }

  /// The operands of a `hide` just before an offer.
  [[nodiscard]] std::vector<ValueId> hiddenFor(const Piece& piece, uint32_t offer) const {
    const Body& body = blockOf(piece).body;
    std::vector<ValueId> values;
    if (offer > 0 && body[offer - 1].opcode == Opcode::Hide) {
      for (const uint32_t operand : body[offer - 1].operands) {
        values.push_back(pieces_[plan_.blockPiece(piece.instance, piece.block)].results[operand]);
      }
    }
    return values;
  }

  void buildCall(const Piece& piece, uint32_t position, uint32_t callee, Path path) {
    const Op& op = blockOf(piece).body[position];
    InstanceWork& work = instances_[callee];
    Activation activation;
    if (op.opcode == Opcode::InlineCall) {
      const CallSite site(op);
      activation = path.calleeFrame(site.calleeBase, site.word);
      work.suspended = &work.ownSuspended.emplace(path);
    } else {
      activation = path.activation();
      activation.frame.word =
          isInlined(piece) ? wordAfterTail(activation.frame.word, imm::frameWord(op)) : 0;
      work.suspended = instances_[piece.instance].suspended;
    }
    if (graph_.vm->framesHaveClosures() && !activation.callers.empty()) {
      const ValueId closure = path.read(kClosureVariable);
      activation.closures.resize(activation.callers.size());
      activation.closures.back() = closure != kNoValue ? closure : path.missing();
    }
    Activation& entered = activate(callee, std::move(activation));
    path.enter(entered);
    if (!entered.callers.empty()) {
      path.hideBelow(entered, hiddenFor(piece, position),
                     region_.instances[callee].blocks[0].offset);
    }
    goToBlock(std::move(path), callee, 0);
  }

  void buildReturn(const Piece& piece, const Op& op, const std::vector<ValueId>& values,
                   Path path) {
    const auto& [site, returnPiece, leavePiece] = *plan_.continuation(piece.instance);
    const Path& caller = *instances_[piece.instance].suspended;
    if (op.opcode == Opcode::InlineLeave) {
      path.leave(caller, site.firstResult);
      goTo(std::move(path), leavePiece);
    } else if (!allowsResults(site.rule, values.size(), site.results)) {
      path.exit(ExitKind::Speculation);
    } else {
      path.resume(caller, site.calleeBase);
      for (uint32_t i = 0; i < site.results; ++i) {
        path.set(site.firstResult + i, i < values.size() ? values[i] : path.missing());
      }
      const Body& body = blockOf(plan_.pieces()[returnPiece]).body;
      if (std::ranges::count(body, Opcode::CountResults, &Op::opcode) != 0) {
        path.write(kResultCountVariable, path.emit(Opcode::Int, {std::ssize(values)}));
      }
      goTo(std::move(path), returnPiece);
    }
  }

  const Region& region_;
  const Plan plan_;
  Graph graph_;
  std::vector<InstanceWork> instances_;
  std::vector<PieceWork> pieces_;
};

}  // namespace

Graph buildRegion(const Vm& vm, const Region& region) {
  Graph graph{.vm = &vm, .entryOffset = region.instances[0].blocks[0].offset};
  for (const FunctionShape& function : region.functions) {
    graph.functions.push_back({function.frameSize, function.position});
  }
  return Builder(std::move(graph), region).build();
}

Graph buildRoutine(const Vm& vm, uint32_t helper) {
  // A routine is a region of one block, in a frame with no locals.
  Region region;
  region.functions.emplace_back().points.emplace_back();
  region.instances.emplace_back().blocks.emplace_back().body = vm.helpers.at(helper).body;
  return Builder({.vm = &vm}, region).build();
}

}  // namespace tierup::hir
