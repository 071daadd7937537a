#include "llvm_backend/translate.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Statepoint.h>

#include <array>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "hir/edit.h"
#include "llvm_backend/arithmetic.h"
#include "llvm_backend/linked_code.h"
#include "llvm_backend/packing.h"

namespace tierup::backend {
namespace {

using lir::Condition;
using lir::Instr;
using lir::Op;
using lir::Type;
using llvm::BasicBlock;

/// The client promises no alignment, and neither processor needs any.
constexpr llvm::Align kUnaligned;
constexpr uint32_t kGuardPassesPerExit = 1U << 20U;

llvm::Function* addRegionFunction(llvm::Module& module) {
  llvm::Type* word = llvm::Type::getInt64Ty(module.getContext());
  llvm::Function* function = llvm::Function::Create(
      llvm::FunctionType::get(word, {word, word, word}, false), llvm::Function::ExternalLinkage,
      llvm::StringRef(names::kRegion), module);
  function->getArg(0)->setName("context");
  function->getArg(1)->setName("frame");
  function->getArg(2)->setName("slots");
  function->setDoesNotThrow();
  function->setAlignment(llvm::Align(blob::kCodeAlignment));
  // A 256-bit store would cost a vzeroupper before every call.
  function->addFnAttr("prefer-vector-width", "128");
  // Only a function with a collector strategy may hold statepoints.
  function->setGC("statepoint-example");
  if (module.getTargetTriple().isX86()) {
    // Library calls go through an import, like helpers, and need no stub.
    module.setRtLibUseGOT();
  } else {
    // JITLink does not know the tiny code model's loads from the GOT, so LLVM must add no call.
    function->addFnAttr("no-builtins");
  }
  return function;
}

llvm::CmpInst::Predicate predicateOf(Condition condition) {
  using enum llvm::CmpInst::Predicate;
  constexpr std::array kPredicates{ICMP_EQ,  ICMP_NE,  ICMP_SLT, ICMP_SGE, ICMP_SLE, ICMP_SGT,
                                   ICMP_ULT, ICMP_UGE, ICMP_ULE, ICMP_UGT, ICMP_EQ,  ICMP_NE,
                                   FCMP_OEQ, FCMP_UNE, FCMP_OLT, FCMP_UGE, FCMP_OLE, FCMP_UGT};
  return kPredicates.at(static_cast<size_t>(condition));
}

class Translator {
 public:
  Translator(const lir::Function& source, const Vm& vm, llvm::Module& module)
      : source_(source),
        vm_(vm),
        module_(module),
        isX86_(module.getTargetTriple().isX86()),
        ir_(module.getContext()),
        function_(addRegionFunction(module)),
        values_(source.instrs.size()),
        blocks_(source.blocks.size()),
        exits_(source.exits.size()),
        aliasTags_(vm.classes.size()) {}

  void run() {
    for (const uint32_t block : source_.order) {
      blocks_[block] = addBlock(block == 0 ? "entry" : "");
      ir_.SetInsertPoint(blocks_[block]);
      for (const lir::Value phi : source_.blocks[block].phis) {
        const Instr& instr = source_[phi];
        values_[index(phi)] = block == 0
                                  ? static_cast<llvm::Value*>(function_->getArg(instr.number))
                                  : ir_.CreatePHI(typeOf(instr.type), 2);
      }
    }
    for (const uint32_t block : source_.order) {
      ir_.SetInsertPoint(blocks_[block]);
      for (const lir::Value id : source_.blocks[block].instrs) {
        values_[index(id)] = emit(source_[id]);
      }
    }
  }

