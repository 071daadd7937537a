#include "llvm_backend/emitter.h"

#include <llvm/IR/MDBuilder.h>

#include <bit>
#include <stdexcept>
#include <string>

#include "llvm_backend/float_payloads.h"
#include "llvm_backend/linked_code.h"
#include "llvm_backend/tag_test_code.h"

namespace tierup::backend {
namespace {

/// The client promises no alignment, and x86-64 needs none.
constexpr llvm::Align kUnaligned;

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
  return function;
}

}  // namespace

Emitter::Emitter(const Vm& description, llvm::Module& module)
    : vm(description),
      ir(module.getContext()),
      module_(module),
      words_(vm, ir),
      function_(addRegionFunction(module)),
      singletons_(typesWithPayload(vm, Rep::None)),
      aliasRoot_(llvm::MDBuilder(module.getContext()).createTBAARoot("memory classes")),
      aliasTags_(vm.classes.size()) {
  // Library calls go through an import, like helpers, and need no stub.
  module.setRtLibUseGOT();
  ir.SetInsertPoint(addBlock("entry"));
}

llvm::BasicBlock* Emitter::addBlock(llvm::StringRef name) {
  return llvm::BasicBlock::Create(ir.getContext(), name, function_);
}

void Emitter::enter(llvm::BasicBlock* block) {
  if (!block->isEntryBlock() && block != &function_->back()) {
    block->moveAfter(&function_->back());
  }
  ir.SetInsertPoint(block);
}

void Emitter::branch(llvm::Value* condition, llvm::BasicBlock* ifTrue, llvm::BasicBlock* ifFalse,
                     uint32_t trueWeight, uint32_t falseWeight) {
  ir.CreateCondBr(condition, ifTrue, ifFalse,
                  llvm::MDBuilder(ir.getContext()).createBranchWeights(trueWeight, falseWeight));
}

llvm::Type* Emitter::typeOf(Rep scalarRep) {
  if (scalarRep == Rep::Float) {
    return ir.getDoubleTy();
  }
  return scalarRep == Rep::Bool ? ir.getInt1Ty() : ir.getInt64Ty();
}

llvm::Value* Emitter::asScalar(const Operand& operand) {
  if (operand.object != hir::kNoValue) {
    throw std::runtime_error("a virtual object is used outside a state");
  }
  if (operand.word != nullptr) {
    return words_.payloadOf(operand.word, operand.type);
  }
  if (operand.bits == nullptr || !llvm::isa<llvm::GlobalVariable>(operand.bits)) {
    return operand.bits;
  }
  // The register allocator repeats an invariant load rather than spill its result.
  llvm::LoadInst* word = ir.CreateLoad(ir.getInt64Ty(), operand.bits);
  word->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(ir.getContext(), {}));
  return word;
}

llvm::Value* Emitter::scalar(const Operand& operand, llvm::Type* type) {
  // A double is its own word.
  llvm::Value* bits =
      operand.word != nullptr && type->isDoubleTy() ? operand.word : asScalar(operand);
  return bits == nullptr ? llvm::Constant::getNullValue(type) : ir.CreateBitCast(bits, type);
}

Operand Emitter::narrow(Operand value, TypeSet type) {
  value.type &= type;
  if (!needsTag(value.type)) {
    // The type is empty only in code that never runs.
    value.tag = ir.getInt8(value.type == 0 ? 0 : vm.types[std::countr_zero(value.type)].tag);
  }
  if (!needsPayload(value.type)) {
    value.bits = nullptr;
    value.object = hir::kNoValue;
    value.word = needsTag(value.type) ? value.word : nullptr;
  }
  return value;
}

llvm::Value* Emitter::tagOf(const Operand& value) {
  return value.tag != nullptr ? value.tag : words_.tagOf(value.word, value.type);
}

llvm::Value* Emitter::wordOf(const Operand& value) {
  if (value.word != nullptr) {
    return value.word;
  }
  return value.type == 0 ? ir.getInt64(0)
                         : words_.encode(std::countr_zero(value.type), integer(value));
}

