#include "llvm_backend/unchecked_loops.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include <array>
#include <utility>
#include <vector>

namespace tierup::backend {
namespace {

using llvm::BasicBlock;
using llvm::dyn_cast;
using llvm::Instruction;
using llvm::isa;
using llvm::Value;

constexpr uint64_t kFewestTurns = 8;
/// A signal waits for a few microseconds at most.
constexpr uint64_t kTurnsPerPoll = 1024;

constexpr auto kRoundedOps = std::to_array<std::pair<llvm::Intrinsic::ID, Instruction::BinaryOps>>(
    {{llvm::Intrinsic::experimental_constrained_fadd, Instruction::FAdd},
     {llvm::Intrinsic::experimental_constrained_fsub, Instruction::FSub},
     {llvm::Intrinsic::experimental_constrained_fmul, Instruction::FMul},
     {llvm::Intrinsic::experimental_constrained_fdiv, Instruction::FDiv}});

std::optional<Instruction::BinaryOps> plainOpOf(const Instruction& instruction) {
  const auto* call = dyn_cast<llvm::IntrinsicInst>(&instruction);
  for (const auto& [rounded, plain] : kRoundedOps) {
    if (call != nullptr && call->getIntrinsicID() == rounded) {
      return plain;
    }
  }
  return std::nullopt;
}

/// The instructions of a turn, if the loop has one path, stores, and has no other effect.
std::vector<Instruction*> turnOf(const llvm::Loop& loop) {
  std::vector<Instruction*> turn;
  BasicBlock* block = loop.getHeader();
  do {
    for (Instruction& each : *block) {
      if (isa<llvm::CallBase>(each) && !plainOpOf(each) &&
          (!isa<llvm::IntrinsicInst>(each) || each.mayReadOrWriteMemory())) {
        return {};
      }
      turn.push_back(&each);
    }
    const auto inside = llvm::to_vector(llvm::make_filter_range(
        llvm::successors(block), [&](const BasicBlock* next) { return loop.contains(next); }));
    if (inside.size() != 1 || !isa<llvm::BranchInst>(block->getTerminator())) {
      return {};
    }
    block = inside[0];
  } while (block != loop.getHeader() && block->phis().empty());
  const bool stores = llvm::any_of(turn, llvm::IsaPred<llvm::StoreInst>);
  return block == loop.getHeader() && stores ? turn : std::vector<Instruction*>();
}

class Copier {
 public:
  Copier(llvm::Loop& loop, llvm::ScalarEvolution& evolution)
      : loop_(loop),
        evolution_(evolution),
        before_(loop.getLoopPreheader()),
        turn_(turnOf(loop)),
        ir_(before_->getTerminator()),
        expander_(evolution, "unchecked") {}

  /// Whether the turns are independent but for memory, and all exits can be foreseen.
  bool analyse() {
    bool advances = false;
    for (Instruction* each : turn_) {
      if (auto* branch = dyn_cast<llvm::BranchInst>(each);
          branch != nullptr && branch->isConditional() && !foresee(*branch)) {
        return false;
      }
      if (isa<llvm::PHINode>(each) && strideOf(each) == nullptr &&
          llvm::any_of(each->users(),
                       [&](auto* user) { return loop_.contains(llvm::cast<Instruction>(user)); })) {
        return false;
      }
      advances = advances || (isa<llvm::IntToPtrInst>(each) && strideOf(each->getOperand(0)));
    }
    return advances && !limits_.empty() && llvm::none_of(turn_, [&](Instruction* each) {
             return each->isVolatile() && !llvm::is_contained(polling_, each);
           });
  }

  void copy() {
    Value* total = expand(evolution_.getUMinFromMismatchedTypes(limits_));
    total = ir_.CreateZExt(total, ir_.getInt64Ty());
    findStarts();

    BasicBlock* header = loop_.getHeader();
    const auto newBlock = [&](const char* name) {
      return BasicBlock::Create(ir_.getContext(), name, header->getParent(), header);
    };
    BasicBlock* batch = newBlock("batch");
    BasicBlock* enter = newBlock("enter");
    BasicBlock* body = newBlock("unchecked");
    BasicBlock* rest = newBlock("rest");
    before_->getTerminator()->setSuccessor(0, batch);

    ir_.SetInsertPoint(batch);
    llvm::PHINode* done = ir_.CreatePHI(ir_.getInt64Ty(), 2);
    done->addIncoming(ir_.getInt64(0), before_);
    Value* left = ir_.CreateSub(total, done);
    ir_.CreateCondBr(ir_.CreateAnd(ir_.CreateICmpUGE(left, ir_.getInt64(kFewestTurns)), poll()),
                     enter, rest);

    ir_.SetInsertPoint(enter);
    Value* end = ir_.CreateAdd(
        done, ir_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, left, ir_.getInt64(kTurnsPerPoll)));
    done->addIncoming(end, body);
    ir_.CreateBr(body);