 private:
  llvm::Value* emit(const Instr& instr) {
    switch (instr.op) {
      case Op::Copy:
        return operand(instr, 0, instr.type);
      case Op::StackPointer:
        return stackPointer();
      case Op::ZeroByte:
        zero_ = zero_ != nullptr ? zero_ : ir_.CreateGlobalString("", "zero");
        return ir_.CreatePtrToInt(zero_, ir_.getInt64Ty());
      case Op::Compute:
        return compute(instr);
      case Op::Quotient:
      case Op::Remainder: {
        llvm::Value* dividend = operand(instr, 0);
        return ir_.CreateBinOp(
            instr.op == Op::Quotient ? llvm::Instruction::SDiv : llvm::Instruction::SRem, dividend,
            operand(instr, 1));
      }
      case Op::Compare:
        return test(instr);
      case Op::Select: {
        llvm::Value* condition = test(instr);
        llvm::Value* yes = operand(instr, 2, instr.type);
        return ir_.CreateSelect(condition, yes, operand(instr, 3, instr.type));
      }
      case Op::Load:
        return load(instr);
      case Op::Store:
        return store(instr);
      case Op::Call:
        return callHelper(instr);
      case Op::CallRegion:
        return callRegion(instr);
      case Op::Checked: {
        llvm::Value* left = operand(instr, 0);
        const CheckedResult result = emitChecked(ir_, instr.opcode, left, operand(instr, 1));
        exitIf(result.overflowed, true, instr.exit);
        return result.value;
      }
      case Op::Guard:
        exitIf(test(instr), false, instr.exit);
        return nullptr;
      default:
        return emitEnd(instr);
    }
  }

  llvm::Value* emitEnd(const Instr& instr) {
    const auto& [first, second] = source_.blocks[instr.block].edgeRoom;
    switch (instr.op) {
      case Op::Exit:
        return ir_.CreateBr(exitBlock(instr.exit));
      case Op::Jump:
        return ir_.CreateBr(follow(first));
      case Op::Branch: {
        BasicBlock* ifTrue = follow(first);
        BasicBlock* ifFalse = follow(second);
        return branch(test(instr), ifTrue, ifFalse, instr.number, hir::kBranchScale - instr.number);
      }
      case Op::Return:
        return ir_.CreateRet(operand(instr, 0));
      case Op::TailCall: {
        llvm::CallInst* call = callRegion(instr);
        call->setTailCallKind(llvm::CallInst::TCK_MustTail);
        return ir_.CreateRet(call);
      }
      case Op::Unreachable:
        return ir_.CreateUnreachable();
      default:
        throw std::logic_error("an op of LIR is not for optimized code");
    }
  }

  // Values

  llvm::Type* typeOf(Type type) {
    switch (type) {
      case Type::None:
        return ir_.getVoidTy();
      case Type::Float:
        return ir_.getDoubleTy();
      case Type::Bool:
        return ir_.getInt1Ty();
      case Type::Byte:
        return ir_.getInt8Ty();
      case Type::Int:
        break;
    }
    return ir_.getInt64Ty();
  }

  llvm::Value* bitsOf(lir::Value value) {
    const Instr& instr = source_[value];
    if (!instr.isInNoBlock()) {
      return values_[index(value)];
    }
    return instr.op == Op::Constant ? ir_.getInt64(instr.number)
                                    : loadImport(static_cast<blob::Place>(instr.number));
  }

  llvm::Value* convert(llvm::Value* bits, llvm::Type* type) {
    if (bits->getType() == type) {
      return bits;
    }
    if (bits->getType()->isDoubleTy()) {
      bits = ir_.CreateBitCast(bits, ir_.getInt64Ty());
    }
    return type->isDoubleTy() ? ir_.CreateBitCast(ir_.CreateZExt(bits, ir_.getInt64Ty()), type)
                              : ir_.CreateZExtOrTrunc(bits, type);
  }

  llvm::Value* operand(const Instr& instr, size_t position, Type type = Type::Int) {
    return convert(bitsOf(source_.operandsOf(instr)[position]), typeOf(type));
  }

