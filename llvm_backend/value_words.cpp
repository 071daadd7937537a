#include "llvm_backend/value_words.h"

#include <bit>

#include "llvm_backend/float_payloads.h"
#include "llvm_backend/tag_test_code.h"

namespace tierup::backend {

llvm::Value* ValueWords::encode(size_t leaf, llvm::Value* payload) {
  const LeafType& type = vm_.types[leaf];
  if (pointer_ != nullptr) {
    return type.tag == 0 ? payload : ir_.CreateOr(payload, type.tag);
  }
  if (type.payload == Rep::Float) {
    return ir_.CreateSelect(isDouble(payload), payload, ir_.getInt64(NanBox::kPlainNan));
  }
  const NanPattern& pattern = box_->patterns[leaf];
  return ir_.CreateOr(pattern.isSigned ? ir_.CreateAnd(payload, pattern.payloadMask()) : payload,
                      pattern.bits);
}

llvm::Value* ValueWords::withPayload(llvm::Value* word, TypeSet known, llvm::Value* payload) {
  if (pointer_ != nullptr) {
    return ir_.CreateOr(payload, ir_.CreateAnd(word, pointer_->tagMask));
  }
  return byLeaf(word, known, [&](size_t leaf) {
    return vm_.types[leaf].payload == Rep::Int ? encode(leaf, payload) : word;
  });
}

llvm::Value* ValueWords::marked(llvm::Value* word, TypeSet known) {
  if (pointer_ == nullptr || pointer_->immortalMask == 0) {
    return word;
  }
  const TypeSet counted = vm_.referenceCounts->typeSet();
  if ((known & counted) == 0) {
    return word;
  }
  llvm::Value* address =
      ir_.CreatePtrAdd(ir_.CreateIntToPtr(word, ir_.getPtrTy()),
                       ir_.getInt64(int64_t{pointer_->immortalOffset} - pointer_->countedTag));
  if (known != counted) {
    zero_ = zero_ != nullptr ? zero_ : ir_.CreateGlobalString("", "zero");
    address = ir_.CreateSelect(isType(word, known, counted), address, zero_);
  }
  llvm::Value* byte = ir_.CreateZExt(ir_.CreateLoad(ir_.getInt8Ty(), address), ir_.getInt64Ty());
  return ir_.CreateOr(word, ir_.CreateAnd(byte, pointer_->immortalMask));
}

llvm::Value* ValueWords::payloadOf(llvm::Value* word, TypeSet known) {
  const TypeSet leaves = known & ~typesWithPayload(vm_, Rep::None);
  if (leaves == 0) {
    return ir_.getInt64(0);
  }
  if (box_ != nullptr) {
    return byLeaf(word, leaves, [&](size_t leaf) {
      const NanPattern& pattern = box_->patterns[leaf];
      if (vm_.types[leaf].payload == Rep::Float) {
        return word;
      }
      const uint64_t spare = 64 - pattern.payloadBits;
      return pattern.isSigned ? ir_.CreateAShr(ir_.CreateShl(word, spare), spare)
                              : ir_.CreateAnd(word, pattern.payloadMask());
    });
  }
  if (!std::has_single_bit(known)) {
    return ir_.CreateAnd(word, ~uint64_t{pointer_->tagMask});
  }
  // A known tag goes into the displacement of an access.
  const uint64_t tag = vm_.types[std::countr_zero(known)].tag;
  return tag == 0 ? word : ir_.CreateSub(word, ir_.getInt64(tag));
}

llvm::Value* ValueWords::tagOf(llvm::Value* word, TypeSet known) {
  if (pointer_ != nullptr) {
    return ir_.CreateAnd(ir_.CreateTrunc(word, ir_.getInt8Ty()), pointer_->tagMask);
  }
  return byLeaf(word, known, [&](size_t leaf) { return ir_.getInt8(vm_.types[leaf].tag); });
}

llvm::Value* ValueWords::isType(llvm::Value* word, TypeSet known, TypeSet wanted) {
  const TypeSet accepted = known & wanted;
  const TypeSet rejected = known & ~wanted;
  if (pointer_ != nullptr) {
    return testTag(ir_, tagOf(word, known), tagsOf(vm_, accepted), tagsOf(vm_, rejected));
  }
  const bool isNegated = std::popcount(rejected) < std::popcount(accepted);
  llvm::Value* matches = nullptr;
  for (TypeSet rest = isNegated ? rejected : accepted; rest != 0; rest &= rest - 1) {
    llvm::Value* test = isBoxed(word, std::countr_zero(rest));
    matches = matches == nullptr ? test : ir_.CreateOr(matches, test);
  }
  if (matches == nullptr) {
    return ir_.getInt1(isNegated);
  }
  return isNegated ? ir_.CreateNot(matches) : matches;
}

llvm::Value* ValueWords::isDouble(llvm::Value* word) {
  return ir_.CreateICmpNE(ir_.CreateAnd(word, box_->boxMask), ir_.getInt64(box_->boxMask));
}

llvm::Value* ValueWords::isBoxed(llvm::Value* word, size_t leaf) {
  if (vm_.types[leaf].payload == Rep::Float) {
    return isDouble(word);
  }
  const NanPattern& pattern = box_->patterns[leaf];
  return ir_.CreateICmpEQ(ir_.CreateLShr(word, pattern.payloadBits),
                          ir_.getInt64(pattern.bits >> pattern.payloadBits));
}

llvm::Value* ValueWords::byLeaf(llvm::Value* word, TypeSet leaves,
                                llvm::function_ref<llvm::Value*(size_t leaf)> part) {
  llvm::Value* result = nullptr;
  for (; leaves != 0; leaves &= leaves - 1) {
    const size_t leaf = std::countr_zero(leaves);
    llvm::Value* own = part(leaf);
    result = result == nullptr ? own : ir_.CreateSelect(isBoxed(word, leaf), own, result);
  }
  return result;
}

}  // namespace tierup::backend