    ir_.SetInsertPoint(body);
    llvm::PHINode* index = ir_.CreatePHI(ir_.getInt64Ty(), 2);
    copyTurn(index);
    Value* next = ir_.CreateNUWAdd(index, ir_.getInt64(1));
    index->addIncoming(done, enter);
    index->addIncoming(next, body);
    ir_.CreateCondBr(ir_.CreateICmpEQ(next, end), batch, body);

    ir_.SetInsertPoint(rest);
    for (llvm::PHINode& phi : header->phis()) {
      phi.setIncomingValueForBlock(before_, valueAfter(phi, done, body));
      phi.replaceIncomingBlockWith(before_, rest);
    }
    ir_.CreateBr(header);
  }

 private:
  /// A word that grows by the same constant in each turn.
  struct Stride {
    Value* start = nullptr;
    llvm::ConstantInt* step = nullptr;
  };

  const llvm::SCEVAddRecExpr* strideOf(Value* value) {
    const auto* series = value->getType()->isIntegerTy(64)
                             ? dyn_cast<llvm::SCEVAddRecExpr>(evolution_.getSCEV(value))
                             : nullptr;
    return series != nullptr && series->getLoop() == &loop_ && series->isAffine() &&
                   isa<llvm::SCEVConstant>(series->getOperand(1)) && canExpand(series->getStart())
               ? series
               : nullptr;
  }

  bool canExpand(const llvm::SCEV* value) const {
    return !isa<llvm::SCEVCouldNotCompute>(value) &&
           expander_.isSafeToExpandAt(value, before_->getTerminator());
  }

  Value* expand(const llvm::SCEV* value) {
    return expander_.expandCodeFor(value, value->getType(), before_->getTerminator());
  }

  bool foresee(llvm::BranchInst& exit) {
    const llvm::SCEV* turns = evolution_.getExitCount(&loop_, exit.getParent());
    if (canExpand(turns)) {
      limits_.push_back(turns);
      return true;
    }
    polls_.push_back(&exit);
    return notePolling(exit.getCondition());
  }

  /// Whether only what another thread or a signal writes can change the value.
  bool notePolling(Value* value) {
    if (loop_.isLoopInvariant(value)) {
      return true;
    }
    auto* instruction = llvm::cast<Instruction>(value);
    const bool isPure = isa<llvm::CmpInst, llvm::CastInst, llvm::GetElementPtrInst>(instruction) ||
                        instruction->isBitwiseLogicOp();
    if (!(isPure || instruction->isVolatile()) || !instruction->hasOneUse() ||
        !llvm::all_of(instruction->operands(), [&](Value* each) { return notePolling(each); })) {
      return false;
    }
    polling_.push_back(instruction);
    return true;
  }

  void findStarts() {
    llvm::DenseMap<Value*, Value*> pointers;
    for (Instruction* each : turn_) {
      const bool isPointer = isa<llvm::IntToPtrInst>(each);
      const auto* series = isPointer || isa<llvm::PHINode>(each)
                               ? strideOf(isPointer ? each->getOperand(0) : each)
                               : nullptr;
      if (series == nullptr) {
        continue;
      }
      Value* start = expand(series->getStart());
      if (isPointer) {
        // The vectorizer tells accesses apart by their pointers.
        Value*& pointer = pointers[start];
        start = pointer = pointer != nullptr ? pointer : ir_.CreateIntToPtr(start, ir_.getPtrTy());
      }
      strides_[each] = {start, llvm::cast<llvm::SCEVConstant>(series->getOperand(1))->getValue()};
    }
  }

  Value* copyOf(Value* value) const { return copies_.lookup_or(value, value); }

  Value* emitCopy(const Instruction& original) {
    if (const auto plain = plainOpOf(original)) {
      return ir_.Insert(llvm::BinaryOperator::Create(*plain, copyOf(original.getOperand(0)),
                                                     copyOf(original.getOperand(1))));
    }
    Instruction* copy = ir_.Insert(original.clone());
    for (llvm::Use& operand : copy->operands()) {
      operand = copyOf(operand);
    }
    return copy;
  }