  /// It is loaded at each use, so that it holds no register.
  llvm::Value* loadImport(blob::Place place) {
    llvm::GlobalVariable*& word = imports_[static_cast<uint32_t>(place)];
    if (word == nullptr) {
      const std::string_view prefix = blob::sourceOf(place) == blob::Source::Symbol
                                          ? names::kSymbolPrefix
                                          : names::kExternPrefix;
      word = module_.getOrInsertGlobal(std::string(prefix) + std::to_string(blob::numberOf(place)),
                                       ir_.getInt64Ty());
      word->setConstant(true);
      word->setDSOLocal(true);
      word->setAlignment(llvm::Align(sizeof(uint64_t)));
    }
    // The register allocator repeats an invariant load rather than spill its result.
    llvm::LoadInst* load = ir_.CreateLoad(ir_.getInt64Ty(), word);
    load->setMetadata(llvm::LLVMContext::MD_invariant_load,
                      llvm::MDNode::get(ir_.getContext(), {}));
    return load;
  }

  llvm::Value* stackPointer() {
    llvm::MDNode* name = llvm::MDNode::get(
        ir_.getContext(), llvm::MDString::get(ir_.getContext(), isX86_ ? "rsp" : "sp"));
    return ir_.CreateIntrinsic(llvm::Intrinsic::read_register, {ir_.getInt64Ty()},
                               {llvm::MetadataAsValue::get(ir_.getContext(), name)});
  }

  llvm::Value* compute(const Instr& instr) {
    const char letter = info(instr.opcode).operands[0];
    const Type narrowest = instr.type == Type::Float ? Type::Int : instr.type;
    const Type type = letter == 'f' ? Type::Float : narrowest;
    llvm::Value* left = operand(instr, 0, type);
    return emitArithmetic(ir_, instr.opcode, left,
                          instr.operandCount > 1 ? operand(instr, 1, type) : nullptr);
  }

  /// The narrowest in which a test means the same.
  [[nodiscard]] Type typeOfTest(const Instr& instr) const {
    if (isOnFloats(instr.condition)) {
      return Type::Float;
    }
    const Instr& left = source_[source_.operandsOf(instr)[0]];
    const Instr& right = source_[source_.operandsOf(instr)[1]];
    const uint64_t most = left.type == Type::Bool ? 1 : UINT8_MAX;
    const bool fits = right.type == left.type ||
                      (right.op == Op::Constant && static_cast<uint64_t>(right.number) <= most);
    return fits && !isSigned(instr.condition) ? left.type : Type::Int;
  }

  llvm::Value* test(const Instr& instr) {
    const Type type = typeOfTest(instr);
    llvm::Value* left = operand(instr, 0, type);
    llvm::Value* right = operand(instr, 1, type);
    if (instr.condition == Condition::NotEqual && right == ir_.getFalse()) {
      return left;
    }
    if (instr.condition == Condition::NoBits || instr.condition == Condition::SomeBits) {
      // A volatile load becomes an operand only at its own width.
      if (const auto* widened = llvm::dyn_cast<llvm::ZExtInst>(left)) {
        left = widened->getOperand(0);
      }
      left = ir_.CreateAnd(left, ir_.CreateTrunc(right, left->getType()));
      right = llvm::Constant::getNullValue(left->getType());
    }
    return ir_.CreateCmp(predicateOf(instr.condition), left, right);
  }

  // Memory and calls

  llvm::Value* addressOf(const Instr& access) {
    llvm::Value* word = operand(access, 0);
    llvm::Value*& base = pointers_[{ir_.GetInsertBlock(), word}];
    if (base == nullptr) {
      base = ir_.CreateIntToPtr(word, ir_.getPtrTy());
    }
    return access.number == 0 ? base : ir_.CreatePtrAdd(base, ir_.getInt64(access.number));
  }

  llvm::Instruction* describe(llvm::Instruction* instruction, const Instr& access) {
    if (access.memoryClass != lir::kAnyClass) {
      llvm::MDNode*& tag = aliasTags_[access.memoryClass];
      if (tag == nullptr) {
        llvm::MDBuilder metadata(ir_.getContext());
        llvm::MDNode* type = metadata.createTBAAScalarTypeNode(
            vm_.classes[access.memoryClass].name, metadata.createTBAARoot("memory classes"));
        tag = metadata.createTBAAStructTagNode(type, type, 0);
      }
      instruction->setMetadata(llvm::LLVMContext::MD_tbaa, tag);
    }
    return instruction;
  }

