// The function under construction, and how HIR's values, memory and imports look in LLVM IR.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "hir/graph.h"
#include "llvm_backend/value_words.h"
#include "proto/blob_place.h"

namespace tierup::backend {

/// A lowered HIR value.
struct Operand {
  /// An i64, a double or an i1; for a VM value its payload, or null if its type has none. An import
  /// is its global variable, which Emitter::scalar loads at each use so that it holds no register.
  llvm::Value* bits = nullptr;
  /// For a VM value: an i8, constant if `type` has one leaf.
  llvm::Value* tag = nullptr;
  TypeSet type = 0;
  /// The `virtual` that stands in for `bits`.
  hir::ValueId object = hir::kNoValue;
  /// A whole VM value, in place of `bits` and of a tag that is not constant: see value_words.h.
  llvm::Value* word = nullptr;
  /// The word is as it was in memory, so it can go back as it is.
  bool isLoaded = false;
};

/// What a load or store touches.
struct Access {
  llvm::Value* base = nullptr;
  int64_t offset = 0;
  /// None for the VM's stack, which any class may overlap.
  std::optional<uint32_t> memoryClass;
};

/// The bytes that a width other than Value moves.
constexpr uint32_t sizeOf(Width width) {
  return width >= Width::I64 ? 8 : 1U << (static_cast<unsigned>(width) / 2);
}

class Emitter {
 public:
  /// Adds the region's function to the module, and starts its entry block.
  Emitter(const Vm& description, llvm::Module& module);

  const Vm& vm;
  llvm::IRBuilder<> ir;

  [[nodiscard]] llvm::Function& function() const { return *function_; }
  [[nodiscard]] llvm::Value* context() const { return function_->getArg(0); }
  [[nodiscard]] llvm::Value* frame() const { return function_->getArg(1); }
  [[nodiscard]] llvm::Value* slots() const { return function_->getArg(2); }

  llvm::BasicBlock* addBlock(llvm::StringRef name = {});
  /// Goes on in a block, which is moved to the end so that the text follows the flow.
  void enter(llvm::BasicBlock* block);
  void branch(llvm::Value* condition, llvm::BasicBlock* ifTrue, llvm::BasicBlock* ifFalse,
              uint32_t trueWeight, uint32_t falseWeight);

  llvm::Type* typeOf(Rep scalarRep);
  /// The operand's bits as an i64, a double or an i1.
  llvm::Value* scalar(const Operand& operand, llvm::Type* type);
  llvm::Value* integer(const Operand& operand) { return scalar(operand, ir.getInt64Ty()); }
  llvm::Value* real(const Operand& operand) { return scalar(operand, ir.getDoubleTy()); }

  /// The value, known to be in this set too, without the parts that the set makes needless.
  Operand narrow(Operand value, TypeSet type);
  /// The parts that a VM value of this type needs at run time.
  [[nodiscard]] bool needsPayload(TypeSet type) const { return (type & ~singletons_) != 0; }
  [[nodiscard]] static bool needsTag(TypeSet type) { return (type & (type - 1)) != 0; }
  /// Whether a VM value of this type is held as a word.
  [[nodiscard]] bool needsWord(TypeSet type) const { return words_.areUsed() && needsTag(type); }
  llvm::Value* tagOf(const Operand& value);
  llvm::Value* wordOf(const Operand& value);
  Operand rebox(const Operand& value, const Operand& payload);
  llvm::Value* isType(const Operand& value, TypeSet type);

  llvm::Value* load(const Access& access, Width width);
  void store(const Access& access, Width width, const Operand& operand);
  Operand loadValue(const Access& access, TypeSet type, llvm::Type* payloadType);
  /// Moves the load of a payload that nothing has used yet from the block before a guard to the
  /// block after it, where it can become an operand of its first user.
  void delayPayload(const Operand& value, const llvm::BasicBlock* before);
  void storePayload(const Access& access, const Operand& value);
  llvm::Value* isInterrupted();
  llvm::Value* stackPointer();

  /// A symbol's value or a helper's address.
  Operand import(blob::Source source, uint32_t number);
  /// The inverse of `import`.
  [[nodiscard]] std::optional<blob::Place> importedFrom(const Operand& operand) const;
  /// Calls a helper's C function. `onlyReads` lets LLVM move, merge or drop the call.
  Operand callHelper(uint32_t number, llvm::ArrayRef<Operand> arguments, bool onlyReads);
  llvm::CallInst* callRegion(const Operand& code, const Operand& frame, const Operand& slots);

 private:
  [[nodiscard]] const TaggedSlot& taggedSlot() const { return std::get<TaggedSlot>(vm.layout); }
  llvm::Value* pointerTo(const Access& access, uint32_t extraOffset);
  llvm::Value* loadPart(const Access& access, uint32_t extraOffset, llvm::Type* type);
  void storePart(const Access& access, uint32_t extraOffset, llvm::Value* part);
  void describe(llvm::Instruction* instruction, const Access& access);
  llvm::Value* asScalar(const Operand& operand);

  llvm::Module& module_;
  ValueWords words_;
  llvm::Function* function_;
  TypeSet singletons_;
  llvm::MDNode* aliasRoot_;
  /// By memory class; made on first use.
  std::vector<llvm::MDNode*> aliasTags_;
  llvm::DenseMap<const llvm::Value*, blob::Place> imports_;
  llvm::DenseMap<std::pair<llvm::BasicBlock*, llvm::Value*>, llvm::Value*> pointers_;
};

}  // namespace tierup::backend