  /// True if the loop may go on.
  Value* poll() {
    for (Instruction* each : polling_) {
      copies_[each] = emitCopy(*each);
    }
    Value* isQuiet = ir_.getTrue();
    for (const llvm::BranchInst* exit : polls_) {
      Value* test = copyOf(exit->getCondition());
      isQuiet = ir_.CreateAnd(loop_.contains(exit->getSuccessor(0)) ? test : ir_.CreateNot(test),
                              isQuiet);
    }
    return isQuiet;
  }

  Value* valueInTurn(const Stride& stride, Value* index) {
    if (stride.start->getType()->isPointerTy()) {
      return ir_.CreateInBoundsPtrAdd(stride.start, ir_.CreateNSWMul(index, stride.step));
    }
    return ir_.CreateAdd(stride.start, ir_.CreateMul(index, stride.step));
  }

  void copyTurn(Value* index) {
    for (Instruction* each : turn_) {
      if (strides_.contains(each)) {
        copies_[each] = valueInTurn(strides_[each], index);
      } else if (!isa<llvm::PHINode, llvm::BranchInst>(each) &&
                 !llvm::is_contained(polling_, each)) {
        copies_[each] = emitCopy(*each);
      }
    }
  }

  /// What a phi of the loop starts with, after `done` turns of the copy.
  Value* valueAfter(llvm::PHINode& phi, llvm::PHINode* done, BasicBlock* body) {
    if (strides_.contains(&phi)) {
      return valueInTurn(strides_[&phi], done);
    }
    auto* last = llvm::PHINode::Create(phi.getType(), 2, "", done->getIterator());
    last->addIncoming(phi.getIncomingValueForBlock(before_), before_);
    last->addIncoming(copyOf(phi.getIncomingValueForBlock(loop_.getLoopLatch())), body);
    return last;
  }

  llvm::Loop& loop_;
  llvm::ScalarEvolution& evolution_;
  BasicBlock* before_;
  std::vector<Instruction*> turn_;
  llvm::IRBuilder<> ir_;
  llvm::SCEVExpander expander_;
  /// For each exit that is no poll, how many turns pass it.
  llvm::SmallVector<const llvm::SCEV*> limits_;
  std::vector<llvm::BranchInst*> polls_;
  /// What computes their conditions, in order.
  std::vector<Instruction*> polling_;
  llvm::DenseMap<Value*, Stride> strides_;
  llvm::DenseMap<Value*, Value*> copies_;
};

/// Scalar evolution takes for invariant only what is outside the loop.
void hoistInvariants(llvm::Loop& loop) {
  for (Instruction* each : turnOf(loop)) {
    bool hasChanged = false;
    if (each->hasMetadata(llvm::LLVMContext::MD_invariant_load) &&
        isa<llvm::GlobalValue>(each->getOperand(0))) {
      each->moveBefore(loop.getLoopPreheader()->getTerminator()->getIterator());
    } else {
      loop.makeLoopInvariant(each, hasChanged);
    }
  }
}

}  // namespace

bool addUncheckedLoops(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  std::vector<BasicBlock*> headers;
  for (const llvm::Loop* loop :
       analyses.getResult<llvm::LoopAnalysis>(function).getLoopsInPreorder()) {
    if (loop->isInnermost() && !turnOf(*loop).empty()) {
      headers.push_back(loop->getHeader());
    }
  }
  bool hasAdded = false;
  for (const BasicBlock* header : headers) {
    llvm::LoopInfo& loops = analyses.getResult<llvm::LoopAnalysis>(function);
    llvm::Loop& loop = *loops.getLoopFor(header);
    if (loop.getLoopPreheader() == nullptr) {
      llvm::InsertPreheaderForLoop(&loop,
                                   &analyses.getResult<llvm::DominatorTreeAnalysis>(function),
                                   &loops, nullptr, false);
    }
    hoistInvariants(loop);
    if (Copier copier(loop, analyses.getResult<llvm::ScalarEvolutionAnalysis>(function));
        copier.analyse()) {
      copier.copy();
      hasAdded = true;
    }
    analyses.invalidate(function, llvm::PreservedAnalyses::none());
  }
  return hasAdded;
}

void restoreRounding(llvm::Function& function) {
  for (Instruction& each : llvm::make_early_inc_range(llvm::instructions(function))) {
    for (const auto& [rounded, plain] : kRoundedOps) {
      if (each.getOpcode() == plain) {
        each.replaceAllUsesWith(llvm::IRBuilder<>(&each).CreateConstrainedFPBinOp(
            rounded, each.getOperand(0), each.getOperand(1), {}, "", nullptr,
            llvm::RoundingMode::Dynamic, llvm::fp::ebIgnore));
        each.eraseFromParent();
        break;
      }
    }
  }
}

}  // namespace tierup::backend