  /// The type in which an access moves a value.
  llvm::Type* typeInMemory(const Instr& access, Type type) {
    const uint32_t size = lir::sizeOf(access.width);
    return access.width == Width::F64 || (type == Type::Float && size == sizeof(double))
               ? ir_.getDoubleTy()
               : ir_.getIntNTy(8 * size);
  }

  llvm::Value* load(const Instr& instr) {
    llvm::Value* part =
        describe(ir_.CreateAlignedLoad(typeInMemory(instr, instr.type), addressOf(instr),
                                       kUnaligned, instr.hasEffect),
                 instr);
    return lir::isSigned(instr.width) ? ir_.CreateSExt(part, ir_.getInt64Ty())
                                      : convert(part, typeOf(instr.type));
  }

  llvm::Value* store(const Instr& instr) {
    const lir::Value value = source_.operandsOf(instr)[1];
    llvm::Value* part = convert(bitsOf(value), typeInMemory(instr, source_[value].type));
    return describe(ir_.CreateAlignedStore(part, addressOf(instr), kUnaligned), instr);
  }

  /// A call of it reads the address from its import, with no stub between.
  llvm::FunctionCallee helper(uint32_t number, llvm::FunctionType* type) {
    if (!isX86_) {
      llvm::Value* address = loadImport(blob::place(blob::Source::Helper, number));
      return {type, ir_.CreateIntToPtr(address, ir_.getPtrTy())};
    }
    llvm::FunctionCallee callee = module_.getOrInsertFunction(
        std::string(names::kHelperPrefix) + std::to_string(number), type);
    llvm::cast<llvm::Function>(callee.getCallee())->addFnAttr(llvm::Attribute::NonLazyBind);
    return callee;
  }

  llvm::Value* callHelper(const Instr& instr) {
    llvm::SmallVector<llvm::Value*, 8> arguments;
    llvm::SmallVector<llvm::Type*, 8> types;
    for (const lir::Value argument : source_.operandsOf(instr)) {
      types.push_back(typeOf(source_[argument].type == Type::Float ? Type::Float : Type::Int));
      arguments.push_back(convert(bitsOf(argument), types.back()));
    }
    llvm::CallInst* call = ir_.CreateCall(
        helper(instr.number, llvm::FunctionType::get(typeOf(instr.type), types, false)), arguments);
    call->setDoesNotThrow();
    if (vm_.helpers[instr.number].isCold) {
      call->addFnAttr(llvm::Attribute::Cold);
    }
    if (!instr.hasEffect) {
      call->setOnlyReadsMemory();
      call->addFnAttr(llvm::Attribute::WillReturn);
    }
    return call;
  }

  llvm::CallInst* callRegion(const Instr& instr) {
    llvm::Value* target = ir_.CreateIntToPtr(operand(instr, 0), ir_.getPtrTy());
    llvm::CallInst* call =
        ir_.CreateCall(function_->getFunctionType(), target,
                       {operand(instr, 1), operand(instr, 2), operand(instr, 3)});
    call->setDoesNotThrow();
    return call;
  }

  // Control

  BasicBlock* addBlock(llvm::StringRef name, BasicBlock* before = nullptr) {
    return BasicBlock::Create(ir_.getContext(), name, function_, before);
  }

  BasicBlock* follow(const lir::Edge& edge) {
    for (const auto& [id, argument] : llvm::zip(source_.blocks[edge.to].phis, edge.arguments)) {
      auto* phi = llvm::cast<llvm::PHINode>(values_[index(id)]);
      phi->addIncoming(convert(bitsOf(argument), phi->getType()), ir_.GetInsertBlock());
    }
    return blocks_[edge.to];
  }