Operand Emitter::rebox(const Operand& value, const Operand& payload) {
  const bool isWord = needsWord(value.type);
  if (isWord && payload.object == hir::kNoValue) {
    return {.type = value.type,
            .word = words_.withPayload(value.word, value.type, integer(payload))};
  }
  // An exit takes a pointer slot's tag out of the word itself.
  const bool keepsWord = isWord && std::holds_alternative<PointerSlot>(vm.layout);
  return {.bits = payload.bits,
          .tag = keepsWord ? value.word : tagOf(value),
          .type = value.type,
          .object = payload.object};
}

llvm::Value* Emitter::isType(const Operand& value, TypeSet type) {
  if (value.tag == nullptr) {
    return words_.isType(value.word, value.type, type);
  }
  return testTag(ir, value.tag, tagsOf(vm, value.type & type), tagsOf(vm, value.type & ~type));
}

llvm::Value* Emitter::pointerTo(const Access& access, uint32_t extraOffset) {
  llvm::Value*& base = pointers_[{ir.GetInsertBlock(), access.base}];
  if (base == nullptr) {
    base = ir.CreateIntToPtr(access.base, ir.getPtrTy());
  }
  const uint64_t offset = static_cast<uint64_t>(access.offset) + extraOffset;
  return offset == 0 ? base : ir.CreatePtrAdd(base, ir.getInt64(offset));
}

void Emitter::describe(llvm::Instruction* instruction, const Access& access) {
  if (!access.memoryClass) {
    return;
  }
  llvm::MDNode*& tag = aliasTags_[*access.memoryClass];
  if (tag == nullptr) {
    llvm::MDBuilder metadata(ir.getContext());
    llvm::MDNode* type =
        metadata.createTBAAScalarTypeNode(vm.classes[*access.memoryClass].name, aliasRoot_);
    tag = metadata.createTBAAStructTagNode(type, type, 0);
  }
  instruction->setMetadata(llvm::LLVMContext::MD_tbaa, tag);
}

llvm::Value* Emitter::loadPart(const Access& access, uint32_t extraOffset, llvm::Type* type) {
  const bool isVolatile = access.memoryClass && vm.classes[*access.memoryClass].isVolatile;
  llvm::LoadInst* part =
      ir.CreateAlignedLoad(type, pointerTo(access, extraOffset), kUnaligned, isVolatile);
  describe(part, access);
  return part;
}

void Emitter::storePart(const Access& access, uint32_t extraOffset, llvm::Value* part) {
  describe(ir.CreateAlignedStore(part, pointerTo(access, extraOffset), kUnaligned), access);
}

llvm::Value* Emitter::load(const Access& access, Width width) {
  if (width == Width::F64) {
    return loadPart(access, 0, ir.getDoubleTy());
  }
  const bool isSigned = width == Width::I8 || width == Width::I16 || width == Width::I32;
  llvm::Value* part = loadPart(access, 0, ir.getIntNTy(8 * sizeOf(width)));
  return ir.CreateIntCast(part, ir.getInt64Ty(), isSigned);
}

void Emitter::store(const Access& access, Width width, const Operand& operand) {
  if (width == Width::Value && words_.areUsed()) {
    storePart(access, 0,
              operand.isLoaded ? wordOf(operand) : words_.marked(wordOf(operand), operand.type));
  } else if (width == Width::Value) {
    storePayload(access, operand);
    storePart(access, taggedSlot().tagOffset, operand.tag);
  } else if (width == Width::F64) {
    storePart(access, 0, real(operand));
  } else {
    storePart(access, 0, ir.CreateTrunc(integer(operand), ir.getIntNTy(8 * sizeOf(width))));
  }
}

Operand Emitter::loadValue(const Access& access, TypeSet type, llvm::Type* payloadType) {
  if (words_.areUsed()) {
    return narrow({.type = type, .word = loadPart(access, 0, ir.getInt64Ty()), .isLoaded = true},
                  type);
  }
  Operand value{.type = type};
  if (needsTag(type)) {
    value.tag = loadPart(access, taggedSlot().tagOffset, ir.getInt8Ty());
  }
  if (needsPayload(type)) {
    value.bits = loadPart(access, taggedSlot().payloadOffset, payloadType);
  }
  return narrow(value, type);
}

