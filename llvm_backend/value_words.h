// VM values in the layouts that make them one word: pointer slots and NaN boxes.
//
// A value that was loaded, or whose type is known only at run time, stays a word, in one register.
// Each use takes out the part that it needs. In these functions, `known` is the value's type set.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <cstddef>

#include "regions/vm.h"

namespace tierup::backend {

class ValueWords {
 public:
  ValueWords(const Vm& vm, llvm::IRBuilder<>& ir)
      : vm_(vm),
        ir_(ir),
        pointer_(std::get_if<PointerSlot>(&vm.layout)),
        box_(std::get_if<NanBox>(&vm.layout)) {}

  /// False for tagged slots, where nothing else here applies.
  [[nodiscard]] bool areUsed() const { return pointer_ != nullptr || box_ != nullptr; }

  /// From an i64, which is 0 if the type has no payload.
  llvm::Value* encode(size_t leaf, llvm::Value* payload);
  /// The word with another payload, if its type has one that is an integer.
  llvm::Value* withPayload(llvm::Value* word, TypeSet known, llvm::Value* payload);
  /// The word as memory holds it, with the mark of an immortal object.
  llvm::Value* marked(llvm::Value* word, TypeSet known);

  /// An i64.
  llvm::Value* payloadOf(llvm::Value* word, TypeSet known);
  /// An i8.
  llvm::Value* tagOf(llvm::Value* word, TypeSet known);
  llvm::Value* isType(llvm::Value* word, TypeSet known, TypeSet wanted);

 private:
  llvm::Value* isDouble(llvm::Value* word);
  llvm::Value* isBoxed(llvm::Value* word, size_t leaf);
  /// What `part` gives for the leaf type that a NaN box has.
  llvm::Value* byLeaf(llvm::Value* word, TypeSet leaves,
                      llvm::function_ref<llvm::Value*(size_t leaf)> part);

  const Vm& vm_;
  llvm::IRBuilder<>& ir_;
  const PointerSlot* pointer_;
  const NanBox* box_;
  /// A byte that is 0, made on first use.
  llvm::Value* zero_ = nullptr;
};

}  // namespace tierup::backend