  llvm::Value* branch(llvm::Value* condition, BasicBlock* ifTrue, BasicBlock* ifFalse,
                      uint32_t trueWeight, uint32_t falseWeight) {
    return ir_.CreateCondBr(
        condition, ifTrue, ifFalse,
        llvm::MDBuilder(ir_.getContext()).createBranchWeights(trueWeight, falseWeight));
  }

  void exitIf(llvm::Value* condition, bool exitsOn, uint32_t exit) {
    BasicBlock* leave = exitBlock(exit);
    BasicBlock* next = addBlock("", ir_.GetInsertBlock()->getNextNode());
    if (exitsOn) {
      branch(condition, leave, next, 1, kGuardPassesPerExit);
    } else {
      branch(condition, next, leave, kGuardPassesPerExit, 1);
    }
    ir_.SetInsertPoint(next);
  }

  BasicBlock* exitBlock(uint32_t exit) {
    BasicBlock*& block = exits_[exit];
    if (block == nullptr) {
      const llvm::IRBuilderBase::InsertPointGuard resume(ir_);
      block = addBlock("exit");
      ir_.SetInsertPoint(block);
      emitExit(exit);
    }
    return block;
  }

  void emitExit(uint32_t exit) {
    // A stack map counts a record's locations in 16 bits.
    if (source_.exits[exit].size() + kStatepointHeader > UINT16_MAX) {
      throw std::runtime_error("an exit has more values than a stack map can hold");
    }
    llvm::SmallVector<llvm::Value*, 32> operands;
    for (const lir::Value value : source_.exits[exit]) {
      llvm::Value* bits = values_[index(value)];
      // LLVM spills a value that no register is made for, and AArch64 has none for bytes.
      const bool isWidened = !isX86_ && bits->getType()->isIntegerTy();
      operands.push_back(isWidened ? convert(bits, ir_.getInt64Ty()) : bits);
    }
    llvm::FunctionCallee routine = module_.getOrInsertFunction(names::kExit, ir_.getInt64Ty());
    llvm::cast<llvm::Function>(routine.getCallee())->setDSOLocal(true);

    llvm::CallInst* statepoint = ir_.CreateGCStatepointCall(
        exit, 0, routine, llvm::ArrayRef<llvm::Value*>(), llvm::ArrayRef(operands), {});
    // The operands need only be intact when the call starts, so any register will do.
    statepoint->setArgOperand(
        llvm::GCStatepointInst::FlagsPos,
        ir_.getInt32(static_cast<uint32_t>(llvm::StatepointFlags::DeoptLiveIn)));
    llvm::Value* status = ir_.CreateGCResult(statepoint, ir_.getInt64Ty());

    if (status_ == nullptr) {
      llvm::IRBuilder<> epilogue(addBlock("exited"));
      status_ = epilogue.CreatePHI(ir_.getInt64Ty(), 0);
      epilogue.CreateRet(status_);
    }
    status_->addIncoming(status, ir_.GetInsertBlock());
    ir_.CreateBr(status_->getParent());
  }

  const lir::Function& source_;
  const Vm& vm_;
  llvm::Module& module_;
  bool isX86_;
  llvm::IRBuilder<> ir_;
  llvm::Function* function_;
  std::vector<llvm::Value*> values_;
  std::vector<BasicBlock*> blocks_;

  // Made on first use
  std::vector<BasicBlock*> exits_;
  /// By memory class.
  std::vector<llvm::MDNode*> aliasTags_;
  llvm::DenseMap<uint32_t, llvm::GlobalVariable*> imports_;
  llvm::DenseMap<std::pair<BasicBlock*, llvm::Value*>, llvm::Value*> pointers_;
  llvm::GlobalVariable* zero_ = nullptr;
  /// In the block that all exits return through, so that they share an epilogue.
  llvm::PHINode* status_ = nullptr;
};

}  // namespace

void translate(const lir::Function& function, const Vm& vm, llvm::Module& module) {
  Translator(function, vm, module).run();
}

}  // namespace tierup::backend