void Emitter::delayPayload(const Operand& value, const llvm::BasicBlock* before) {
  auto* load = llvm::dyn_cast_if_present<llvm::LoadInst>(value.bits);
  llvm::BasicBlock* after = ir.GetInsertBlock();
  if (load == nullptr || load->getParent() != before || before == after || !load->use_empty()) {
    return;
  }
  // A volatile load counts as a write, so it stays.
  for (const llvm::Instruction* next = load; next != nullptr; next = next->getNextNode()) {
    if (next->mayWriteToMemory()) {
      return;
    }
  }
  auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(load->getPointerOperand());
  if (address != nullptr) {
    address->moveBefore(*after, after->end());
  }
  load->moveBefore(*after, after->end());
}

void Emitter::storePayload(const Access& access, const Operand& value) {
  if (llvm::Value* payload = asScalar(value)) {
    storePart(access, taggedSlot().payloadOffset, payload);
  }
}

llvm::Value* Emitter::isInterrupted() {
  llvm::Value* address = pointerTo({.base = context()}, vm.interruptOffset);
  llvm::Value* word = ir.CreateAlignedLoad(ir.getInt32Ty(), address, kUnaligned, true);
  return ir.CreateIsNotNull(ir.CreateAnd(word, vm.interruptMask));
}

llvm::Value* Emitter::stackPointer() {
  llvm::MDNode* name =
      llvm::MDNode::get(ir.getContext(), llvm::MDString::get(ir.getContext(), "rsp"));
  return ir.CreateIntrinsic(llvm::Intrinsic::read_register, {ir.getInt64Ty()},
                            {llvm::MetadataAsValue::get(ir.getContext(), name)});
}

Operand Emitter::import(blob::Source source, uint32_t number) {
  const std::string_view prefix =
      source == blob::Source::Symbol ? names::kSymbolPrefix : names::kExternPrefix;
  llvm::GlobalVariable* word =
      module_.getOrInsertGlobal(std::string(prefix) + std::to_string(number), ir.getInt64Ty());
  word->setConstant(true);
  word->setDSOLocal(true);
  word->setAlignment(llvm::Align(sizeof(uint64_t)));
  imports_[word] = blob::place(source, number);
  return {.bits = word};
}

std::optional<blob::Place> Emitter::importedFrom(const Operand& operand) const {
  const auto found = imports_.find(operand.bits);
  return found == imports_.end() ? std::nullopt : std::optional(found->second);
}

Operand Emitter::callHelper(uint32_t number, llvm::ArrayRef<Operand> arguments, bool onlyReads) {
  const Helper& helper = vm.helpers[number];
  llvm::SmallVector<llvm::Value*, 8> values;
  for (const auto& [rep, argument] : llvm::zip(helper.parameters, arguments)) {
    if (rep == Rep::Float) {
      values.push_back(real(argument));
    } else if (rep == Rep::Bool) {
      values.push_back(ir.CreateZExt(argument.bits, ir.getInt64Ty()));
    } else {
      values.push_back(integer(argument));
    }
    if (rep == Rep::Value) {
      values.push_back(ir.CreateZExt(tagOf(argument), ir.getInt64Ty()));
    }
  }
  const auto types = llvm::to_vector(llvm::map_range(values, std::mem_fn(&llvm::Value::getType)));
  llvm::Type* result = helper.result == Rep::None ? ir.getVoidTy() : typeOf(helper.result);
  llvm::FunctionCallee callee =
      module_.getOrInsertFunction(std::string(names::kHelperPrefix) + std::to_string(number),
                                  llvm::FunctionType::get(result, types, false));
  // The call reads the address from its import, with no stub between.
  llvm::cast<llvm::Function>(callee.getCallee())->addFnAttr(llvm::Attribute::NonLazyBind);

  llvm::CallInst* call = ir.CreateCall(callee, values);
  call->setDoesNotThrow();
  if (helper.isCold) {
    call->addFnAttr(llvm::Attribute::Cold);
  }
  if (onlyReads) {
    call->setOnlyReadsMemory();
    call->addFnAttr(llvm::Attribute::WillReturn);
  }
  return {.bits = helper.result == Rep::None ? nullptr : call};
}

llvm::CallInst* Emitter::callRegion(const Operand& code, const Operand& frame,
                                    const Operand& slots) {
  llvm::Value* target = ir.CreateIntToPtr(integer(code), ir.getPtrTy());
  llvm::CallInst* call = ir.CreateCall(function_->getFunctionType(), target,
                                       {context(), integer(frame), integer(slots)});
  call->setDoesNotThrow();
  return call;
}

}  // namespace tierup::backend
